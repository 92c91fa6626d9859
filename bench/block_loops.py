"""Block-sparse contraction and SVD as loops over PyTorch's dense functions, to compare with."""

import math
from collections import defaultdict
from typing import Any

import torch

from einloom.blocks import BlockTensor

Coordinate = tuple[int, ...]


def blocks_of(tensor: BlockTensor) -> dict[Coordinate, Any]:
    shapes = [
        [own[i] for own, i in zip(tensor.sections, x, strict=True)] for x in tensor.coordinates
    ]
    pieces = tensor.data.split([math.prod(shape) for shape in shapes])
    return {
        x: piece.view(shape)
        for x, piece, shape in zip(tensor.coordinates, pieces, shapes, strict=True)
    }


def einsum(subscripts: str, *operands: BlockTensor, out: BlockTensor | None = None) -> BlockTensor:
    """From left to right. Each label is in two tensors, counting the result."""
    inputs, output = subscripts.split("->")
    terms = inputs.split(",")
    labels, blocks = terms[0], blocks_of(operands[0])
    for term, operand in zip(terms[1:], operands[1:], strict=True):
        axes = [[side.index(x) for x in labels if x in term] for side in (labels, term)]
        partners = defaultdict(list)
        for coordinate, block in blocks_of(operand).items():
            free = tuple(x for i, x in enumerate(coordinate) if i not in axes[1])
            partners[tuple(coordinate[i] for i in axes[1])].append((free, block))
        sums: dict[Coordinate, Any] = {}
        for coordinate, block in blocks.items():
            own = tuple(x for i, x in enumerate(coordinate) if i not in axes[0])
            for free, other in partners[tuple(coordinate[i] for i in axes[0])]:
                product = torch.tensordot(block, other, axes)
                sums[own + free] = sums[own + free].add_(product) if own + free in sums else product
        labels, blocks = "".join(x for x in labels + term if (x in labels) != (x in term)), sums
    order = [labels.index(label) for label in output]
    found = {tuple(x[i] for i in order): block.permute(order) for x, block in blocks.items()}
    if out is not None:
        return BlockTensor(
            out.sections, {x: found.get(x, zeros) for x, zeros in blocks_of(out).items()}
        )
    sections = {
        x: own
        for term, operand in zip(terms, operands, strict=True)
        for x, own in zip(term, operand.sections, strict=True)
    }
    return BlockTensor([sections[label] for label in output], found)


def sectors_of(tensor: BlockTensor) -> list[tuple[list[Coordinate], list[Coordinate], Any]]:
    """Of two sites that have all blocks which their charges allow: rows, columns and a matrix."""
    blocks = blocks_of(tensor)
    columns_of = defaultdict(list)
    for coordinate in sorted(blocks):
        columns_of[coordinate[:2]].append(coordinate[2:])
    rows_of = defaultdict(list)
    for row, columns in columns_of.items():
        rows_of[tuple(columns)].append(row)
    return [
        (
            rows,
            list(columns),
            torch.cat([torch.cat([blocks[r + c][:, 0, 0] for c in columns], 1) for r in rows]),
        )
        for columns, rows in rows_of.items()
    ]


def decompose(_: str, tensor: BlockTensor, *, max_rank: int, absorb: str, **no_cutoff: Any) -> Any:
    """As "astd->asx,xtd", where each section of a site has one state."""
    sectors = sectors_of(tensor)
    factors = [torch.linalg.svd(matrix, full_matrices=False) for *_, matrix in sectors]
    values = torch.cat([s for _, s, _ in factors])
    least = values.topk(min(max_rank, len(values))).values[-1]
    ranks = torch.stack([(s >= least).sum() for _, s, _ in factors]).tolist()
    bond: list[int] = []
    left, right = {}, {}
    for (rows, columns, _matrix), (u, s, vh), rank in zip(sectors, factors, ranks, strict=True):
        if rank:
            u, s, vh = u[:, :rank], s[:rank], vh[:rank]
            u, vh = (u * s, vh) if absorb == "left" else (u, s[:, None] * vh)
            for row, piece in zip(
                rows, u.split([tensor.sections[0][a] for a, _ in rows]), strict=True
            ):
                left[(*row, len(bond))] = piece[:, None]
            for column, piece in zip(
                columns, vh.split([tensor.sections[3][d] for _, d in columns], 1), strict=True
            ):
                right[(len(bond), *column)] = piece[:, None]
            bond.append(rank)
    return (
        BlockTensor([*tensor.sections[:2], bond], left),
        None,
        BlockTensor([bond, *tensor.sections[2:]], right),
        None,
    )
