"""The factorizations as an operator of PyTorch, for its autograd and its tracers."""

import ast
import functools
import math
import sys
from typing import Any, NamedTuple

import torch

from einloom import _core
from einloom._engine.factorize import Factors, Request, Truncation
from einloom._libraries.torch import linalg_gradients as gradients
from einloom._libraries.torch import operators
from einloom._libraries.torch.arrays import FRAMEWORK


class Outputs(NamedTuple):
    """Of the operator. Those that a call does not have are empty."""

    left: Any
    values: Any
    right: Any
    product: Any  # U S if the left factor or both absorb the values, and V S if the right one does
    kept: Any  # the indices of the values, whose number may depend on the data
    discarded: Any


@functools.lru_cache(maxsize=1024)
def _decoded(call: str) -> tuple[Request, Truncation | None]:
    request, truncation = ast.literal_eval(call)
    return Request(*request), truncation and Truncation(*truncation)


def factorize(a: torch.Tensor, request: Request, truncation: Truncation | None = None) -> Outputs:
    """Of the matrices in the last two modes."""
    return Outputs(*_OPERATOR(a, repr((tuple(request), truncation and tuple(truncation)))))


def _side_of_product(request: Request, truncation: Truncation | None) -> str:
    if truncation is None or truncation.absorb == "none":
        return "none"
    return "right" if truncation.absorb == "right" and request.method == "svd" else "left"


def _factor_shapes(a: torch.Tensor, request: Request) -> dict[str, tuple[int, ...]]:
    *batch, rows, columns = a.shape
    rank = torch.sym_min(rows, columns)
    shapes = {}
    if request.vectors:
        shapes["left"] = (*batch, rows, rows if request.full else rank)
    if request.method != "qr":
        shapes["values"] = (*batch, rank)
    if request.method == "qr" or (request.method == "svd" and request.vectors):
        full_height = rows if request.method == "qr" else columns
        shapes["right"] = (*batch, full_height if request.full else rank, columns)
    return shapes


def _outputs(a: Any, call: str, found: dict[str, Any], rank: int, discarded: Any) -> Any:
    left, values, right = (found.get(name) for name in ("left", "values", "right"))
    product = None
    if (side := _side_of_product(*_decoded(call))) != "none":
        product = (found["left"] if side == "left" else found["right"].mH) * found["values"][
            ..., None, :
        ]
        product = product.contiguous()
    factors = (a.new_empty(0) if x is None else x for x in (left, values, right, product))
    return *factors, torch.arange(rank, device=a.device), discarded


def _kernel(a: torch.Tensor, call: str) -> Any:
    request, truncation = _decoded(call)
    names = _factor_shapes(a, request)
    factors = Factors(FRAMEWORK, a.detach(), request, *names)
    if truncation is not None:
        factors.truncate(truncation)
    discarded = torch.from_numpy(factors.discarded_weights()).reshape(a.shape[:-2])
    return _outputs(a, call, dict(zip(names, factors.ready, strict=True)), factors.rank, discarded)


def _results_like(a: torch.Tensor, call: str) -> Any:
    request, truncation = _decoded(call)
    found = {
        name: a.new_empty(shape, dtype=a.dtype.to_real() if name == "values" else a.dtype)
        for name, shape in _factor_shapes(a, request).items()
    }
    rank = torch.sym_min(*a.shape[-2:])
    if truncation is not None and any(truncation[1:4]):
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
        request, truncation = _decoded(call)
        ctx.method, ctx.side = request.method, _side_of_product(request, truncation)
        ctx.takes_roots = truncation is not None and truncation.absorb == "both"
        ctx.save_for_backward(*outputs[:3], outputs.kept)
        ctx.mark_non_differentiable(outputs.kept, outputs.discarded)
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> Any:
        left, values, right, kept = ctx.saved_tensors
        grads = Outputs(*(None if x is None or not x.numel() else x for x in given))
        if all(x is None for x in grads[:4]) or 0 in left.shape or 0 in right.shape[1:]:
            return None, None, None
        if ctx.method == "qr":
            return None, gradients.of_qr(left, right, grads.left, grads.right), None
        rank = values.shape[-1]
        u = left[..., :rank]
        v = right.mH[..., :rank] if ctx.method == "svd" else u
        grad_v = None if grads.right is None else grads.right.transpose(-2, -1).conj()
        grad_u, grad_v = (gradients.leading_columns(x, rank) for x in (grads.left, grad_v))
        incoming = (grad_u, grads.values, grad_v, grads.product)
        gradient = gradients.of_spectrum(ctx.method, ctx.side, (u, values, v), incoming)
        if ctx.takes_roots and grads.product is not None:
            gradient = gradient + gradients.refuse_roots_of_zeros(values.index_select(-1, kept))
        return None, gradient, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise TypeError("einloom.linalg has backward gradients, but no forward mode")


def _with_autograd(a: torch.Tensor, call: str) -> Any:
    if not operators.is_recorded(a):
        with torch._C._AutoDispatchBelowAutograd():
            return _OPERATOR(a, call)
    request, _ = _decoded(call)
    if request.vectors:
        return operators.apply(_Factorize, a, call)
    # Every gradient needs the vectors.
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
    labels, left_labels, right_labels = _core.labels_of_factors(str(request.subscripts), a.ndim)
    (bond,) = set(left_labels) - set(labels)
    extents = dict(zip(labels, a.shape, strict=True))
    batch = [label for label in labels if label in left_labels and label in right_labels]
    rows, columns = (
        [label for label in side if label != bond and label not in batch]
        for side in (left_labels, right_labels)
    )
    batch_shape, row_shape, column_shape = (
        [extents[x] for x in part] for part in (batch, rows, columns)
    )
    matrices = a.permute([labels.index(label) for label in batch + rows + columns]).reshape(
        [*batch_shape, math.prod(row_shape), math.prod(column_shape)]
    )
    found = factorize(matrices, request._replace(subscripts="...mn->...mx,...xn"), truncation)
    left, right = _absorbed(found, request.method, truncation.absorb if truncation else "none")
    rank = left.shape[-1]

    # Truncating comes last, since a tracer takes the shapes before it for fixed.
    def arranged(factor: Any, shape: list[int], order: list[int], wanted: list[int]) -> Any:
        modes = factor.reshape(batch_shape + shape)
        modes = modes.permute([(batch + order).index(label) for label in wanted])
        return modes.index_select(wanted.index(bond), found.kept).contiguous()

    return (
        arranged(left, [*row_shape, rank], [*rows, bond], left_labels),
        None if request.method == "qr" else found.values.index_select(-1, found.kept),
        arranged(right, [rank, *column_shape], [bond, *columns], right_labels),
        found.discarded,
    )


def _absorbed(found: Outputs, method: str, absorb: str) -> tuple[Any, Any]:
    left, right = found.left, found.left.mH if method == "eigh" else found.right
    if absorb == "none":
        return left, right
    if absorb != "both":
        return (found.product, right) if absorb == "left" else (left, found.product.mH)
    is_zero = found.values == 0
    roots = torch.where(is_zero, 1, found.values).sqrt()
    return found.product / roots[..., None, :], torch.where(is_zero, 0, roots)[..., None] * right
