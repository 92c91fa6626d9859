"""Runs a network on local shards, and adds up the parts of its sums.

Each axis of the mesh goes to one label. Operands that have the label are sharded along it, and the
others are replicated.
"""

import collections
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.experimental.custom_partitioning import ArrayMapping, SdyShardingRule, custom_partitioning
from jax.sharding import NamedSharding, PartitionSpec

from einloom._engine.backward import Labelled
from einloom._parse.paths import extents_by_label

_Terms = list[list[int | None]]
_Axes = dict[int | None, tuple[str, ...]]


def may_partition(axis_context: Any) -> bool:
    """Whether XLA may spread what is being lowered over several devices."""
    if hasattr(axis_context, "manual_axes"):
        return set(axis_context.manual_axes) != set(axis_context.mesh.axis_names)
    return (
        getattr(axis_context, "device_assignment", None) is not None
        and axis_context.num_devices > 1
    )


def _shardable(labelled: Labelled, shapes: Sequence[Sequence[int]]) -> _Terms:
    """The operands' labels and the result's, with None for broadcast modes and for diagonals."""
    inputs, output = labelled
    diagonal = {label for term in inputs for label in term if term.count(label) > 1}
    extents = extents_by_label(inputs, shapes)
    return [
        [None if x in diagonal or extent == 1 else x for x, extent in zip(*pair, strict=True)]
        for pair in zip((*inputs, output), (*shapes, [extents[x] for x in output]), strict=True)
    ]


def _choose_axes(terms: _Terms, arrays: Sequence[Any], mesh: Any) -> _Axes:
    """The labels along which most elements are sharded already get their axes first."""
    votes: collections.Counter[tuple[int, tuple[str, ...], int]] = collections.Counter()
    for term, array in zip(terms, arrays, strict=False):
        spec = getattr(array.sharding, "spec", ())
        for label, axes, extent in zip(term, spec, array.shape, strict=False):
            if label is not None and axes:
                votes[label, (axes,) if isinstance(axes, str) else tuple(axes), extent] += (
                    array.size
                )
    chosen: _Axes = {}
    for (label, axes, extent), _ in votes.most_common():
        are_free = not any(set(axes) & set(taken) for taken in chosen.values())
        # The padding of uneven shards would enter the sums.
        if (
            label not in chosen
            and are_free
            and extent % math.prod(mesh.shape[x] for x in axes) == 0
        ):
            chosen[label] = axes
    return chosen


def _spec(term: Sequence[int | None], axes: _Axes) -> Any:
    return PartitionSpec(*(axes.get(label) for label in term))


def explicit_result_spec(labelled: Labelled, types: Sequence[Any], mesh: Any) -> Any:
    """For operands whose types have their shardings."""
    terms = _shardable(labelled, [x.shape for x in types])
    return _spec(terms[-1], _choose_axes(terms, types, mesh))


def _rule(terms: _Terms) -> Any:
    """A mode that must stay whole has a factor of its own."""
    factors = [
        [
            f"whole{i}_{mode}" if x is None else f"label{x}".replace("-", "_")
            for mode, x in enumerate(term)
        ]
        for i, term in enumerate(terms)
    ]
    every = dict.fromkeys(factor for term in factors for factor in term)
    return SdyShardingRule(
        tuple(ArrayMapping(*term) for term in factors[:-1]),
        (ArrayMapping(*factors[-1]),),
        reduction_factors=tuple(x for x in every if x.startswith("label") and x not in factors[-1]),
        need_replication_factors=tuple(x for x in every if x.startswith("whole")),
    )


def partitioned(labelled: Labelled, operands: Sequence[Any], contract: Callable[..., Any]) -> Any:
    """`contract` takes whole operands or shards."""
    terms = _shardable(labelled, [x.shape for x in operands])

    def partition(mesh: Any, arguments: Any, result: Any) -> Any:
        (arrays,) = arguments
        if mesh.empty:
            mesh = jax.sharding.Mesh(result.sharding._device_assignment, ("devices",))
        axes = _choose_axes(terms, (*arrays, result), mesh)
        summed = tuple(x for label in axes if label not in terms[-1] for x in axes[label])

        def on_shards(shards: Sequence[Any]) -> Any:
            part = contract(*shards)
            return jax.lax.psum(part, summed).astype(part.dtype) if summed else part

        *inputs, output = (NamedSharding(mesh, _spec(term, axes)) for term in terms)
        return mesh, on_shards, output, (inputs,)

    function = custom_partitioning(lambda arrays: contract(*arrays))
    function.def_partition(partition, sharding_rule=_rule(terms))
    return function(list(operands))
