"""Block-sparse tensors, which `einloom.einsum` and `einloom.linalg.decompose` take."""

import numbers
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from einloom._engine.blocks import BlockCall, Blocks, Form, Within
from einloom._engine.compilers import outside_graphs
from einloom._engine.patterns import Pattern, Sections, make_pattern, nonzero_pattern, union
from einloom._libraries.adoption import adopt
from einloom._libraries.library import Library
from einloom._parse.dtypes import block_type, is_complex

__all__ = ["BlockTensor"]


class BlockTensor:
    """Each mode is cut into sections, and a block is one section of each mode.

    Blocks that are absent are zero. The others lie one after another in `data`, each row-major.
    """

    __slots__ = ("_data", "_pattern")
    # NumPy then leaves `number * tensor` to this class.
    __array_ufunc__ = None
    __iter__ = None

    _data: Any
    _pattern: Pattern

    @outside_graphs
    def __init__(self, sections: Any, blocks: Mapping[Any, Any]) -> None:
        """Copies the `blocks`, a dict from coordinates to arrays of one library."""
        if not isinstance(blocks, Mapping):
            raise TypeError(
                f"blocks is a dict from coordinates to arrays, not {type(blocks).__name__}"
            )
        self._pattern = pattern = make_pattern(sections, blocks)
        library, arrays = adopt(list(blocks.values()) or [np.empty(0)])
        for coordinate, array in zip(pattern.coordinates, arrays, strict=False):
            if tuple(array.shape) != pattern.shape_of(coordinate):
                raise ValueError(
                    f"block {coordinate} has shape {tuple(array.shape)}, "
                    f"but its sections give {pattern.shape_of(coordinate)}"
                )
        flat = library.framework.namespace.concatenate([array.reshape(-1) for array in arrays])
        self._data = _adopted(flat)[1]

    @classmethod
    @outside_graphs
    def from_flat(cls, sections: Any, coordinates: Any, data: Any) -> "BlockTensor":
        """Makes no copy of `data`, which has the row-major blocks in the coordinates' order."""
        return _checked(make_pattern(sections, coordinates), data)

    @classmethod
    @outside_graphs
    def from_dense(cls, array: Any, sections: Any) -> "BlockTensor":
        """Leaves out the blocks that are all zero."""
        library, dense = _adopted(array)
        pattern = nonzero_pattern(sections, library.framework.to_numpy(dense != 0))
        return of_blocks(_copied(dense, Within(pattern), pattern))

    def with_data(self, data: Any) -> "BlockTensor":
        """The same blocks with other values. It makes no copy, and takes no time for the blocks."""
        return _checked(self._pattern, data)

    @property
    def sections(self) -> Sections:
        return self._pattern.sections

    @property
    def coordinates(self) -> tuple[tuple[int, ...], ...]:
        return self._pattern.coordinates

    @property
    def data(self) -> Any:
        return self._data

    @property
    def shape(self) -> tuple[int, ...]:
        return self._pattern.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self._data.dtype

    @outside_graphs
    def __getitem__(self, coordinate: Any) -> Any:
        """A view of a block. An absent one gives zeros that are no part of the tensor."""
        sections = self._checked_coordinate(coordinate)
        shape, block = self._pattern.shape_of(sections), self._pattern.core.find(sections)
        if block is None:
            framework = _adopted(self._data)[0].framework
            zeros = framework.from_numpy(np.zeros(shape), self._data)
            return framework.cast(zeros, framework.dtype_of(self._data))
        start, end = self._pattern.offsets[block : block + 2].tolist()
        return self._data[start:end].reshape(shape)

    def __contains__(self, coordinate: Any) -> bool:
        return self._pattern.core.find(self._checked_coordinate(coordinate)) is not None

    def _checked_coordinate(self, given: Any) -> tuple[int, ...]:
        coordinate = tuple(map(operator.index, given if np.ndim(given) else (given,)))
        if len(coordinate) != self.ndim:
            raise IndexError(
                f"block {coordinate} names {len(coordinate)} sections of {self.ndim} modes"
            )
        for mode, (section, extents) in enumerate(zip(coordinate, self.sections, strict=True)):
            if not 0 <= section < len(extents):
                raise IndexError(
                    f"mode {mode} has {len(extents)} sections, and no number {section}"
                )
        return coordinate

    def to_dense(self) -> Any:
        return _copied(self._data, self._pattern, Within(self._pattern)).data

    def conj(self) -> "BlockTensor":
        return self._like(self._data.conj())

    @outside_graphs
    def scale_blocks(self, factors: Any) -> "BlockTensor":
        """Multiplies each block by a number. The factors are in the order of `coordinates`."""
        library, (given,) = adopt((factors,))
        if getattr(given, "requires_grad", False):
            raise TypeError("the factors of scale_blocks get no gradient, so detach them")
        table = library.framework.to_numpy(given)
        if table.shape != (count := self._pattern.core.block_count,):
            raise ValueError(f"there are {count} blocks, but the factors have shape {table.shape}")
        framework, data = _adopted(self._data)[0].framework, self._data
        if table.dtype.kind == "c" and not is_complex(dtype := framework.dtype_of(data)):
            data = framework.cast(data, "complex64" if dtype == "float32" else "complex128")
        packed = table.astype(np.complex128).tobytes()
        return of_blocks(_copied(data, self._pattern, self._pattern, packed))

    def __add__(self, other: Any) -> "BlockTensor":
        is_like = isinstance(other, BlockTensor)
        return self._combined(other, operator.add) if is_like else NotImplemented

    def __sub__(self, other: Any) -> "BlockTensor":
        is_like = isinstance(other, BlockTensor)
        return self._combined(other, operator.sub) if is_like else NotImplemented

    def __neg__(self) -> "BlockTensor":
        return self._like(-self._data)

    def __mul__(self, factor: Any) -> "BlockTensor":
        return self._like(self._data * factor) if _is_number(factor) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> "BlockTensor":
        return self._like(self._data / divisor) if _is_number(divisor) else NotImplemented

    def __float__(self) -> float:
        return float(self._only_value())

    def __complex__(self) -> complex:
        return complex(self._only_value())

    def __array__(self, *arguments: Any, **keywords: Any) -> np.ndarray:
        raise TypeError("a BlockTensor is no dense array; call to_dense() for one")

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockTensor.from_flat, (self.sections, self._pattern.table, self._data)

    def __repr__(self) -> str:
        count = self._pattern.core.block_count
        return f"<BlockTensor of shape {self.shape} with {count} blocks of {self.dtype}>"

    def _only_value(self) -> Any:
        if self.shape:
            raise TypeError(f"a tensor of shape {self.shape} is no number")
        return self._data.sum().item()

    def _like(self, data: Any) -> "BlockTensor":
        return of_blocks(Blocks(self._pattern, data))

    @outside_graphs
    def _combined(self, other: "BlockTensor", combine: Callable[[Any, Any], Any]) -> "BlockTensor":
        adopt((self._data, other._data))  # for its errors
        same = self._pattern is other._pattern
        pattern = self._pattern if same else union(self._pattern, other._pattern)
        terms = (
            x._data if x._pattern is pattern else _copied(x._data, x._pattern, pattern).data
            for x in (self, other)
        )
        return of_blocks(Blocks(pattern, combine(*terms)))


