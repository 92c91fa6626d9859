"""einsum under PyTorch's autograd and function transforms, and as its operator."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import torch
from torch.autograd import forward_ad

from einloom._engine.backward import (
    GradientNetwork,
    Labelled,
    gradient_network,
    in_pairs,
    may_run_in_pairs,
    order_for_gradients,
    order_of_pairs,
)
from einloom._engine.call import SHARED_RUNNERS, WHOLE, Call, Run
from einloom._engine.evaluate import evaluate
from einloom._engine.promotion import result_type, with_readable_type
from einloom._libraries.adoption import adopt_call
from einloom._libraries.torch import autocast, extents, operators, sharding
from einloom._libraries.torch.arrays import (
    FRAMEWORK,
    PLAIN_TYPES,
    is_differentiated,
    is_intercepted,
)
from einloom._parse.dtypes import dtype_name
from einloom._parse.options import Options, decoded_call
from einloom._parse.paths import with_batch_first
from einloom._parse.subscripts import Subscripts

Tensors = Sequence[torch.Tensor]

_LEVELS_OF_OLD_VMAP = 64
_MOST_REPEATED = 4096


def route(call: Call) -> Any:
    """Straight to the engine, unless PyTorch must see the call."""
    if autocast.is_enabled():
        call = autocast.lowered(call)
    tensors = call.operands if call.out is None else (*call.operands, call.out)
    differentiated = is_differentiated(tensors)
    if not differentiated and not is_intercepted(tensors):
        return _compute(call)
    if differentiated and (call.out is not None or call.run.shares > 1):
        raise ValueError("out and comm do not support automatic differentiation")
    if call.options.strips_exponent or (call.run.checkpoint and is_intercepted(tensors)):
        raise ValueError(
            "strip_exponent takes no gradients, and neither it nor checkpoint can be traced"
        )
    result = _tracked(call)
    return result if call.out is None else call.out.copy_(result)


def _compute(call: Call) -> Any:
    # The kernels conjugate as they read, where PyTorch would make a copy.
    flags = tuple(operand.is_conj() for operand in call.operands)
    if any(flags) and call.options.dtype in (None, "complex64", "complex128"):
        stored = tuple(
            operand.conj() if operand.is_conj() else operand for operand in call.operands
        )
        call = call._replace(operands=stored, options=call.options._replace(conjugate=flags))
    return evaluate(FRAMEWORK, call)


def _einsum(subscripts: Subscripts, operands: tuple[Any, ...], options: Options) -> Any:
    """For the rules below, which start calls of their own."""
    if torch.compiler.is_dynamo_compiling():
        from einloom._libraries.torch.compiled import traced

        return traced(subscripts, operands, options, None)
    result = SHARED_RUNNERS.run_plain(FRAMEWORK, subscripts, operands, options, None)
    return route(adopt_call(Call(subscripts, operands, options))[1]) if result is None else result


class _Recording(NamedTuple):
    """How a call enters autograd. It follows from the types, the shapes and the settings."""

    labelled: Labelled
    options: Options
    path: Any


def _prepared(call: Call) -> tuple[_Recording, Tensors]:
    subscripts, operands, options, *_ = call
    result = result_type(FRAMEWORK, call)
    options = options._replace(dtype=result, casting="unsafe")
    tensors = [with_readable_type(FRAMEWORK, operand, result) for operand in operands]
    labelled, shapes = extents.with_example_shapes(subscripts, tensors)
    if options.constants and sharding.are_distributed(tensors):
        options = options._replace(constants=())  # a shard's zeros lie elsewhere
    if sharding.are_distributed(tensors) and may_run_in_pairs(len(tensors), options):
        path: Any = order_of_pairs(labelled, shapes, options.optimize, options.effort)
    else:
        wanted = tuple(is_differentiated((tensor,)) for tensor in tensors)
        path = order_for_gradients(labelled, shapes, wanted, options)
    return _Recording(labelled, options, path), tensors


def _tracked(call: Call) -> torch.Tensor:
    return _recorded(*_prepared(call), call.run)


_REPEATED: dict[Any, tuple[_Recording, list[torch.dtype]]] = {}


def repeat(subscripts: Subscripts, operands: tuple[Any, ...], options: Options) -> Any:
    """The short way of a training step. None for a call that must take the long one."""
    if not all(type(x) in PLAIN_TYPES and x.ndim for x in operands) or is_intercepted(operands):
        return None
    if forward_ad._current_level >= 0 or not is_differentiated(operands):
        return None
    tensors: Tensors
    facts = [(x.dtype, x.shape, x.device, x.requires_grad) for x in operands]
    key = (subscripts, options, autocast.settings(), *facts)
    if known := _REPEATED.get(key):
        recording, dtypes = known
        tensors = [x if x.dtype is to else x.to(to) for x, to in zip(operands, dtypes, strict=True)]
    else:
        call = adopt_call(Call(subscripts, operands, options))[1]
        recording, tensors = _prepared(autocast.lowered(call))
        if len(_REPEATED) >= _MOST_REPEATED:
            _REPEATED.clear()
        _REPEATED[key] = recording, [x.dtype for x in tensors]
    if recording.path is None:
        return operators.apply(_Einsum, (recording.labelled, recording.options, WHOLE), *tensors)
    return _recorded(recording, tensors, WHOLE)


def _recorded(recording: _Recording, tensors: Tensors, run: Run) -> torch.Tensor:
    labelled, options, path = recording
    if path is None:
        return _node(labelled, tensors, options, run)
    return in_pairs(labelled, path, [(x, FRAMEWORK.dtype_of(x)) for x in tensors], options, _node)


def _node(
    labelled: Labelled, operands: Tensors, options: Options, run: Run = WHOLE
) -> torch.Tensor:
    """One differentiable operation. Its options have a type."""
    result: torch.Tensor
    if is_intercepted(operands):
        result = _OPERATOR(repr((labelled, tuple(options))), list(operands))
    else:
        result = operators.apply(_Einsum, (labelled, options, run), *operands)
    return result


class _Like(NamedTuple):
    """What its own gradient needs of an operand."""

    shape: torch.Size
    dtype: torch.dtype
    device: torch.device


def _gradient_network(
    labelled: Labelled,
    position: int,
    likes: Sequence[_Like],
    shape: torch.Size,
    dtype: torch.dtype,
    options: Options,
) -> GradientNetwork:
    """`shape` and `dtype` are those of the result's gradient."""
    shapes = [*(like.shape for like in likes), shape]
    network = gradient_network(labelled, position, shapes, options, extents.is_one)
    # A lone number's type would not count in promotion.
    dtypes = (dtype, *(like.dtype for i, like in enumerate(likes) if i != position))
    promoted = FRAMEWORK.promote((), *map(dtype_name, dtypes))
    return network._replace(options=network.options._replace(dtype=promoted))


