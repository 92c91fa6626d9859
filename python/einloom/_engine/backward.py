"""How a network is differentiated, in any library."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from einloom import _core
from einloom._parse.dtypes import FLOATING_TYPES, is_complex, real_type
from einloom._parse.options import Options
from einloom._parse.paths import extents_by_label, pairwise, path_towards, take
from einloom._parse.subscripts import Labels

# Subscripts with no ellipsis, and with an output.
Labelled: TypeAlias = tuple[tuple[Labels, ...], Labels]
Shapes: TypeAlias = tuple[tuple[int, ...], ...]
_Value = TypeVar("_Value")

# Operations that take about as long as moving one element does.
_FLOPS_PER_ELEMENT = 110

# A float16 network keeps its intermediates in range only as one operation, whose backward pass is a
# network for each operand. With more operands than this, pairs in float32 are faster.
_MOST_HALF_OPERANDS = 6


def may_run_in_pairs(count: int, options: Options) -> bool:
    is_free = options.memory_limit is None and options.device is None
    return count > 2 and is_free and not options.sliced and not options.constants


def order_of_pairs(
    labelled: Labelled, shapes: Shapes, optimize: Any, effort: float
) -> list[list[int]]:
    if isinstance(optimize, str):
        return _core.find_path(labelled, shapes, optimize, effort)
    return _model(labelled, shapes, optimize).path


def order_for_gradients(
    labelled: Labelled, shapes: Shapes, wanted: tuple[bool, ...], options: Options
) -> list[list[int]] | None:
    """The pairs whose results are to be kept. None if the network stays one operation."""
    if (
        not may_run_in_pairs(len(shapes), options)
        or not any(wanted)
        or options.dtype not in FLOATING_TYPES
        or (options.dtype == "float16" and len(shapes) <= _MOST_HALF_OPERANDS)
    ):
        return None
    path, fuses_well = _weigh_pairs(labelled, shapes, wanted, options.optimize, options.effort)
    is_fused = (
        fuses_well and options.dtype not in ("float16", "bfloat16") and not options.preference
    )
    return None if is_fused else path


def _model(labelled: Labelled, shapes: Shapes, optimize: Any) -> _core.Network:
    layouts = [("float64", shape, None) for shape in (*shapes, _core.analyze(labelled, shapes)[2])]
    return _core.plan_network(
        labelled,
        layouts[:-1],
        layouts[-1],
        _core.CPU,
        Options(optimize=optimize, effort=0.0, fits_device=False),
    )


@functools.lru_cache(maxsize=1024)
def _weigh_pairs(
    labelled: Labelled, shapes: Shapes, wanted: tuple[bool, ...], optimize: Any, effort: float
) -> tuple[list[list[int]], bool]:
    """With the pairs' results kept, the backward pass costs two forward ones. The flag says that
    the steps fuse so well that a network for each wanted gradient takes less time."""
    path = order_of_pairs(labelled, shapes, optimize, effort)
    plan = _model(labelled, shapes, optimize)
    if not plan.has_groups:
        return path, False
    sizes = [math.prod(shape) for shape in shapes]
    extents = extents_by_label(labelled[0], shapes)
    made = [math.prod(extents[x] for x in labels) for *_, labels in pairwise(*labelled, path)]
    terminals = sum(sizes) + made[-1]
    arithmetic = plan.flops / _FLOPS_PER_ELEMENT
    # A small operand's gradient sums over all blocks, which is slower.
    networks = 1 + sum(
        1 if 1000 * size > terminals else 2
        for size, wants in zip(sizes, wanted, strict=True)
        if wants
    )
    fused = networks * (terminals + plan.intermediate_bytes / 4 + arithmetic)
    kept = (1 + min(sum(wanted), 2)) * (terminals + 2 * sum(made[:-1]) + arithmetic)
    return path, fused < kept


def in_pairs(
    labelled: Labelled,
    path: Sequence[Sequence[int]],
    operands: Sequence[tuple[_Value, str]],
    options: Options,
    contract: Callable[[Labelled, list[_Value], Options], _Value],
) -> _Value:
    """Each operand comes with its type. The options have the result's."""
    result = str(options.dtype)
    inner = "float32" if result == "float16" else result
    values = list(operands)
    for positions, terms, labels in pairwise(*labelled, path):
        pair, dtypes = zip(*take(values, positions), strict=True)
        dtype = (inner if any(map(is_complex, dtypes)) else real_type(inner)) if values else result
        of_pair = options._replace(dtype=dtype, optimize="auto")
        values.append((contract((terms, labels), list(pair), of_pair), dtype))
    return values[0][0]


class GradientNetwork(NamedTuple):
    """Its operands are the result's gradient and then the other operands."""

    labelled: Labelled
    options: Options
    shape: list[Any]  # in which its result can be broadcast to the operand
    diagonals: list[tuple[int, int]]  # pairs of the operand's modes; off these the gradient is 0


def gradient_network(
    labelled: Labelled,
    position: int,
    shapes: Sequence[Sequence[Any]],
    options: Options,
    is_one: Callable[[Any], bool] = lambda extent: extent == 1,
) -> GradientNetwork:
    """`shapes` are the operands' and then the result's."""
    inputs, output = labelled
    labels = inputs[position]
    terms = (output, *inputs[:position], *inputs[position + 1 :])
    others = (shapes[-1], *shapes[:position], *shapes[position + 1 : -1])
    # A mode that the operand broadcasts is summed, and one that it alone sums is broadcast.
    shared = {
        label
        for term, shape in zip(terms, others, strict=True)
        for label, extent in zip(term, shape, strict=True)
        if not is_one(extent)
    }
    extents = dict(zip(labels, shapes[position], strict=True))
    kept = tuple(x for x, extent in extents.items() if not is_one(extent) and x in shared)
    sliced = tuple(cut for cut in options.sliced if cut[0] in shared)
    # Slices bound the memory only along the tree that they were chosen for.
    path = options.optimize if sliced else "auto"
    order = "auto" if isinstance(path, str) else path_towards(position, len(inputs), path)
    firsts = [labels.index(label) for label in labels]
    constants = tuple((i + (i < position), x) for i, x in options.constants if i != position)
    return GradientNetwork(
        (terms, kept),
        options._replace(optimize=order, sliced=sliced, constants=constants),
        [extents[x] if firsts[i] == i and x in kept else 1 for i, x in enumerate(labels)],
        [(first, mode) for mode, first in enumerate(firsts) if first != mode],
    )