def of_blocks(blocks: Blocks) -> BlockTensor:
    tensor = BlockTensor.__new__(BlockTensor)
    tensor._pattern, tensor._data = blocks
    return tensor


@outside_graphs
def _checked(pattern: Pattern, data: Any) -> BlockTensor:
    flat = _adopted(data)[1]
    if tuple(flat.shape) != (count := pattern.core.element_count,):
        raise ValueError(
            f"the blocks have {count} elements, but data has shape {tuple(flat.shape)}"
        )
    return of_blocks(Blocks(pattern, flat))


def _adopted(given: Any) -> tuple[Library, Any]:
    library, (array,) = adopt((given,))
    dtype = library.framework.dtype_of(array)
    wanted = library.framework.available_type(block_type(dtype))
    return library, array if wanted == dtype else library.framework.cast(array, wanted)


@outside_graphs
def _copied(array: Any, source: Pattern | Within, target: Form, factors: bytes = b"") -> Blocks:
    call = BlockCall("...->...", (source,), target, factors=factors)
    library, adopted = _adopted(array)
    return library.contract_blocks(call, (adopted,))


def _is_number(value: Any) -> bool:
    is_array = getattr(value, "shape", None) == () and not isinstance(value, BlockTensor)
    return is_array or isinstance(value, numbers.Number)
