"""The blocks that a block-sparse tensor has."""

import functools
import operator
import weakref
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from einloom import _core
from einloom._engine.compilers import outside_graphs

Sections: TypeAlias = tuple[tuple[int, ...], ...]


class Pattern:
    """Equal patterns are one object, so finding a plan takes no time for the blocks."""

    def __init__(self, core: _core.Pattern) -> None:
        self.core = core

    @functools.cached_property
    @outside_graphs
    def sections(self) -> Sections:
        return tuple(map(tuple, self.core.sections))

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(sum, self.sections))

    @functools.cached_property
    def table(self) -> np.ndarray:
        """A row for each block's coordinate."""
        flat = np.frombuffer(self.core.coordinates(), np.int32)
        return flat.reshape(self.core.block_count, len(self.sections))

    @functools.cached_property
    @outside_graphs
    def coordinates(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(tuple, self.table.tolist()))

    @functools.cached_property
    def offsets(self) -> np.ndarray:
        return np.frombuffer(self.core.offsets(), np.int64)

    def shape_of(self, coordinate: Iterable[int]) -> tuple[int, ...]:
        return tuple(own[i] for own, i in zip(self.sections, coordinate, strict=True))


_KNOWN: weakref.WeakValueDictionary[_core.Pattern, Pattern] = weakref.WeakValueDictionary()


def interned(core: _core.Pattern) -> Pattern:
    return _KNOWN.setdefault(core, Pattern(core))


def checked_sections(sections: Any) -> Sections:
    try:
        return tuple(tuple(map(operator.index, extents)) for extents in sections)
    except TypeError:
        raise TypeError(
            "sections has a list of whole extents for each mode, as in [[2, 3], [4, 1]]"
        ) from None


def make_pattern(sections: Any, coordinates: Any) -> Pattern:
    extents = checked_sections(sections)
    rank = len(extents)
    if not isinstance(coordinates, np.ndarray) or coordinates.shape[1:] != (rank,):
        coordinates = [tuple(x) if isinstance(x, Iterable) else (x,) for x in coordinates]
        for coordinate in coordinates:
            if len(coordinate) != rank:
                raise ValueError(
                    f"block {coordinate} names {len(coordinate)} sections, "
                    f"but the tensor has {rank} modes"
                )
    table = np.asarray(coordinates)
    if table.size and table.dtype.kind not in "iu":
        raise TypeError(f"coordinates are integers, not {table.dtype}")
    narrow = table.astype(np.int32)
    for block, mode in np.argwhere(narrow != table)[:1] if table.size else ():
        raise ValueError(
            f"block {tuple(table[block].tolist())} names section {table[block, mode]} "
            f"of mode {mode}, which has {len(extents[mode])} sections"
        )
    return interned(_core.Pattern(extents, len(table), narrow.tobytes()))


@functools.lru_cache(maxsize=64)
def union(first: Pattern, second: Pattern) -> Pattern:
    """It is one of the two if that has all blocks."""
    if first.sections != second.sections:
        if len(first.sections) != len(second.sections):
            raise ValueError(
                f"operand 1 has {len(first.sections)} modes, "
                f"but operand 2 has {len(second.sections)}"
            )
        mode = next(i for i, own in enumerate(first.sections) if own != second.sections[i])
        raise ValueError(
            f"mode {mode} has the sections {first.sections[mode]} in operand 1, "
            f"but {second.sections[mode]} in operand 2"
        )
    both = np.concatenate([first.table, second.table])
    table = np.unique(both, axis=0) if first.sections else both[:1]
    for pattern in (first, second):
        if len(pattern.table) == len(table):
            return pattern
    return make_pattern(first.sections, table)


def nonzero_pattern(sections: Any, is_nonzero: np.ndarray) -> Pattern:
    """The blocks of a dense array that have a true entry."""
    extents = checked_sections(sections)
    shape = make_pattern(extents, ()).shape
    if is_nonzero.shape != shape:
        raise ValueError(
            f"the sections add up to {shape}, but the array has shape {is_nonzero.shape}"
        )
    if not is_nonzero.size:
        return make_pattern(extents, ())
    filled = [np.flatnonzero(own) for own in extents]
    for mode, own in enumerate(extents):
        starts = np.cumsum((0, *own))[filled[mode]]
        is_nonzero = np.logical_or.reduceat(is_nonzero, starts, axis=mode)
    table = np.argwhere(is_nonzero)
    for mode, numbers in enumerate(filled):
        table[:, mode] = numbers[table[:, mode]]
    return make_pattern(extents, table)
