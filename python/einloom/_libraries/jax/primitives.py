"""What einloom's primitives have in common."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
from jax.extend.core import Primitive


def new_primitive(name: str, multiple_results: bool = False) -> Any:
    """An eager call compiles a program of that one operation, as for JAX's own."""
    primitive = Primitive(name)
    primitive.multiple_results = multiple_results

    @functools.lru_cache(maxsize=4096)
    def compiled(**parameters: Any) -> Any:
        return jax.jit(functools.partial(primitive.bind, **parameters))

    def run(*operands: Any, **parameters: Any) -> Any:
        with jax.disable_jit(False):
            return compiled(**parameters)(*operands)

    primitive.def_impl(run)
    return primitive


def array_type_like(model: Any, shape: Sequence[int], dtype: Any, is_weak: bool = False) -> Any:
    """It has the model's mesh, and varies over the same manual axes."""
    sharding = model.sharding.update(spec=jax.sharding.PartitionSpec(*[None] * len(shape)))
    return model.update(
        shape=tuple(shape), dtype=jax.numpy.dtype(dtype), weak_type=is_weak, sharding=sharding
    )


def varying_alike(operands: Sequence[Any]) -> list[Any]:
    """Within shard_map, a primitive's operands must vary over the same axes."""
    own = [jax.typeof(operand).manual_axis_type.varying for operand in operands]
    every = frozenset().union(*own)
    return [
        operand
        if axes == every
        else jax.lax.pcast(operand, tuple(sorted(every - axes)), to="varying")
        for operand, axes in zip(operands, own, strict=True)
    ]


def is_explicitly_sharded(array_type: Any) -> bool:
    return any(axes is not None for axes in array_type.sharding.spec)
