"""Factors as the libraries' operations give them, and a decomposition made of those."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from einloom import _core
from einloom._engine.derivatives.algebra import Algebra
from einloom._engine.factorize import Request, Truncation

# These subscripts sort eigenvalues by magnitude.
OF_MATRICES = "...mn->...mx,...xn"


class Derived(NamedTuple):
    """The factors, or their derivatives. Those that a call does not have are None."""

    left: Any = None
    values: Any = None
    right: Any = None
    product: Any = None  # U S on the left side, and V S on the right one


class Kind(NamedTuple):
    method: str
    side: str  # of the product, or "none"
    takes_roots: bool = False


def kind_of(request: Request, truncation: Truncation | None) -> Kind:
    if truncation is None or truncation.absorb == "none":
        return Kind(request.method, "none")
    is_right = truncation.absorb == "right" and request.method == "svd"
    return Kind(request.method, "right" if is_right else "left", truncation.absorb == "both")


def factor_shapes(shape: Any, rank: Any, request: Request) -> dict[str, tuple[int, ...]]:
    *batch, rows, columns = shape
    shapes = {}
    if request.vectors:
        shapes["left"] = (*batch, rows, rows if request.full else rank)
    if request.method != "qr":
        shapes["values"] = (*batch, rank)
    if request.method == "qr" or (request.method == "svd" and request.vectors):
        full_height = rows if request.method == "qr" else columns
        shapes["right"] = (*batch, full_height if request.full else rank, columns)
    return shapes


def with_product(on: Algebra, found: Derived, side: str) -> Derived:
    if side == "none":
        return found
    vectors = found.left if side == "left" else on.adjoint(found.right)
    return found._replace(product=vectors * found.values[..., None, :])


class Labels:
    """Makes matrices of a tensor, and tensors of their factors."""

    def __init__(self, on: Algebra, subscripts: str, tensor: Any) -> None:
        labels, self._left, self._right = _core.labels_of_factors(subscripts, tensor.ndim)
        (self._bond,) = set(self._left) - set(labels)
        self._on, self._extents = on, dict(zip(labels, tensor.shape, strict=True))
        self._batch = [x for x in labels if x in self._left and x in self._right]
        self._rows, self._columns = (
            [x for x in side if x != self._bond and x not in self._batch]
            for side in (self._left, self._right)
        )
        order = [labels.index(x) for x in self._batch + self._rows + self._columns]
        sides = [math.prod(self._shape(side)) for side in (self._rows, self._columns)]
        self.matrices = on.permuted(tensor, order).reshape([*self._shape(self._batch), *sides])

    def factors(
        self, found: Derived, method: str, absorb: str, keep: Callable[[Any, int], Any]
    ) -> tuple[Any, Any, Any]:
        """`keep` truncates a mode. It comes last, as a tracer takes earlier shapes for fixed."""
        left, right = _absorbed(self._on, found, method, absorb)
        self._extents[self._bond] = left.shape[-1]

        def arranged(factor: Any, own: list[int], wanted: list[int]) -> Any:
            order = self._batch + own
            modes = factor.reshape(self._shape(order))
            return keep(
                self._on.permuted(modes, [order.index(x) for x in wanted]), wanted.index(self._bond)
            )

        return (
            arranged(left, [*self._rows, self._bond], self._left),
            None if method == "qr" else keep(found.values, len(self._batch)),
            arranged(right, [self._bond, *self._columns], self._right),
        )

    def _shape(self, labels: list[int]) -> list[Any]:
        return [self._extents[label] for label in labels]


def _absorbed(on: Algebra, found: Derived, method: str, absorb: str) -> tuple[Any, Any]:
    left, right = found.left, on.adjoint(found.left) if method == "eigh" else found.right
    if absorb == "none":
        return left, right
    if absorb != "both":
        return (found.product, right) if absorb == "left" else (left, on.adjoint(found.product))
    is_zero = found.values == 0
    roots = on.xp.sqrt(on.xp.where(is_zero, 1, found.values))
    return found.product / roots[..., None, :], on.xp.where(is_zero, 0, roots)[..., None] * right
