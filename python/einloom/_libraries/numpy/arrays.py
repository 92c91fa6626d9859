import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from einloom import _core
from einloom._engine.framework import Framework
from einloom._parse.dtypes import KERNEL_TYPES

_as_scalar = operator.itemgetter(())


class NumPy(Framework):
    name = "NumPy"
    namespace = np
    array_type = np.ndarray
    keeps_types_of_numbers = True
    address = staticmethod(_core.address)
    export_plain = staticmethod(_core.if_plain_numpy)

    def make_plain(self, array: Any) -> Any:
        base = array if type(array) is np.ndarray else np.asarray(array)
        return (
            base
            if self.export_plain((base,)) or base.dtype.name not in KERNEL_TYPES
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

    def memory_of(self, out: Any) -> Any:
        return np.asarray(out) if type(out) is np.memmap else out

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
