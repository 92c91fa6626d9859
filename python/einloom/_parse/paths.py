"""Orders of contraction, as opt_einsum writes them."""

from collections.abc import Iterator, Sequence
from typing import Any

from einloom._parse.subscripts import Labels


def pairwise(
    inputs: Sequence[Sequence[int]], output: Sequence[int], path: Sequence[Sequence[int]]
) -> Iterator[tuple[Sequence[int], tuple[Labels, ...], Labels]]:
    """For each entry of the path: its positions, their labels, and the labels of its result."""
    terms = [tuple(term) for term in inputs]
    holders = dict.fromkeys(output, 1)
    for term in terms:
        for label in set(term):
            holders[label] = holders.get(label, 0) + 1
    for positions in path:
        taken = tuple(take(terms, positions))
        for term in taken:
            for label in set(term):
                holders[label] -= 1
        used = dict.fromkeys(label for term in taken for label in term)
        result = tuple(label for label in used if holders[label]) if terms else tuple(output)
        for label in result:
            holders[label] += 1
        terms.append(result)
        yield positions, taken, result


def extents_by_label(
    inputs: Sequence[Sequence[int]], shapes: Sequence[Sequence[int]]
) -> dict[int, int]:
    """An extent of 1 is broadcast, so it yields to any other."""
    extents: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        for label, extent in zip(labels, shape, strict=True):
            if extents.get(label, 1) == 1:
                extents[label] = extent
    return extents


def with_batch_first(
    labelled: tuple[tuple[Labels, ...], Labels], modes: Sequence[int | None]
) -> tuple[tuple[Labels, ...], Labels]:
    """With a new label at these modes of the operands, and ahead of the result's."""
    inputs, output = labelled
    batch = max((label for term in inputs for label in term), default=0) + 1
    terms = tuple(
        term if mode is None else (*term[:mode], batch, *term[mode:])
        for term, mode in zip(inputs, modes, strict=True)
    )
    return terms, (batch, *output)


def take(items: list[Any], positions: Sequence[int]) -> list[Any]:
    """Removes the items at these ascending positions, and returns them."""
    return [items.pop(position) for position in reversed(positions)][::-1]


def path_towards(position: int, count: int, path: Sequence[Sequence[int]]) -> tuple[Labels, ...]:
    """The same tree with that operand as its root, for the result and then the other operands."""
    names = list(range(count))
    steps = []
    for name, positions in enumerate(path, count):
        steps.append((take(names, sorted(positions)), name))
        names.append(name)
    beside, above, reached = [], [], position
    for taken, name in steps:
        if reached in taken:
            # The result's side of this step takes the step's name.
            above.append(([name, *(other for other in taken if other != reached)], reached))
            reached = name
        else:
            beside.append((taken, name))
    names = [reached, *(name for name in range(count) if name != position)]
    turned = []
    for taken, name in [*beside, *reversed(above)]:
        turned.append(tuple(sorted(map(names.index, taken))))
        take(names, turned[-1])
        names.append(name)
    return tuple(turned)
