"""The operations that the derivatives need, where the libraries differ in them."""

import abc
from collections.abc import Sequence
from typing import Any

# Values are repeated if they agree to within this many roundings of the largest.
ROUNDINGS_OF_A_TIE = 64


class Algebra(abc.ABC):
    xp: Any  # the library's namespace

    @abc.abstractmethod
    def constant(self, x: Any) -> Any:
        """The same values, with no derivative."""

    @abc.abstractmethod
    def widened(self, real: Any) -> Any: ...

    @abc.abstractmethod
    def indices(self, count: int, like: Any) -> Any: ...

    @abc.abstractmethod
    def part(self, x: Any, mode: int, first: int, count: int) -> Any: ...

    @abc.abstractmethod
    def joined(self, parts: Sequence[Any], mode: int) -> Any: ...

    @abc.abstractmethod
    def permuted(self, x: Any, order: Sequence[int]) -> Any: ...

    @abc.abstractmethod
    def over_triangle(self, x: Any, triangle: Any, is_upper: bool) -> Any:
        """x times the triangle's inverse."""

    @abc.abstractmethod
    def refuse(self, is_open: Any, values: Any, what: str, advice: str) -> Any:
        """A zero to add to the gradient. If any value is marked, it raises or gives NaN."""

    @abc.abstractmethod
    def resolve(self, *arguments: Any) -> Sequence[Any]:
        """What `ties.resolve` gives for them, with no derivative."""

    @abc.abstractmethod
    def first_order_only(self, matrix: Any, is_marked: Any, values: Any) -> Any:
        """The matrix, whose derivative is refused at the marked pairs of values."""

    def is_complex(self, x: Any) -> bool:
        return "complex" in str(x.dtype)

    def transposed(self, x: Any) -> Any:
        return self.permuted(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])

    def adjoint(self, x: Any) -> Any:
        return None if x is None else self.transposed(x).conj()

    def rows_and_columns(self, x: Any) -> tuple[Any, Any]:
        """The indices of a square matrix as wide as x."""
        return by_pair(self.indices(x.shape[-1], x))

    def identity(self, x: Any) -> Any:
        row, column = self.rows_and_columns(x)
        return row == column

    def quotient(self, x: Any, divisor: Any, is_left_out: Any) -> Any:
        return self.xp.where(is_left_out, 0, x / self.xp.where(is_left_out, 1, divisor))

    def largest(self, x: Any, mode: int = -1) -> Any:
        return self.xp.amax(x, axis=mode, keepdims=True)

    def unit_of(self, x: Any, mode: int = -1) -> Any:
        """What scales the largest magnitude to 1."""
        largest = self.largest(abs(self.constant(x)), mode)
        return self.xp.where(largest > 0, largest, 1)

    def rounding(self, x: Any) -> float:
        return ROUNDINGS_OF_A_TIE * float(self.xp.finfo(x.dtype).eps)

    def free_pivots(self, square: Any) -> Any:
        """Of a QR: the columns that the earlier ones span."""
        square = self.constant(square)
        sizes = abs(square).sum(-2) / square.shape[-1] ** 0.5
        return diagonal(square).real <= self.rounding(square) * sizes

    def leading_entries(self, left: Any) -> Any:
        """Of each complex left vector, the entry that the phase convention makes real."""
        size = abs(self.constant(left))
        is_candidate = (size >= 0.98 * self.largest(size, -2)) & (left.imag == 0)
        return is_candidate & (is_candidate.cumsum(-2) == 1)


def by_pair(x: Any) -> tuple[Any, Any]:
    return x[..., :, None], x[..., None, :]


def diagonal(x: Any) -> Any:
    return x.diagonal(0, -2, -1)