_known_gradient_network = functools.lru_cache(_MOST_REPEATED)(_gradient_network)


def _gradient(position: int, grad: torch.Tensor, operands: Tensors, ctx: Any) -> torch.Tensor:
    operand = ctx.likes[position]
    # Symbolic extents cannot be a key.
    is_plain = ctx.has_plain_shapes and type(grad) is torch.Tensor
    network = (_known_gradient_network if is_plain else _gradient_network)(
        ctx.subscripts, position, ctx.likes, grad.shape, grad.dtype, ctx.options
    )
    others = (grad, *[other.conj() for i, other in enumerate(operands) if i != position])
    summed: torch.Tensor = _einsum(network.labelled, others, network.options)
    is_alike = is_plain and summed.dtype is operand.dtype and summed.shape == operand.shape
    if is_alike and not network.diagonals:
        return summed
    if not operand.dtype.is_complex:
        summed = summed.real if summed.is_complex() else summed
    spread = summed.to(operand.dtype).reshape(network.shape)

    def indices_along(mode: int) -> torch.Tensor:
        indices = torch.arange(operand.shape[mode], device=operand.device)
        shape = [operand.shape[i] if i == mode else 1 for i in range(len(operand.shape))]
        return sharding.replicated_like(grad, indices.reshape(shape))

    for first, second in network.diagonals:
        spread = torch.where(indices_along(first) == indices_along(second), spread, 0)
    return spread.expand(operand.shape)


