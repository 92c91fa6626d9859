import math
import operator
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

from einloom._engine.framework import Framework

_current_device = cupy.cuda.runtime.getDevice
_current_stream = cupy.cuda.get_current_stream


class CuPy(Framework):
    name = "CuPy"
    namespace = cupy
    array_type = cupy.ndarray
    address = operator.attrgetter("data.ptr")

    def export_plain(self, arrays: tuple[Any, ...]) -> tuple[Any, ...] | None:
        exported = []
        for array in arrays:
            # Only a view of another type can have strides that are no whole elements.
            if type(array) is not cupy.ndarray or (
                array.base is not None and math.gcd(*array.strides) % array.itemsize
            ):
                return None
            # The work goes on CuPy's own stream, so it has nothing to order.
            exported.append(array.__dlpack__(stream=-1))
        return tuple(exported)

    def export(self, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
        return self.export_plain(arrays) or ()

    def make_plain(self, array: Any) -> Any:
        base = array if type(array) is cupy.ndarray else array.view(type=cupy.ndarray)
        with base.device:
            if not self.is_misaligned(base):
                return base if self.export_plain((base,)) else base.copy()
            copy = cupy.empty(base.shape, base.dtype)
            copy.real, copy.imag = base.real, base.imag
            return copy

    def is_misaligned(self, array: Any) -> bool:
        offsets = math.gcd(array.data.ptr, *array.strides)
        return array.dtype.kind == "c" and bool(offsets % array.itemsize)

    def stream_getter(self, device: int) -> Callable[[], int]:
        return lambda: _current_stream(device).ptr

    def allocator(self, shape: tuple[int, ...], dtype: str, like: Any) -> Callable[[], Any]:
        device, ordinal, element = like.device, like.device.id, np.dtype(dtype)

        def allocate() -> Any:
            if _current_device() == ordinal:
                return cupy.ndarray(shape, element)
            with device:
                return cupy.ndarray(shape, element)

        return allocate

    def to_numpy(self, array: Any) -> np.ndarray:
        return np.asarray(array.get())

    def from_numpy(self, array: np.ndarray, like: Any) -> Any:
        with like.device:
            return cupy.asarray(array)

    def available_type(self, dtype: str) -> str:
        if dtype == "object":
            raise TypeError("CuPy has no arrays of objects")
        return dtype

    def cast(self, array: Any, dtype: str) -> Any:
        with array.device:
            return array.astype(dtype)

    def deliver(self, values: Any, out: Any) -> Any:
        with values.device:
            return super().deliver(values, out)


FRAMEWORK = CuPy()
