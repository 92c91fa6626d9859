"""The factorization of matrices as an operation of JAX, with its derivatives."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad, batching, mlir

from einloom import _core
from einloom._engine.derivatives.factors import Derived, Kind, factor_shapes, with_product
from einloom._engine.derivatives.gradients import gradient
from einloom._engine.derivatives.tangents import tangents
from einloom._engine.factorize import Request
from einloom._libraries.jax import primitives
from einloom._libraries.jax.algebra import ALGEBRA

# Linear in the matrices' tangent. As a primitive it can be transposed into a gradient that exists
# at repeated values, which the transpose of its own steps would not.
_TANGENTS = primitives.new_primitive("einloom_factor_tangents", multiple_results=True)


@functools.partial(jax.jit, static_argnums=(1, 2), inline=True)
def checked(a: Any, request: Request, kind: Kind) -> Derived:
    """A matrix that is not finite makes the program fail."""
    shapes = factor_shapes(a.shape, min(a.shape[-2:]), request)
    results = [
        primitives.array_type_like(
            jax.typeof(a), shape, a.real.dtype if name == "values" else a.dtype
        )
        for name, shape in shapes.items()
    ]
    found = jax.ffi.ffi_call("einloom_factorize", results, vmap_method="expand_dims")(
        a,
        method=request.method,
        subscripts=request.subscripts or "",
        deterministic=_core.deterministic_mode_name(request.deterministic),
        full=request.full,
        vectors=request.vectors,
        upper=request.upper,
        **{name: name in shapes for name in ("left", "values", "right")},
    )
    return with_product(ALGEBRA, Derived(**dict(zip(shapes, found, strict=True))), kind.side)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def traced(a: Any, request: Request, kind: Kind) -> Derived:
    """As in JAX, a matrix that is not finite has factors of NaN."""
    if request.method == "eigh":
        a = jnp.triu(a) if request.upper else jnp.tril(a)
    is_finite = jnp.isfinite(a).all((-2, -1))

    def where_finite(x: Any, otherwise: float) -> Any:
        return jnp.where(jnp.expand_dims(is_finite, range(is_finite.ndim, x.ndim)), x, otherwise)

    found: Derived = jax.tree.map(
        lambda x: where_finite(x, jnp.nan), checked(where_finite(a, 0), request, kind)
    )
    return found


@traced.defjvp
def _jvp(request: Request, kind: Kind, primals: Any, changes: Any) -> tuple[Derived, Derived]:
    found = traced(*primals, request._replace(vectors=True), kind)
    factors, structure = jax.tree.flatten(found)
    if primals[0].size == 0:
        derived = jax.tree.map(jnp.zeros_like, found)
    else:
        derived = structure.unflatten(
            _TANGENTS.bind(*changes, *factors, kind=kind, structure=structure)
        )
    if request.vectors:
        return found, derived
    name = "right" if request.method == "qr" else "values"
    return Derived(**{name: getattr(found, name)}), Derived(**{name: getattr(derived, name)})


@contextlib.contextmanager
def _in_full_precision() -> Iterator[None]:
    with (
        jax.default_matmul_precision("highest"),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
    ):
        yield


def _tangents(change: Any, *factors: Any, kind: Kind, structure: Any) -> Any:
    with _in_full_precision():
        return jax.tree.leaves(tangents(ALGEBRA, kind, structure.unflatten(factors), change))


@functools.partial(jax.jit, static_argnums=0, inline=True)
def _gradient(kind: Kind, factors: Derived, grads: Derived) -> Any:
    """JAX's complex gradients are the conjugates of PyTorch's."""
    with _in_full_precision():
        return gradient(ALGEBRA, kind, factors, jax.tree.map(jnp.conj, grads)).conj()


def _transpose(cotangents: Any, change: Any, *factors: Any, kind: Kind, structure: Any) -> Any:
    given = [None if type(x) is ad.Zero else x for x in cotangents]
    if all(x is None for x in given):
        return [None] * (1 + len(factors))
    found = _gradient(kind, structure.unflatten(factors), structure.unflatten(given))
    return [found, *[None] * len(factors)]


def _jvp_of_tangents(primals: Any, changes: Any, **parameters: Any) -> Any:
    """The part that is linear in the first operand stays this primitive."""
    change, *factors = primals
    of_change, *of_factors = map(ad.instantiate_zeros, changes)
    results = _TANGENTS.bind(*primals, **parameters)
    direct = _TANGENTS.bind(of_change, *factors, **parameters)
    if all(type(x) is ad.Zero for x in changes[1:]):
        return results, direct
    _, through = jax.jvp(functools.partial(_tangents, change, **parameters), factors, of_factors)
    if type(changes[0]) is ad.Zero:
        return results, through
    return results, [x + y for x, y in zip(direct, through, strict=True)]


def _batched(operands: Any, modes: Any, **parameters: Any) -> Any:
    pairs = list(zip(operands, modes, strict=True))
    size = next(x.shape[mode] for x, mode in pairs if mode is not None)
    found = _TANGENTS.bind(*(batching.bdim_at_front(*pair, size) for pair in pairs), **parameters)
    return found, [0] * len(found)


_TANGENTS.def_abstract_eval(lambda change, *factors, **_: factors)
ad.primitive_jvps[_TANGENTS] = _jvp_of_tangents
ad.primitive_transposes[_TANGENTS] = _transpose
batching.primitive_batchers[_TANGENTS] = _batched
mlir.register_lowering(_TANGENTS, mlir.lower_fun(_tangents))
