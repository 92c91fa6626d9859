"""NumPy contracts what has no kernels, along einloom's path: long doubles and objects."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from einloom import _core
from einloom._engine.call import Run
from einloom._parse.dtypes import item_size
from einloom._parse.options import Options
from einloom._parse.paths import pairwise, take
from einloom._parse.subscripts import Subscripts

# A program may put einloom's function in its place later.
numpy_einsum: Any = np.einsum

# NumPy does not look for Ctrl-C within a step, and takes a few tenths of a second for these.
_MOST_FLOPS_PER_SLICE = 2**28


def einsum(
    subscripts: Subscripts, arrays: list[np.ndarray], dtype: str, options: Options, run: Run
) -> np.ndarray:
    if run.checkpoint or options.strips_exponent:
        raise TypeError(f"checkpoint and strip_exponent take no result of {dtype}")
    shapes = [array.shape for array in arrays]
    inputs, output, shape = _core.analyze(subscripts, shapes)
    if any(array.size == 0 for array in arrays):
        # NumPy writes past its buffers for some of these.
        return np.zeros(shape, dtype)
    if dtype == "object" and options.optimize == "auto":
        # Their products need not commute.
        options = options._replace(optimize="left_to_right")
    model = _plan(subscripts, shapes, shape, dtype, options)
    wanted = int(min(model.flops / _MOST_FLOPS_PER_SLICE, 2**31))
    if wanted > model.slice_count:
        model = _plan(subscripts, shapes, shape, dtype, options._replace(min_slices=wanted))
    extents = {
        label: extent
        for labels, array in zip(inputs, arrays, strict=True)
        for label, extent in zip(labels, array.shape, strict=True)
        if extent != 1
    }
    chunks = dict(model.sliced_modes)
    if run.on_slicing is not None:
        run.on_slicing(model.sliced_modes)
    steps = list(_in_operand_order(pairwise(inputs, output, model.path), len(arrays)))
    result = np.zeros(shape, dtype)
    count = model.slice_count
    mine = range(count * run.share // run.shares, count * (run.share + 1) // run.shares)
    corners = itertools.product(*(range(0, extents[label], chunks[label]) for label in chunks))
    for done, corner in enumerate(itertools.islice(corners, mine.start, mine.stop), 1):
        window = {
            label: slice(start, start + chunks[label])
            for label, start in zip(chunks, corner, strict=True)
        }
        parts = [_part(*pair, window) for pair in zip(arrays, inputs, strict=True)]
        for positions, terms, labels, direction in steps:
            into = result if count == 1 and len(parts) == len(positions) else None
            taken = take(parts, positions)[::direction]
            parts.append(_contract(taken, terms[::direction], labels, dtype, into))
        if count > 1:
            target = _part(result, output, window)
            np.add(target, parts.pop(), out=target)
            if run.progress is not None:
                run.progress(done, len(mine))
    return result


def _plan(
    subscripts: Subscripts,
    shapes: list[tuple[int, ...]],
    shape: Sequence[int],
    dtype: str,
    options: Options,
) -> _core.Network:
    # These types make the plan count the bytes that we need. As its result is converted,
    # they include a slice of the result.
    scale = max(item_size(dtype) // 8, 1)
    limit = options.memory_limit
    return _core.plan_network(
        subscripts,
        [("float64", extents, None) for extents in shapes],
        ("complex128", shape, None),
        _core.CPU,
        options._replace(
            memory_limit=None if limit is None or len(shapes) <= 2 else limit // scale,
            conjugate=(),
            fuses=False,
        ),
    )


def _in_operand_order(steps: Iterable[tuple[Any, Any, Any]], count: int) -> Iterator[Any]:
    """Adds to each step 1, or -1 if its second factor holds the earlier operand."""
    firsts = list(range(count))
    for positions, terms, labels in steps:
        taken = take(firsts, positions)
        firsts.append(min(taken))
        yield positions, terms, labels, 1 if taken[0] == firsts[-1] else -1


def _part(array: np.ndarray, labels: Sequence[int], window: dict[int, slice]) -> np.ndarray:
    whole = slice(None)
    index: list[Any] = [
        whole if extent == 1 else window.get(label, whole)
        for label, extent in zip(labels, array.shape, strict=True)
    ]
    return np.asarray(array[(*index, ...)])


def _contract(
    arrays: list[np.ndarray],
    terms: Sequence[Sequence[int]],
    result: Sequence[int],
    dtype: str,
    out: np.ndarray | None,
) -> np.ndarray:
    # NumPy has 52 labels, which is enough for one step.
    number = {label: i for i, label in enumerate(dict.fromkeys(itertools.chain(*terms)))}
    arguments: list[object] = []
    for array, term in zip(arrays, terms, strict=True):
        arguments += [array, [number[label] for label in term]]
    arguments.append([number[label] for label in result])
    if out is None:
        # Without it, NumPy would return a lone object, which may itself be a sequence.
        extents: dict[int, int] = {}
        for array, term in zip(arrays, terms, strict=True):
            for label, extent in zip(term, array.shape, strict=True):
                extents[label] = max(extents.get(label, 1), extent)
        out = np.empty([extents[label] for label in result], dtype)
    numpy_einsum(*arguments, dtype=dtype, casting="unsafe", out=out)
    return out
