"""Block-sparse contractions under PyTorch's reverse mode."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from einloom import _core
from einloom._engine import blocks
from einloom._engine.blocks import BlockCall, Blocks, Form, Within
from einloom._engine.patterns import Pattern, interned, make_pattern
from einloom._libraries.torch.arrays import FRAMEWORK, is_differentiated, is_intercepted
from einloom._parse.options import DEFAULTS


def contract(call: BlockCall, tensors: tuple[Any, ...], out: Any = None) -> Blocks:
    if not is_differentiated(tensors if out is None else (*tensors, out)):
        return _contract_plainly(call, tensors, out)
    if out is not None:
        raise RuntimeError("a call with out= has no gradients, but a tensor requires them")
    data, pattern = _Contract.apply(call, *tensors)
    return Blocks(pattern, data)


def refuse_tracing(tensors: Sequence[Any]) -> None:
    if is_intercepted(tensors):
        raise TypeError("block-sparse tensors need real data, and cannot be traced or batched")


def _contract_plainly(call: BlockCall, tensors: tuple[Any, ...], out: Any = None) -> Blocks:
    """The kernels conjugate as they read, so PyTorch's lazy conjugates need no copy."""
    tensors = tuple(x.clone() if x._is_zerotensor() else x.detach() for x in tensors)
    refuse_tracing(tensors)
    if any(flags := tuple(x.is_conj() for x in tensors)):
        call = call._replace(options=call.options._replace(conjugate=flags))
        tensors = tuple(x.conj() if x.is_conj() else x for x in tensors)
    return blocks.repeat(FRAMEWORK, call, tensors, out) or blocks.contract(
        FRAMEWORK, call, tensors, out
    )


class _Contract(torch.autograd.Function):
    @staticmethod
    def forward(call: BlockCall, *tensors: Any) -> tuple[Any, Pattern]:
        found = _contract_plainly(call, tensors)
        return found.data, found.pattern

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, Pattern]) -> None:
        call, *tensors = inputs
        ctx.call = call._replace(result=call.result or output[1])
        ctx.shapes = [_shape(form, x) for form, x in zip(call.forms, tensors, strict=True)]
        # An operand's gradient needs only the others.
        wanted = [x.requires_grad for x in tensors]
        ctx.save_for_backward(
            *(x if sum(wanted) > own else None for x, own in zip(tensors, wanted, strict=True))
        )

    @staticmethod
    def backward(ctx: Any, gradient: Any, _: None) -> tuple[Any, ...]:
        return None, *(
            _gradient(ctx.call, ctx.shapes, ctx.saved_tensors, gradient, position)
            if is_wanted
            else None
            for position, is_wanted in enumerate(ctx.needs_input_grad[1:])
        )


def _pattern_of(form: Form) -> Pattern | None:
    return form.pattern if isinstance(form, Within) else form


def _shape(form: Form, tensor: Any) -> tuple[int, ...]:
    return form.shape if isinstance(form, Pattern) else tuple(tensor.shape)


def _gradient(
    call: BlockCall,
    shapes: list[tuple[int, ...]],
    tensors: Sequence[Any],
    gradient: Any,
    position: int,
) -> Any:
    """The result's gradient takes the operand's place, and the operand's pattern is given."""
    inputs, output, _ = _core.analyze(call.subscripts, [(1,) * len(shape) for shape in shapes])
    own = inputs.pop(position)
    terms, forms = [output, *inputs], [call.result, *call.forms]
    target = forms.pop(position + 1)
    operands = [gradient, *(x.conj() for i, x in enumerate(tensors) if i != position)]
    sections: dict[int, tuple[int, ...]] = {
        label: (extent,) for label, extent in zip(own, shapes[position], strict=True)
    }
    for term, form in zip([*terms, own], [*forms, target], strict=True):
        if pattern := _pattern_of(form):
            sections.update(zip(term, pattern.sections, strict=True))
    used = set(itertools.chain(*terms))
    spare = (label for label in itertools.count() if label not in used and label not in own)
    labels: list[int] = []
    # A diagonal's gradient is spread by an identity, and a private sum's by ones.
    for label in own:
        is_repeated = label in labels
        labels.append(next(spare) if is_repeated else label)
        if is_repeated or label not in used:
            terms.append([label, labels[-1]] if is_repeated else [label])
            spreading = _spreading(sections[label], len(terms[-1]), gradient)
            forms.append(spreading.pattern)
            operands.append(spreading.data)
    target = target or Within(interned(_core.Pattern.full([sections[label] for label in own])))
    # Only a copy has factors, and its result has the blocks of its operand.
    factors = np.frombuffer(call.factors, np.complex128).conj().tobytes()
    subscripts = (tuple(map(tuple, terms)), tuple(labels))
    return contract(
        BlockCall(subscripts, tuple(forms), target, DEFAULTS, factors), tuple(operands)
    ).data


def _spreading(extents: tuple[int, ...], rank: int, like: Any) -> Blocks:
    pattern = make_pattern([extents] * rank, [(i,) * rank for i in range(len(extents))])
    parts = [np.ones(extent) if rank == 1 else np.eye(extent).ravel() for extent in extents]
    return Blocks(pattern, torch.from_numpy(np.concatenate([np.empty(0), *parts])).to(like))
