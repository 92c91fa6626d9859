"""The factorizations as an operator of PyTorch, for its autograd and its tracers."""

import ast
import functools
import sys
from typing import Any, NamedTuple

import torch
from torch.autograd import forward_ad

from einloom._engine.derivatives import gradients
from einloom._engine.derivatives.factors import (
    OF_MATRICES,
    Derived,
    Labels,
    factor_shapes,
    kind_of,
    with_product,
)
from einloom._engine.derivatives.tangents import tangents
from einloom._engine.factorize import Factors, Request, Truncation
from einloom._libraries.torch import operators
from einloom._libraries.torch.algebra import ALGEBRA
from einloom._libraries.torch.arrays import FRAMEWORK


class Outputs(NamedTuple):
    """Of the operator. Those that a call does not have are empty."""

    left: Any
    values: Any
    right: Any
    product: Any
    kept: Any  # the indices of the values, whose number may depend on the data
    discarded: Any


def encoded(request: Request, truncation: Truncation | None) -> str:
    return repr((tuple(request), truncation and tuple(truncation)))


@functools.lru_cache(maxsize=1024)
def decoded(call: str) -> tuple[Request, Truncation | None]:
    request, truncation = ast.literal_eval(call)
    return Request(*request), truncation and Truncation(*truncation)


def factorize(a: torch.Tensor, request: Request, truncation: Truncation | None = None) -> Outputs:
    """Of the matrices in the last two modes."""
    return Outputs(*_OPERATOR(a, encoded(request, truncation)))


def _outputs(a: Any, call: str, found: dict[str, Any], rank: int, discarded: Any) -> Any:
    factors = with_product(ALGEBRA, Derived(**found), kind_of(*decoded(call)).side)
    present = (a.new_empty(0) if x is None else x.contiguous() for x in factors)
    return *present, torch.arange(rank, device=a.device), discarded


def _kernel(a: torch.Tensor, call: str) -> Any:
    request, truncation = decoded(call)
    names = factor_shapes(a.shape, min(a.shape[-2:]), request)
    factors = Factors(FRAMEWORK, a.detach(), request, *names)
    if truncation is not None:
        factors.truncate(truncation)
    discarded = torch.from_numpy(factors.discarded_weights()).reshape(a.shape[:-2])
    return _outputs(a, call, dict(zip(names, factors.ready, strict=True)), factors.rank, discarded)


def _results_like(a: torch.Tensor, call: str) -> Any:
    request, truncation = decoded(call)
    rank = torch.sym_min(*a.shape[-2:])
    found = {
        name: a.new_empty(shape, dtype=a.dtype.to_real() if name == "values" else a.dtype)
        for name, shape in factor_shapes(a.shape, rank, request).items()
    }
    if truncation is not None and truncation.has_cutoff:
        rank = torch.library.get_ctx().new_dynamic_size()
    elif truncation is not None and truncation.max_rank < sys.maxsize:
        rank = torch.sym_min(rank, truncation.max_rank)
    discarded = torch.empty(
        a.shape[:-2], dtype=torch.float64, device="meta" if a.is_meta else "cpu"
    )
    return _outputs(a, call, found, rank, discarded)


def _under_vmap(info: Any, in_dims: Any, a: torch.Tensor, call: str) -> Any:
    outputs = Outputs(*_OPERATOR(a.movedim(in_dims[0], 0), call))
    return tuple(outputs), (*(0 if x.ndim > 1 else None for x in outputs[:4]), None, 0)


class _Factorize(operators.LevelFunction):
    @staticmethod
    def forward(ctx: Any, below: Any, a: torch.Tensor, call: str) -> Any:
        with below():
            outputs = Outputs(*_OPERATOR(a, call))
        ctx.kind, ctx.is_empty = kind_of(*decoded(call)), 0 in a.shape
        ctx.save_for_backward(*outputs[:3], outputs.kept)
        ctx.save_for_forward(*outputs[:4])
        ctx.mark_non_differentiable(outputs.kept, outputs.discarded)
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> Any:
        left, values, right, kept = ctx.saved_tensors
        grads = Derived(*(None if x is None or not x.numel() else x for x in given[:4]))
        if all(x is None for x in grads) or ctx.is_empty:
            return None, None, None
        gradient = gradients.gradient(ALGEBRA, ctx.kind, Derived(left, values, right), grads)
        if ctx.kind.takes_roots and grads.product is not None:
            gradient = gradient + gradients.refuse_roots_of_zeros(
                ALGEBRA, values.index_select(-1, kept)
            )
        return None, gradient, None

    @staticmethod
    def jvp(ctx: Any, *given: Any) -> Any:
        # PyTorch turns forward mode off here, which would hide this from any outer level.
        with forward_ad._set_fwd_grad_enabled(True):
            factors = Derived(*(forward_ad.unpack_dual(x).primal for x in ctx.saved_tensors))
            found = Derived() if ctx.is_empty else tangents(ALGEBRA, ctx.kind, factors, given[1])
            pairs = zip(found, factors, strict=True)
            return *(torch.zeros_like(like) if x is None else x for x, like in pairs), None, None


def _with_autograd(a: torch.Tensor, call: str) -> Any:
    if not operators.is_recorded(a):
        with torch._C._AutoDispatchBelowAutograd():
            return _OPERATOR(a, call)
    request, _ = decoded(call)
    if request.vectors:
        return operators.apply(_Factorize, a, call)
    # Every derivative needs the vectors.
    outputs = factorize(a, request._replace(vectors=True))
    unwanted = ("left",) if request.method == "qr" else ("left", "right")
    return tuple(outputs._replace(**{name: a.new_empty(0) for name in unwanted}))


_OPERATOR = operators.define(
    "factorize(Tensor a, str call) -> (Tensor, Tensor, Tensor, Tensor, Tensor, Tensor)",
    _kernel,
    _results_like,
    _under_vmap,
    _with_autograd,
)


def decompose(
    a: torch.Tensor, request: Request, truncation: Truncation | None
) -> tuple[Any, Any, Any, Any]:
    """The left factor, the values or None, the right factor, and the discarded weights."""
    labels = Labels(ALGEBRA, str(request.subscripts), a)
    found = factorize(labels.matrices, request._replace(subscripts=OF_MATRICES), truncation)
    factors = labels.factors(
        Derived(*found[:4]),
        request.method,
        truncation.absorb if truncation else "none",
        lambda factor, mode: factor.index_select(mode, found.kept).contiguous(),
    )
    return *factors, found.discarded
