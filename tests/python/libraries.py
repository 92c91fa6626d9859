"""Moves test data between NumPy and each array library, and checks results."""

import math

import numpy as np
import pytest

LIBRARIES = ["numpy-cpu", "torch-cpu", "jax-cpu", "torch-cuda", "cupy-cuda", "jax-cuda"]


class Library:
    def __init__(self, name):
        self.name, self.device = name.split("-")
        if self.device == "cuda" and not pytest.importorskip("torch").cuda.is_available():
            pytest.skip("needs a GPU")
        self.module = pytest.importorskip(self.name)

    def array(self, values):
        """With the same order of modes in memory, where the library has strides."""
        if self.name == "numpy":
            return values
        if self.name == "jax":
            return self.module.device_put(values, self.module.devices(self.device)[0])
        order = np.argsort([-abs(stride) for stride in values.strides], kind="stable")
        packed = np.array(values.transpose(order), order="C")
        back = [int(axis) for axis in np.argsort(order)]
        if self.name == "torch":
            return self.module.from_numpy(packed).to(self.device).permute(back)
        flips = (*(slice(None, None, -1 if values.strides[axis] < 0 else 1) for axis in order), ...)
        return self.module.asarray(packed[flips].copy())[flips].transpose(back)

    def result_type(self, arrays):
        """Of their product in this library, as a type of NumPy."""
        if self.name != "torch":
            return np.dtype(
                (self.module.numpy if self.name == "jax" else np).result_type(
                    *(array.dtype for array in arrays)
                )
            )
        samples = [array.new_ones([1] * min(array.ndim, 1)) for array in arrays]
        by_rank = (math.prod((x for x in samples if x.ndim == rank), start=True) for rank in (0, 1))
        product = math.prod(by_rank, start=True)
        return np.dtype(str(product.dtype).removeprefix("torch.").replace("complex32", "complex64"))

    def numpy(self, array):
        """Also checks that the array is this library's, on its device."""
        if self.name == "torch":
            assert array.device.type == self.device
            return array.numpy(force=True)
        if self.name == "jax":
            assert array.device == self.module.devices(self.device)[0]
        else:
            assert isinstance(array, self.module.ndarray | np.generic)
        return array.get() if self.name == "cupy" else np.asarray(array)


def random_array(rng, shape, dtype="float64"):
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return np.asarray(rng.integers(-200, 200, shape) * rng.integers(0, 2, shape)).astype(dtype)
    imaginary = 1j * rng.normal(size=shape) if kind == "c" else 0
    return np.asarray(rng.normal(size=shape) + imaginary).astype(dtype)


def assert_matches(result, subscripts, *arrays, dtype=None):
    """Exact for integers. Otherwise each element is within some roundings of its terms' sizes."""
    dtype = np.dtype(dtype or np.result_type(*arrays))
    assert result.dtype == dtype
    if dtype.kind in "biu":
        np.testing.assert_array_equal(result, np.einsum(subscripts, *arrays), strict=True)
        return
    wide = [array.astype(np.clongdouble) for array in arrays]
    exact = np.einsum(subscripts, *wide, optimize="greedy")
    size = np.einsum(subscripts, *map(np.abs, wide), optimize="greedy")
    assert result.shape == np.shape(exact)
    info = np.finfo(dtype)
    bound = 4 * (len(arrays) + 1) * (info.eps * size + info.smallest_subnormal * 16)
    assert np.all(np.abs(result - exact) <= bound)
