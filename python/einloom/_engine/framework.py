"""What einloom needs from an array library."""

import abc
import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from einloom import _core
from einloom._parse.dtypes import dtype_name, promote

# NumPy takes microseconds to name a type.
_cached_name = functools.lru_cache(maxsize=None, typed=True)(dtype_name)


class Framework(abc.ABC):
    name: str
    namespace: Any
    array_type: type
    takes_numpy_arrays = False  # as operands beside its own
    # An array that adopt() makes of a number promotes as the number would.
    keeps_types_of_numbers = False
    widens_lone_sums = False  # of integers, over a mode that only one operand has
    is_immutable = False
    sums_ellipses = False  # that the output leaves out
    # This, allocators and stream getters run in every call, so they avoid Python frames.
    address: Callable[[Any], int]

    @abc.abstractmethod
    def export_plain(self, arrays: tuple[Any, ...]) -> tuple[Any, ...] | None:
        """Exports them if all are this library's, and mean no more than their memory holds."""

    @abc.abstractmethod
    def make_plain(self, array: Any) -> Any:
        """The array, or a copy if DLPack cannot describe it."""

    @abc.abstractmethod
    def allocator(self, shape: tuple[int, ...], dtype: str, like: Any) -> Callable[[], Any]:
        """Makes row-major arrays on the device of `like`."""

    @abc.abstractmethod
    def to_numpy(self, array: Any) -> np.ndarray: ...

    @abc.abstractmethod
    def from_numpy(self, array: np.ndarray, like: Any) -> Any: ...

    def stream_getter(self, device: int) -> Callable[[], int]:
        """Gives the caller's current stream."""
        return int

    def is_out_of_memory(self, error: RuntimeError) -> bool:
        return False

    @contextlib.contextmanager
    def memory_errors(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if self.is_out_of_memory(error):
                raise MemoryError(str(error)) from None
            raise

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return self.allocator(shape, dtype, like)()

    def export(self, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
        """As `Views` takes them."""
        return arrays

    def views(self, arrays: tuple[Any, ...]) -> _core.Views:
        return _core.Views(self.export(arrays))

    def is_copy(self, made: Any, given: Any) -> bool:
        """Whether what make_plain() or cast() made has memory of its own."""
        return made is not given and (
            made.dtype != given.dtype or getattr(made, "base", None) is None
        )

    def dtype_of(self, array: Any) -> str:
        return _cached_name(array.dtype)

    def promote(self, operands: Sequence[Any], *dtypes: str) -> str:
        """The type that this library gives a product of its arrays, lists, numbers and `dtypes`."""
        own = (
            self.dtype_of(x) if isinstance(x, self.array_type) else dtype_name(np.asarray(x).dtype)
            for x in operands
        )
        return promote([*own, *dtypes])

    def placement(self, like: Any) -> Hashable:
        """With the device and the layouts, it decides whether a call can reuse another's plan."""
        return self

    def available_type(self, dtype: str) -> str:
        return dtype

    def cast(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def memory_of(self, out: Any) -> Any:
        """A plain array in place of one that differs only in its class."""
        return out

    def claim_output(self, out: Any) -> None:
        """Raises unless it may be written."""
        return

    def deliver(self, values: Any, out: Any) -> Any:
        """What the caller gets of values that this library has made."""
        if out is None:
            return values
        if self.is_misaligned(out):
            whole = self.cast(values, self.dtype_of(out))
            out.real[...], out.imag[...] = whole.real, whole.imag
        else:
            out[...] = values
        return out

    def is_misaligned(self, array: Any) -> bool:
        """Whether it is complex and aligned only like its parts, which the library's own kernels
        cannot take."""
        return False

    def finisher(self, shape: tuple[int, ...], device: int) -> Callable[[Any], Any] | None:
        """Makes what the caller gets of a new array, once the work on it is queued."""
        return None

    def adopt(self, operands: Sequence[Any], like: Any) -> tuple[Any, ...]:
        """With lists, numbers and NumPy's scalars as arrays of this library."""
        return tuple(
            x if isinstance(x, self.array_type) else self._converted(x, like) for x in operands
        )

    def _converted(self, operand: Any, like: Any) -> Any:
        array = np.asarray(operand)
        dtype_name(array.dtype)
        return self.from_numpy(array, like)
