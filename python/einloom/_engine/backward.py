"""Whether a network that is differentiated keeps its intermediates."""

import functools
import math
from typing import Any

from einloom import _core
from einloom._parse.options import Options
from einloom._parse.paths import extents_by_label, pairwise
from einloom._parse.subscripts import Labels

# Operations that take about as long as moving one element does.
_FLOPS_PER_ELEMENT = 110


@functools.lru_cache(maxsize=1024)
def order_of_pairs(
    subscripts: tuple[tuple[Labels, ...], Labels],
    shapes: tuple[tuple[int, ...], ...],
    result_shape: tuple[int, ...],
    wanted: tuple[bool, ...],
    optimize: Any,
) -> tuple[list[list[int]], bool]:
    """With the pairs' results kept, the backward pass costs two forward ones. The flag says that
    the steps fuse so well that a network for each wanted gradient takes less time."""
    layouts = [("float64", shape, None) for shape in shapes]
    plan = _core.plan_network(
        subscripts, layouts, ("float64", result_shape, None), _core.CPU, Options(optimize=optimize)
    )
    sizes = [math.prod(shape) for shape in shapes]
    terminals = sum(sizes) + math.prod(result_shape)
    if "fused with" not in plan.explain():
        return plan.path, False
    path = _core.find_path(subscripts, shapes, optimize) if isinstance(optimize, str) else plan.path
    extents = extents_by_label(subscripts[0], shapes)
    made = [math.prod(extents[x] for x in labels) for *_, labels in pairwise(*subscripts, path)]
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
