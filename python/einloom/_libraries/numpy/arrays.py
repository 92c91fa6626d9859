import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from einloom import _core
from einloom._engine.framework import Framework
from einloom._parse.dtypes import KERNEL_TYPES

_REAL = frozenset(np.dtype(name) for name in ("float16", "float32", "float64"))
_COMPLEX = frozenset(np.dtype(name) for name in ("complex64", "complex128"))
_as_scalar = operator.itemgetter(())


def _is_plain(array: Any) -> bool:
    if type(array) is not np.ndarray:
        return False
    if array.dtype in _REAL:
        return bool(array.flags.aligned)
    # NumPy aligns a complex number only like its parts.
    return array.dtype in _COMPLEX and not any(
        offset % array.itemsize for offset in (array.ctypes.data, *array.strides)
    )


class NumPy(Framework):
    name = "NumPy"
    namespace = np
    array_type = np.ndarray
    address = staticmethod(_core.address)

    def export_plain(self, arrays: tuple[Any, ...]) -> tuple[Any, ...] | None:
        return arrays if all(map(_is_plain, arrays)) else None

    def make_plain(self, array: Any) -> Any:
        base = array if type(array) is np.ndarray else np.asarray(array)
        return (
            base
            if _is_plain(base) or base.dtype.name not in KERNEL_TYPES
            else base.astype(base.dtype.name)
        )

    def allocator(self, shape: tuple[int, ...], dtype: str, like: Any) -> Callable[[], Any]:
        return functools.partial(np.empty, shape, np.dtype(dtype))

    def to_numpy(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def from_numpy(self, array: np.ndarray, like: Any) -> Any:
        return array

    def dtype_of(self, array: Any) -> str:
        return self.available_type(super().dtype_of(array))

    def available_type(self, dtype: str) -> str:
        if dtype == "bfloat16":
            raise TypeError("bfloat16 needs PyTorch or JAX arrays")
        return dtype

    def cast(self, array: Any, dtype: str) -> Any:
        return np.asarray(array).astype(dtype)

    def claim_output(self, out: Any) -> None:
        if not out.flags.writeable:
            raise ValueError("out is read-only")

    def deliver(self, values: Any, out: Any) -> Any:
        return (
            _as_scalar(values) if out is None and not values.ndim else super().deliver(values, out)
        )

    def finisher(self, shape: tuple[int, ...], device: int) -> Callable[[Any], Any] | None:
        return None if shape else _as_scalar


FRAMEWORK = NumPy()