class _Einsum(operators.LevelFunction):
    @staticmethod
    def forward(ctx: Any, below: Any, call: Any, *operands: torch.Tensor) -> Any:
        ctx.subscripts, ctx.options, run = call
        ctx.likes = tuple([_Like(x.shape, x.dtype, x.device) for x in operands])
        # An operand is needed only for the gradients of the others.
        wanted = ctx.needs_input_grad[2:]
        count = sum(wanted)
        ctx.save_for_backward(
            *(x if count > own else None for x, own in zip(operands, wanted, strict=True))
        )
        ctx.save_for_forward(*operands)
        ctx.set_materialize_grads(False)
        ctx.has_plain_shapes = run is not None
        if run is WHOLE:
            found = SHARED_RUNNERS.run_plain(FRAMEWORK, ctx.subscripts, operands, ctx.options, None)
            if found is not None:
                return found
        if run is not None:
            return _compute(Call(ctx.subscripts, operands, ctx.options, None, run))
        with below():
            return _OPERATOR(repr((ctx.subscripts, tuple(ctx.options))), list(operands))

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        operands = ctx.saved_tensors
        gradients = (
            _gradient(position, grad, operands, ctx) if grad is not None and is_wanted else None
            for position, is_wanted in enumerate(ctx.needs_input_grad[2:])
        )
        return None, None, *gradients

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        # PyTorch turns forward mode off here, which would hide this from any outer level.
        with forward_ad._set_fwd_grad_enabled(True):
            operands = [forward_ad.unpack_dual(x).primal for x in ctx.saved_tensors]
            terms = [
                _node(ctx.subscripts, (*operands[:i], tangent, *operands[i + 1 :]), ctx.options)
                for i, tangent in enumerate(tangents[2:])
                if tangent is not None
            ]
            return functools.reduce(torch.add, terms)


def _kernel(call: str, operands: list[torch.Tensor]) -> Any:
    subscripts, options = decoded_call(call)
    if FRAMEWORK.export_plain(tuple(operands)) is None:
        return _compute(Call(subscripts, tuple(operands), options))
    return _einsum(subscripts, tuple(operands), options)


def _with_autograd(call: str, operands: list[torch.Tensor]) -> Any:
    if operators.is_recorded(*operands):
        return operators.apply(_Einsum, (*decoded_call(call), None), *operands)
    with torch._C._AutoDispatchBelowAutograd():
        return _OPERATOR(call, operands)


def _batched(call: str, operands: Tensors, modes: Sequence[int | None]) -> torch.Tensor:
    """The result has the batch first."""
    subscripts, options = decoded_call(call)
    labelled = with_batch_first(cast(Labelled, subscripts), modes)
    return _OPERATOR(repr((labelled, tuple(options))), list(operands))


def _under_vmap(info: Any, in_dims: Any, call: str, operands: list[torch.Tensor]) -> Any:
    return _batched(call, operands, in_dims[1]), 0


def _under_batched_gradients(call: str, operands: list[torch.Tensor]) -> Any:
    """`is_grads_batched` uses PyTorch's older vmap, whose tensors do not tell their level. Removing
    a level that a tensor lacks gives it a batch of the extent asked for."""
    for level in range(_LEVELS_OF_OLD_VMAP):
        opened = [torch._remove_batch_dim(operand, level, 0, 0) for operand in operands]
        modes = [0 if len(tensor) else None for tensor in opened]
        if 0 in modes:
            tensors = [new if len(new) else old for new, old in zip(opened, operands, strict=True)]
            return torch._add_batch_dim(_batched(call, tensors, modes), 0, level)
    raise ValueError("einsum cannot take an empty batch of gradients")


def _result_like(call: str, operands: list[torch.Tensor]) -> torch.Tensor:
    subscripts, options = decoded_call(call)
    shape = extents.result_shape(subscripts, operands)
    return operands[0].new_empty(shape, dtype=getattr(torch, str(options.dtype)))


_OPERATOR = operators.define(
    "einsum(str call, Tensor[] operands) -> Tensor",
    _kernel,
    _result_like,
    _under_vmap,
    _with_autograd,
)
operators.LIBRARY.impl("einsum", _under_batched_gradients, "Batched")
operators.LIBRARY.impl("einsum", torch.library.fallthrough_kernel, "Conjugate")
