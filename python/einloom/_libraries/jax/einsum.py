"""einsum as a primitive of JAX."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax._src.dispatch import prim_requires_devices_during_lowering
from jax.interpreters import ad, batching, mlir

from einloom import _core
from einloom._engine import backward
from einloom._engine.backward import Labelled
from einloom._engine.call import Call
from einloom._engine.promotion import result_type, with_readable_type
from einloom._libraries.jax import lowering, primitives, sharding
from einloom._libraries.jax.arrays import FRAMEWORK
from einloom._parse.dtypes import KERNEL_TYPES
from einloom._parse.options import Options, math_for_precision
from einloom._parse.paths import with_batch_first
from einloom._parse.subscripts import Subscripts

_EINSUM = primitives.new_primitive("einloom_einsum")


def readable(operands: Sequence[Any], result: str) -> list[Any]:
    """A weakly typed array takes the result's type, but a number may lie beyond its range."""
    return [
        x.astype(result)
        if jax.typeof(x).weak_type and x.ndim
        else with_readable_type(FRAMEWORK, x, result)
        for x in operands
    ]


@functools.partial(jax.jit, static_argnums=(0, 2), inline=True)
def einsum(subscripts: Subscripts, operands: tuple[Any, ...], options: Options) -> Any:
    shapes = [x.shape for x in operands]
    is_foreign = any(x.dtype.name not in KERNEL_TYPES for x in operands) or not all(
        isinstance(extent, int) for shape in shapes for extent in shape
    )
    inputs, output, _ = _core.analyze(
        subscripts, [[1] * len(x) for x in shapes] if is_foreign else shapes
    )
    labelled = (tuple(map(tuple, inputs)), tuple(output))
    if is_foreign:
        return _by_jax(*operands, labelled=labelled, options=options)
    result = result_type(FRAMEWORK, Call(subscripts, operands, options))
    is_weak = (
        options.dtype is None and jax.dtypes.result_type(*operands, return_weak_type_flag=True)[1]
    )
    options = options._replace(dtype=result, casting="unsafe")
    precision = jax.config.jax_default_matmul_precision
    if precision is not None and "math" not in dict(options.preference):
        options = options._replace(
            preference=(*options.preference, ("math", math_for_precision(precision)))
        )

    def contract(*arrays: Any) -> Any:
        return _bind(labelled, readable(arrays, result), options, is_weak)

    types = list(map(jax.typeof, operands))
    if not any(map(primitives.is_explicitly_sharded, types)):
        return contract(*operands)
    mesh = next(x.sharding.mesh for x in types if primitives.is_explicitly_sharded(x))
    with jax.sharding.use_abstract_mesh(mesh):
        spec = sharding.explicit_result_spec(labelled, types, mesh)
        return jax.sharding.auto_axes(contract, out_sharding=spec)(*operands)


def _by_jax(*operands: Any, labelled: Labelled, options: Options, **_: Any) -> Any:
    """For symbolic extents, and for the types and platforms that einloom lacks."""
    inputs, output = labelled
    arguments = [x for pair in zip(operands, inputs, strict=True) for x in pair]
    return jnp.einsum(*arguments, output, precision="highest", preferred_element_type=options.dtype)


def _bind(
    labelled: Labelled, operands: Sequence[Any], options: Options, is_weak: bool = False
) -> Any:
    alike = primitives.varying_alike(operands)
    return _EINSUM.bind(*alike, labelled=labelled, options=options, is_weak=is_weak)


@_EINSUM.def_abstract_eval
def _result_type(*types: Any, labelled: Labelled, options: Options, is_weak: bool) -> Any:
    shape = _core.analyze(labelled, [x.shape for x in types])[2]
    model = max(types, key=lambda x: not x.sharding.mesh.empty)
    return primitives.array_type_like(model, shape, options.dtype, is_weak)


def _in_pairs(
    labelled: Labelled,
    path: Any,
    values: Sequence[Any],
    types: Sequence[Any],
    options: Options,
    contract: Any,
) -> Any:
    typed = [(value, x.dtype.name) for value, x in zip(values, types, strict=True)]
    return backward.in_pairs(labelled, path, typed, options, contract)


