"""einloom.linalg on JAX's arrays, traced or not."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from einloom import _core
from einloom._engine.derivatives.factors import OF_MATRICES, Derived, Labels, kind_of
from einloom._engine.factorize import Request, Truncation
from einloom._libraries.jax import factorization
from einloom._libraries.jax.algebra import ALGEBRA

_ERRORS = {
    "FAILED_PRECONDITION": np.linalg.LinAlgError,
    "INVALID_ARGUMENT": ValueError,
    "RESOURCE_EXHAUSTED": MemoryError,
}

_traced = jax.jit(factorization.traced, static_argnums=(1, 2), inline=True)


def factorize(a: Any, request: Request, truncation: Truncation | None = None) -> Derived:
    """A call that runs at once waits for its factors, so that it can raise their error."""
    found: Derived
    kind = kind_of(request, truncation)
    if isinstance(a, jax.core.Tracer):
        found = _traced(a, request, kind)
        return found
    try:
        found = jax.block_until_ready(factorization.checked(a, request, kind))
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        code, _, message = str(error).partition(": ")
        if code not in _ERRORS:
            raise
        raise _ERRORS[code](message) from None
    return found


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _with_roots_refused(values: Any, rank: int) -> Any:
    return values


@_with_roots_refused.defjvp
def _refuse_roots_of_zeros(rank: int, primals: Any, changes: Any) -> Any:
    (values,), (change,) = primals, changes
    is_open = (values == 0) & (jnp.arange(values.shape[-1]) < rank)
    return values, change * jnp.where(is_open, jnp.nan, 1).astype(values.dtype)


def _kept_rank(values: Any, method: str, truncation: Truncation) -> int:
    if truncation.has_cutoff and isinstance(values, jax.core.Tracer):
        raise TypeError(
            "a cutoff makes the factors' shapes depend on the data, which jax.jit and jax.vmap do "
            "not allow; truncate with max_rank"
        )
    known = np.asarray(values, "float64") if truncation.has_cutoff else np.empty(0)
    return _core.kept_rank(method, known.tobytes(), values.shape[-1], *truncation)


def _discarded_weights(values: Any, rank: int) -> Any:
    if not isinstance(values, jax.core.Tracer):
        values = np.asarray(values, "float64")
    first = abs(values[..., :1])
    squares = (values / (first + (first == 0))) ** 2
    total = squares.sum(-1)
    weights = squares[..., rank:].sum(-1) / (total + (total == 0))
    return weights if isinstance(weights, jax.Array) else np.asarray(weights)


def decompose(a: Any, request: Request, truncation: Truncation | None) -> tuple[Any, Any, Any, Any]:
    labels = Labels(ALGEBRA, str(request.subscripts), a)
    rank, absorb = min(labels.matrices.shape[-2:]), truncation.absorb if truncation else "none"
    if truncation is not None:
        # Refuses a truncation that the method does not have.
        _core.kept_rank(request.method, b"", rank, *truncation)
    found = factorize(labels.matrices, request._replace(subscripts=OF_MATRICES), truncation)
    weights = np.zeros(())
    if found.values is not None:
        values = jax.lax.stop_gradient(found.values)
        rank = rank if truncation is None else _kept_rank(values, request.method, truncation)
        weights = _discarded_weights(values, rank)
    if absorb == "both":
        found = found._replace(values=_with_roots_refused(found.values, rank))
    factors = labels.factors(
        found, request.method, absorb, lambda factor, mode: ALGEBRA.part(factor, mode, 0, rank)
    )
    return *factors, weights
