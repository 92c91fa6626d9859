"""A factorization of one library's array, without gradients."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from einloom import _core
from einloom._engine.adapt import layouts_of
from einloom._engine.framework import Framework
from einloom._parse.dtypes import real_type


class Request(NamedTuple):
    method: str
    deterministic: str | int
    subscripts: str | None = None
    full: bool = False
    vectors: bool = True
    upper: bool = False


class Truncation(NamedTuple):
    max_rank: int
    absolute: float
    relative: float
    weight: float
    absorb: str

    @property
    def has_cutoff(self) -> bool:
        """Then the rank depends on the data."""
        return self.absolute != 0 or self.relative != 0 or self.weight != 0


def with_factorizable_type(framework: Framework, array: Any) -> Any:
    dtype = framework.dtype_of(array)
    if dtype in ("float32", "float64", "complex64", "complex128"):
        available = framework.available_type(dtype)
        return array if available == dtype else framework.cast(array, available)
    if "float" in dtype or "complex" in dtype or dtype == "object":
        raise TypeError(f"linalg takes single and double precision, not {dtype}")
    return framework.cast(array, framework.available_type("float64"))


def as_matrices(framework: Framework, array: Any, method: str) -> Any:
    if array.ndim < 2:
        raise np.linalg.LinAlgError(f"matrices have at least 2 modes, not {array.ndim}")
    if method == "eigh" and array.shape[-1] != array.shape[-2]:
        raise np.linalg.LinAlgError(f"eigh needs square matrices, not {tuple(array.shape[-2:])}")
    return with_factorizable_type(framework, array)


class _Awaited:
    """Memory that its library would reuse without regard to the work that we have queued."""

    def __init__(self, memory: Any, wait: Callable[[Any], Any]) -> None:
        self._memory, self._wait = memory, wait

    def __del__(self) -> None:
        self._wait(self._memory)


def memory_source(
    framework: Framework, like: Any, device: int
) -> Callable[[int], tuple[object, int]]:
    """It gives that many bytes and their address."""
    wait = framework.finisher((1,), device)

    def allocate(size: int) -> tuple[object, int]:
        memory = framework.empty((size,), "uint8", like)
        return memory if wait is None else _Awaited(memory, wait), framework.address(memory)

    return allocate


class Factors:
    def __init__(
        self,
        framework: Framework,
        array: Any,
        request: Request,
        *wanted: str,
        max_rank: int | None = None,
    ) -> None:
        """The `wanted` factors are copied out while the device works, and left in `ready`."""
        self._framework = framework
        self._like = plain = framework.make_plain(array)
        views = framework.views((plain,))
        self._device = views.device
        (layout,) = layouts_of(framework, (plain,), views)
        self._dtype = layout[0]

        def on_queued(found: _core.Factorization) -> None:
            self._found = found
            self.ready = [self.get(factor) for factor in wanted]

        with framework.memory_errors():
            _core.factorize(
                request.method,
                request.subscripts,
                views,
                layout,
                request.full,
                request.vectors,
                request.upper,
                max_rank,
                request.deterministic,
                framework.stream_getter(views.device)(),
                memory_source(framework, plain, views.device),
                on_queued,
            )

    @property
    def rank(self) -> int:
        return self._found.rank

    def truncate(self, truncation: Truncation) -> None:
        self._found = self._found.truncated(*truncation)

    def shape(self, factor: str) -> tuple[int, ...]:
        return tuple(self._found.shape(factor))

    def discarded_weights(self) -> np.ndarray:
        return np.array(self._found.discarded_weights())

    def get(self, factor: str) -> Any:
        """The factor "left", "values" or "right", as a new array."""
        framework, shape = self._framework, self.shape(factor)
        dtype = real_type(self._dtype) if factor == "values" else self._dtype
        with framework.memory_errors():
            result = framework.empty(shape, dtype, self._like)
        self._found.copy_to(factor, framework.address(result))
        finish = framework.finisher(shape, self._device)
        return result if finish is None else finish(result)
