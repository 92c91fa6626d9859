"""Block-sparse factorizations under PyTorch's reverse mode."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch

from einloom import _core
from einloom._engine import blocks
from einloom._engine.blocks import BlockFactors, Blocks
from einloom._engine.factorize import Request, Truncation
from einloom._engine.patterns import Pattern
from einloom._libraries.torch.arrays import FRAMEWORK, is_differentiated
from einloom._libraries.torch.blocks import refuse_tracing


def decompose(tensor: Blocks, request: Request, truncation: Truncation | None) -> BlockFactors:
    """With gradients, the sectors are found and truncated first, and then factorized one by one."""
    refuse_tracing((tensor.data,))
    found = blocks.decompose(
        FRAMEWORK, tensor._replace(data=tensor.data.detach()), request, truncation
    )
    if not is_differentiated((tensor.data,)) or not found.left.data.numel():
        return found
    from einloom._libraries.torch import linalg

    labels, left_labels, right_labels = _core.labels_of_factors(
        str(request.subscripts), len(tensor.pattern.sections)
    )
    (bond,) = set(left_labels) - set(labels)
    left, right = (
        _Factor(found.left.pattern, left_labels, bond),
        _Factor(found.right.pattern, right_labels, bond),
    )
    sizes = np.diff(tensor.pattern.offsets).tolist()
    order = [labels.index(label) for label in left.labels + right.labels]
    pieces = {
        tuple(coordinate[mode] for mode in order): piece.view(
            tensor.pattern.shape_of(coordinate)
        ).permute(order)
        for coordinate, piece in zip(
            tensor.pattern.coordinates, tensor.data.contiguous().split(sizes), strict=True
        )
    }

    def piece_at(row: _Line, column: _Line) -> Any:
        shape = (math.prod(row.shape), math.prod(column.shape))
        piece = pieces.get(row.coordinate + column.coordinate)
        return tensor.data.new_zeros(shape) if piece is None else piece.reshape(shape)

    values = []
    for section, rank in enumerate(left.ranks):
        rows, columns = left.lines[section], right.lines[section]
        matrix = torch.cat(
            [torch.cat([piece_at(row, column) for column in columns], 1) for row in rows]
        )
        own = truncation and Truncation(rank, 0.0, 0.0, 0.0, truncation.absorb)
        u, s, vh, _ = linalg.decompose(matrix, request._replace(subscripts="mn->mx,xn"), own)
        left.take(rows, u)
        right.take(columns, vh.T)
        values.append(s)
    kept = found.values and Blocks(found.values.pattern, torch.cat(values))
    return BlockFactors(left.joined(), kept, right.joined(), found.discarded_weight)


class _Line(NamedTuple):
    """A block of a factor, without its bond."""

    block: int
    coordinate: tuple[int, ...]
    shape: tuple[int, ...]


class _Factor:
    """Collects the blocks of one factor, sector by sector."""

    def __init__(self, pattern: Pattern, labels: list[int], bond: int) -> None:
        self._pattern, self._mode = pattern, labels.index(bond)
        self._pieces: list[Any] = [None] * len(pattern.coordinates)
        self.labels = [label for label in labels if label != bond]
        self.ranks = pattern.sections[self._mode]
        self.lines: list[list[_Line]] = [[] for _ in self.ranks]
        for block, coordinate in enumerate(pattern.coordinates):
            line = _Line(
                block, *map(self._without_bond, (coordinate, pattern.shape_of(coordinate)))
            )
            self.lines[coordinate[self._mode]].append(line)

    def _without_bond(self, by_mode: tuple[int, ...]) -> tuple[int, ...]:
        return by_mode[: self._mode] + by_mode[self._mode + 1 :]

    def take(self, lines: list[_Line], matrix: Any) -> None:
        for line, piece in zip(
            lines, matrix.split([math.prod(x.shape) for x in lines]), strict=True
        ):
            self._pieces[line.block] = (
                piece.reshape(*line.shape, -1).movedim(-1, self._mode).reshape(-1)
            )

    def joined(self) -> Blocks:
        return Blocks(self._pattern, torch.cat(self._pieces))
