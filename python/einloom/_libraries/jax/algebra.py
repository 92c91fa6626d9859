"""JAX's side of the factorizations' derivatives. Compiled code cannot raise, so it gives NaN."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from einloom._engine.derivatives import ties
from einloom._engine.derivatives.algebra import Algebra


@jax.custom_jvp
def _first_order_only(matrix: Any, factors: Any) -> Any:
    return matrix


_first_order_only.defjvps(lambda tangent, _, matrix, factors: tangent * factors, None)


class _JaxAlgebra(Algebra):
    xp = jnp

    def constant(self, x: Any) -> Any:
        return jax.lax.stop_gradient(x)

    def widened(self, real: Any) -> Any:
        return real

    def indices(self, count: int, like: Any) -> Any:
        return jnp.arange(count)

    def part(self, x: Any, mode: int, first: int, count: int) -> Any:
        return jax.lax.slice_in_dim(x, first, first + count, axis=mode % x.ndim)

    def joined(self, parts: Sequence[Any], mode: int) -> Any:
        return jnp.concatenate(parts, mode)

    def permuted(self, x: Any, order: Sequence[int]) -> Any:
        return jnp.transpose(x, order)

    def over_triangle(self, x: Any, triangle: Any, is_upper: bool) -> Any:
        return jax.lax.linalg.triangular_solve(triangle, x, left_side=False, lower=not is_upper)

    def refuse(self, is_open: Any, values: Any, what: str, advice: str) -> Any:
        return jnp.where(is_open.any(-1), jnp.nan, 0).astype(values.dtype)[..., None, None]

    def resolve(self, *arguments: Any) -> Any:
        return ties.resolve(self, *[*map(self.constant, arguments[:-1]), arguments[-1]])

    def first_order_only(self, matrix: Any, is_marked: Any, values: Any) -> Any:
        return _first_order_only(matrix, jnp.where(is_marked, jnp.nan, 1).astype(values.dtype))


ALGEBRA = _JaxAlgebra()
