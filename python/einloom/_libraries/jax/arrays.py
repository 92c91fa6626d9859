"""JAX's rules for types, and its buffers.

Only work that XLA cannot run reaches the buffers: block tensors, and runs that report to the host.
JAX shows no stream, so that waits for its operands and for its own end.
"""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np

from einloom import _core
from einloom._engine.framework import Framework
from einloom._parse.dtypes import dtype_name

_ON_BUFFERS = "block tensors, progress, comm, checkpoint and strip_exponent"


def _concrete(array: Any) -> Any:
    if isinstance(array, jax.core.Tracer):
        raise TypeError(
            f"{_ON_BUFFERS} take concrete arrays, and cannot be traced by jit, grad or vmap"
        )
    if len(array.devices()) != 1:
        raise ValueError(f"{_ON_BUFFERS} take no array on several devices")
    return array


def _device_of(array: Any) -> Any:
    (device,) = _concrete(array).devices()
    return device


def _in_device_memory(array: Any) -> Any:
    """JAX can keep a GPU's array in the host's memory, which DLPack does not tell."""
    device, kind = _device_of(array), array.sharding.memory_kind
    if kind is None or kind == device.default_memory().kind:
        return array
    return jax.device_put(array, array.sharding.with_memory_kind(device.default_memory().kind))


@functools.lru_cache(maxsize=1024)
def _zeros(shape: tuple[int, ...], dtype: str, committed_to: Any) -> Any:
    placement = None if committed_to is None else jax.sharding.SingleDeviceSharding(committed_to)
    return jax.jit(lambda: jax.numpy.zeros(shape, dtype), out_shardings=placement)


def _new_array(shape: tuple[int, ...], dtype: str, device: Any, is_committed: bool) -> Any:
    """A compiled function returns a buffer that nothing shares, so it may be written before anyone
    reads it. JAX's checks for NaN would read it, and keep that copy on the host."""
    with (
        jax.default_device(device),
        jax.disable_jit(False),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        array = _concrete(_zeros(shape, dtype, device if is_committed else None)())
    if array.dtype.name != dtype:
        raise TypeError(f"JAX makes no arrays of {dtype} here; enable_x64 allows them")
    return array.block_until_ready()


def on_one_device(arrays: Sequence[Any]) -> tuple[Any, ...]:
    """As in JAX, arrays that are not committed to a device follow those that are."""
    devices = {_device_of(array) for array in arrays if _concrete(array).committed}
    if len(devices) > 1:
        raise ValueError(f"the operands are on several devices: {sorted(map(str, devices))}")
    device = next(iter(devices), _device_of(arrays[0]))
    return tuple(
        array
        if _device_of(array) == device and (array.committed or not devices)
        else jax.device_put(array, device)
        for array in arrays
    )


class Jax(Framework):
    name = "JAX"
    namespace = jax.numpy
    array_type = jax.Array
    takes_numpy_arrays = keeps_types_of_numbers = sums_ellipses = is_immutable = True
    address = operator.methodcaller("unsafe_buffer_pointer")

    def export_plain(self, arrays: tuple[Any, ...]) -> tuple[Any, ...] | None:
        # The result's type and place depend on more than the operands' memory shows.
        return None

    def export(self, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(_concrete(array).block_until_ready().__dlpack__() for array in arrays)

    def make_plain(self, array: Any) -> Any:
        return _in_device_memory(array)

    def is_copy(self, made: Any, given: Any) -> bool:
        return made is not given

    def placement(self, like: Any) -> Hashable:
        return _device_of(like), like.committed, self.available_type("float64")

    def allocator(self, shape: tuple[int, ...], dtype: str, like: Any) -> Callable[[], Any]:
        return functools.partial(_new_array, shape, dtype, _device_of(like), like.committed)

    def adopt(self, operands: Sequence[Any], like: Any) -> tuple[Any, ...]:
        return tuple(x if isinstance(x, jax.Array) else jax.numpy.asarray(x) for x in operands)

    def promote(self, operands: Sequence[Any], *dtypes: str) -> str:
        return dtype_name(
            jax.numpy.result_type(*operands, *map(jax.dtypes.canonicalize_dtype, dtypes))
        )

    def is_out_of_memory(self, error: RuntimeError) -> bool:
        return "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error)

    def to_numpy(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def from_numpy(self, array: np.ndarray, like: Any) -> Any:
        device = _device_of(like)
        with jax.default_device(device):
            return jax.device_put(array, device if like.committed else None)

    def available_type(self, dtype: str) -> str:
        return str(jax.dtypes.canonicalize_dtype(dtype).name)

    def claim_output(self, out: Any) -> None:
        raise TypeError("JAX arrays cannot be written, so they take no out")

    def finisher(self, shape: tuple[int, ...], device: int) -> Callable[[Any], Any]:
        def wait_for(result: Any) -> Any:
            _core.synchronize(device, 0)
            return result

        return wait_for


FRAMEWORK = Jax()
