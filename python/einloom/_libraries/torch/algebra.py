"""PyTorch's side of the factorizations' derivatives. What has no gradient raises an error."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from einloom._engine.derivatives import ties
from einloom._engine.derivatives.algebra import Algebra
from einloom._libraries.torch import operators


class _TorchAlgebra(Algebra):
    """It keeps to operations for which the vmap of batched gradients has rules."""

    xp = torch

    def constant(self, x: Any) -> Any:
        with torch.no_grad():
            return x.clone() if torch._C._functorch.is_legacy_batchedtensor(x) else x.detach()

    def widened(self, real: Any) -> Any:
        return real.double()

    def indices(self, count: int, like: Any) -> Any:
        return torch.arange(count, device=like.device)

    def part(self, x: Any, mode: int, first: int, count: int) -> Any:
        return x.narrow(mode, first, count)

    def joined(self, parts: Sequence[Any], mode: int) -> Any:
        return torch.cat(list(parts), mode)

    def permuted(self, x: Any, order: Sequence[int]) -> Any:
        return x.permute(order)

    def over_triangle(self, x: Any, triangle: Any, is_upper: bool) -> Any:
        return torch.linalg.solve_triangular(triangle, x, upper=is_upper, left=False)

    def refuse(self, is_open: Any, values: Any, what: str, advice: str) -> Any:
        return _REFUSE(is_open, values, what, advice)

    def resolve(self, *arguments: Any) -> Any:
        return _RESOLVE(*map(self.constant, arguments[:-1]), arguments[-1])

    def first_order_only(self, matrix: Any, is_marked: Any, values: Any) -> Any:
        if not operators.is_recorded(matrix):
            return matrix
        return _FirstOrderOnly.apply(matrix, is_marked, values)


ALGEBRA = _TorchAlgebra()


def _without_ties(values: Any, unit: Any, along: Any, *rest: Any) -> tuple[Any, ...]:
    return _fresh(ties.without_ties(ALGEBRA, values, along))


def _fresh(results: Sequence[Any]) -> tuple[Any, ...]:
    """An operator's results share no memory, and have the strides that its fake kernel gives."""
    return tuple(x.clone(memory_format=torch.contiguous_format) for x in results)


def _resolve(*arguments: Any) -> tuple[Any, ...]:
    if not ties.has_ties(ALGEBRA, arguments[0], arguments[-1]):
        return _without_ties(*arguments)
    return _fresh(ties.resolve(ALGEBRA, *arguments))


def _resolve_under_vmap(info: Any, in_dims: Any, *arguments: Any) -> Any:
    *tensors, case = arguments
    return _RESOLVE(*operators.batch_first(info, in_dims, *tensors), case), (0,) * 5


# An operator may branch on its data, also where the backward pass is traced or batched.
_RESOLVE = operators.define(
    "resolve_ties(Tensor values, Tensor unit, Tensor along_left, Tensor along_right, "
    "Tensor grad_values, Tensor norms, str case) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    _resolve,
    _without_ties,
    _resolve_under_vmap,
)


def _refuse(is_open: torch.Tensor, values: torch.Tensor, what: str, advice: str) -> torch.Tensor:
    """`is_open` marks values, like `values` in shape."""
    if not is_open.any():
        return values.new_zeros(())
    *entry, _ = is_open.nonzero()[0].tolist()
    places = is_open[tuple(entry)].nonzero().flatten().tolist()
    listed = ", ".join(f"{values[(*entry, i)].item():.9g} (at {i})" for i in places[:8])
    more = ", ..." if len(places) > 8 else ""
    where = f" of batch entry {tuple(entry)}" if entry else ""
    raise ValueError(f"{what} {listed}{more}{where}. {advice}")


def _refuse_under_vmap(info: Any, in_dims: Any, *arguments: Any) -> Any:
    return _REFUSE(*operators.batch_first(info, in_dims, *arguments[:2]), *arguments[2:]), None


# Its result, a zero, is added to the gradient so that no compiler drops the check.
_REFUSE = operators.define(
    "refuse_values(Tensor is_open, Tensor values, str what, str advice) -> Tensor",
    _refuse,
    lambda is_open, values, *texts: values.new_zeros(()),
    _refuse_under_vmap,
)


class _FirstOrderOnly(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(matrix: Any, is_marked: Any, values: Any) -> Any:
        return matrix.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        is_marked, values = ctx.saved_tensors
        is_reached = (grads[0] != 0) & is_marked
        what = "the incoming gradients do not determine a second derivative at the repeated values"
        zero = _REFUSE(is_reached.any(-1) | is_reached.any(-2), values, what, ties.ADVICE)
        return grads[0] + zero, None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return torch.where(ctx.saved_tensors[0], math.nan, tangents[0])
