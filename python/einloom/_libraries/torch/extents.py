"""Extents that may be symbolic, or may depend on data."""

from collections.abc import Sequence
from typing import Any

import torch

from einloom import _core
from einloom._engine.backward import Labelled, Shapes
from einloom._parse.paths import extents_by_label
from einloom._parse.subscripts import Subscripts

# For the choice of an order, in place of an extent that only the data will tell.
_TYPICAL_EXTENT = 64


def _example(extent: Any) -> int | None:
    """Reads it without tying the compiled code to its value."""
    return extent.node.hint if isinstance(extent, torch.SymInt) else int(extent)


def is_one(extent: Any) -> bool:
    """As in PyTorch, an extent that depends on data is never broadcast."""
    return _example(extent) is not None and bool(extent == 1)


def with_example_shapes(
    subscripts: Subscripts, operands: Sequence[torch.Tensor]
) -> tuple[Labelled, Shapes]:
    """Raises if the extents do not fit."""
    shapes: list[Any] = [list(map(_example, operand.shape)) for operand in operands]
    if any(None in shape for shape in shapes):
        known = [[1 if extent is None else extent for extent in shape] for shape in shapes]
        inputs = _core.analyze(subscripts, [[1] * len(shape) for shape in shapes])[0]
        extents = extents_by_label(inputs, known)
        guesses = {x: _TYPICAL_EXTENT if extent == 1 else extent for x, extent in extents.items()}
        shapes = [
            [guesses[x] if extent is None else extent for x, extent in zip(*pair, strict=True)]
            for pair in zip(inputs, shapes, strict=True)
        ]
    inputs, output, _ = _core.analyze(subscripts, shapes)
    return (tuple(map(tuple, inputs)), tuple(output)), tuple(map(tuple, shapes))


def result_shape(subscripts: Subscripts, operands: Sequence[torch.Tensor]) -> list[Any]:
    """Also tells the tracer which extents are equal."""
    (inputs, output), _ = with_example_shapes(subscripts, operands)
    extents: dict[int, Any] = {}
    for labels, operand in zip(inputs, operands, strict=True):
        for label, extent in zip(labels, operand.shape, strict=True):
            if not is_one(extent):
                torch._check(extents.setdefault(label, extent) == extent)
    return [extents.get(label, 1) for label in output]