def _jvp(
    primals: Any, tangents: Any, *, labelled: Labelled, options: Options, is_weak: bool
) -> Any:
    def contract(own: Labelled, duals: Sequence[tuple[Any, Any]], of_own: Options) -> Any:
        values = [value for value, _ in duals]
        result = _bind(own, values, of_own, is_weak)
        terms = [
            _bind(own, [*values[:i], tangent, *values[i + 1 :]], of_own, is_weak)
            for i, (_, tangent) in enumerate(duals)
            if tangent is not None
        ]
        return result, functools.reduce(jax.lax.add, terms) if terms else None

    given = [None if type(x) is ad.Zero or x.dtype == jax.dtypes.float0 else x for x in tangents]
    duals = list(zip(primals, given, strict=True))
    wanted = tuple(x is not None for x in given)
    path = backward.order_for_gradients(labelled, tuple(x.shape for x in primals), wanted, options)
    if path is None:
        result, tangent = contract(labelled, duals, options)
    else:
        result, tangent = _in_pairs(labelled, path, duals, primals, options, contract)
    return result, ad.Zero(jax.typeof(result).to_tangent_aval()) if tangent is None else tangent


def _transpose(
    cotangent: Any, *operands: Any, labelled: Labelled, options: Options, **_: Any
) -> Any:
    """JAX's convention for complex gradients takes no conjugates."""
    cotangents: list[Any] = [None] * len(operands)
    if type(cotangent) is ad.Zero:
        return cotangents
    (position,) = (i for i, x in enumerate(operands) if ad.is_undefined_primal(x))
    own = operands[position].aval
    shapes = [own.shape if i == position else x.shape for i, x in enumerate(operands)]
    network = backward.gradient_network(labelled, position, [*shapes, cotangent.shape], options)
    others = [cotangent, *operands[:position], *operands[position + 1 :]]
    summed = _bind(network.labelled, others, network.options)
    if not jnp.iscomplexobj(own):
        summed = summed.real
    spread = jnp.broadcast_to(summed.astype(own.dtype).reshape(network.shape), own.shape)
    for modes in network.diagonals:
        first, second = (jax.lax.broadcasted_iota(int, own.shape, mode) for mode in modes)
        spread = jnp.where(first == second, spread, 0)
    cotangents[position] = spread
    return cotangents


def _batched(
    operands: Any, modes: Any, *, labelled: Labelled, options: Options, is_weak: bool
) -> Any:
    return _bind(with_batch_first(labelled, modes), operands, options, is_weak), 0


def _lower(
    context: Any, *values: Any, labelled: Labelled, options: Options, platform: str, **_: Any
) -> Any:
    def on_one_device(own: Labelled, of_own: Options, *operands: Any) -> Any:
        result = _result_type(
            *map(jax.typeof, operands), labelled=own, options=of_own, is_weak=False
        )
        return lowering.call_network(operands, result, own, of_own, platform)

    def on_all_devices(own: Labelled, operands: Sequence[Any], of_own: Options) -> Any:
        of_own = of_own._replace(constants=())  # a shard's zeros lie elsewhere
        return sharding.partitioned(own, operands, functools.partial(on_one_device, own, of_own))

    def contract(*operands: Any) -> Any:
        if not sharding.may_partition(context.module_context.axis_context):
            return on_one_device(labelled, options, *operands)
        if not backward.may_run_in_pairs(len(operands), options):
            return on_all_devices(labelled, operands, options)
        # Each pair can give the mesh to other labels, so no operand need be gathered.
        path = backward.order_of_pairs(
            labelled, tuple(x.shape for x in operands), options.optimize, options.effort
        )
        return _in_pairs(labelled, path, operands, operands, options, on_all_devices)

    return mlir.lower_fun(contract, multiple_results=False)(context, *values)


ad.primitive_jvps[_EINSUM] = _jvp
ad.primitive_transposes[_EINSUM] = _transpose
batching.primitive_batchers[_EINSUM] = _batched
mlir.register_lowering(_EINSUM, mlir.lower_fun(_by_jax, multiple_results=False))
for _platform in ("cpu", "cuda"):
    mlir.register_lowering(_EINSUM, functools.partial(_lower, platform=_platform), _platform)
# A custom partitioning must know the devices.
prim_requires_devices_during_lowering.add(_EINSUM)
