"""Planning ahead of the call."""

import copy
import functools
import operator
from collections.abc import Iterable
from math import prod
from typing import Any, cast

import numpy as np

from einloom import _core
from einloom._einsum import shape_of
from einloom._engine.call import WHOLE, Call, ProgressCallback, SearchCallback
from einloom._engine.promotion import result_type
from einloom._libraries.adoption import adopt, adopt_call
from einloom._parse.dtypes import KERNEL_TYPES
from einloom._parse.options import Options, Path, checked_effort, make_options, search_or_path
from einloom._parse.subscripts import Subscripts, parse_arguments
from einloom._progress import reporting
from einloom._run import run

_MOST_ELEMENTS_OF_SPARSE = 1 << 22


class Plan:
    """An expression for operands of fixed shapes, made by `plan()`. Threads may share it.

    Operands with other strides, types or devices than those it was made for are planned on first
    use, along the same path. A pickled plan keeps its path, its slices and its options.
    """

    def __init__(
        self,
        subscripts: Subscripts,
        layouts: list[Any],
        output: Any,
        device: int,
        options: Options,
        on_search: SearchCallback | None = None,
        constants: dict[int, Any] | None = None,
    ) -> None:
        self._constants = constants or {}
        self._subscripts = subscripts
        self._tensors = (layouts, output, device)
        self._shapes = [tuple(layout[1]) for layout in layouts]
        self._network = _core.plan_network(subscripts, *self._tensors, options, on_search)
        path = tuple(map(tuple, self._network.path))
        self._options = options._replace(
            optimize=path, sliced=self._network.sliced_modes, fits_device=True
        )
        self._runners = _core.Runners()

    @functools.cached_property
    def _network(self) -> _core.Network:
        """A plan that was unpickled needs this only to describe itself."""
        return _core.plan_network(self._subscripts, *self._tensors, self._options)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": 1,
            "subscripts": self._subscripts,
            "tensors": self._tensors,
            "options": tuple(self._options),
            "constants": self._constants,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != 1:
            raise ValueError(
                f"the plan was pickled in version {state['version']} of a later einloom"
            )
        self._subscripts, self._tensors = state["subscripts"], state["tensors"]
        self._shapes = [tuple(layout[1]) for layout in self._tensors[0]]
        self._options = Options(*state["options"])
        self._constants = state["constants"]
        self._runners = _core.Runners()

    def __call__(
        self,
        *operands: Any,
        out: Any = None,
        alpha: complex = 1,
        beta: complex = 0,
        progress: bool | ProgressCallback = False,
        comm: Any = None,
        checkpoint: Any = None,
        strip_exponent: bool = False,
    ) -> Any:
        """Takes the operands that are not constants, and its keywords as `einsum` does."""
        runners = self._runners if comm is None else None
        return run(
            lambda: self._checked(operands, out, runners),
            alpha,
            beta,
            progress,
            comm,
            checkpoint,
            strip_exponent,
        )

    def __deepcopy__(self, memo: Any) -> "Plan":
        return self

    def _checked(self, operands: tuple[Any, ...], out: Any, runners: _core.Runners | None) -> Call:
        if self._constants and len(operands) + len(self._constants) != len(self._shapes):
            raise ValueError(
                f"the plan has {len(self._constants)} of its {len(self._shapes)} operands as "
                f"constants; pass only the others, not {len(operands)}"
            )
        for position, constant in self._constants.items():
            operands = (*operands[:position], constant, *operands[position:])
        shapes = [shape_of(operand) for operand in operands]
        if shapes != self._shapes:
            raise ValueError(f"the plan is for shapes {self._shapes}, not {shapes}")
        return Call(self._subscripts, operands, self._options, out, WHOLE, runners)

    @property
    def path(self) -> list[tuple[int, ...]]:
        """The order of contraction, as opt_einsum writes it."""
        return list(cast(Path, self._options.optimize))

    @property
    def flops(self) -> float:
        """Multiplications and additions over all slices; complex ones count one each."""
        return self._network.flops

    @property
    def required_workspace(self) -> int:
        """The bytes of temporary memory that a call takes from the operands' library."""
        return self._network.required_workspace

    @property
    def slice_count(self) -> int:
        return self._network.slice_count

    @property
    def predicted_seconds(self) -> float:
        """A rough figure for one call."""
        return self._network.predicted_seconds

    def explain(self) -> str:
        """The path, the slices, and each step's kernel and arithmetic. The wording may change."""
        return self._network.explain()

    def picture(self) -> str:
        """The tree as SVG, with each step's time, memory and kernel. A notebook shows it."""
        return self._network.picture()

    _repr_svg_ = picture

    def __str__(self) -> str:
        return self.explain()


def plan(
    subscripts: Any,
    *operands: Any,
    shapes: bool = False,
    constants: Iterable[int] = (),
    dtype: Any = None,
    optimize: Any = "auto",
    math: str | int | None = None,
    deterministic: bool | str | int | None = None,
    memory_limit: float | None = None,
    casting: str = "safe",
    effort: float = 1.0,
    progress: bool = False,
    emulation_strategy: str | int | None = None,
    mantissa_bits: int | None = None,
    algorithm: str | int | None = None,
    kernel_rank: int | None = None,
    jit_mode: bool | str | int | None = None,
    autotune_mode: bool | str | int | None = None,
    incremental_count: int | None = None,
    cache_mode: str | int | None = None,
    gpu_arch: int | None = None,
) -> Plan:
    """Plans `einsum(subscripts, *operands)` for reuse. Only the constants' values are read.

    Beside `einsum`'s keywords it takes each preference of the C++ library, by enum, name or number.

    Args:
        shapes: The operands are shapes. The plan then describes row-major arrays of `dtype`, or of
            float64, on the CPU, or on a typical GPU if `gpu_arch` is given.
        constants: The positions of operands that never change. The plan keeps a copy of them, and
            calls leave them out. On a GPU, a small one that is mostly zeros may cost only its
            non-zeros.
        jit_mode: True compiles kernels now, and False never. By default they are compiled in the
            background once that pays, as in `einsum`.
    """
    parsed, operands = parse_arguments(subscripts, operands)
    options = make_options(
        parsed,
        lambda: _shapes(operands) if shapes else [shape_of(operand) for operand in operands],
        dtype,
        casting,
        optimize,
        memory_limit,
        effort,
        math=math,
        deterministic=deterministic,
        emulation_strategy=emulation_strategy,
        mantissa_bits=mantissa_bits,
        algorithm=algorithm,
        kernel_rank=kernel_rank,
        jit_mode=jit_mode,
        autotune_mode=autotune_mode,
        incremental_count=incremental_count,
        cache_mode=cache_mode,
        gpu_arch=gpu_arch,
    )
    if shapes:
        extents, result, device = _shapes(operands), options.dtype or "float64", _core.CPU
        layouts: list[Any] = [
            (result if result in KERNEL_TYPES else "float64", shape, None) for shape in extents
        ]
    else:
        layouts, result, device = _describe(Call(parsed, operands, options))
        extents = [tuple(layout[1]) for layout in layouts]
    runs_in_numpy = result not in KERNEL_TYPES
    output = ("float64" if runs_in_numpy else result, _core.analyze(parsed, extents)[2], None)
    options = options._replace(fuses=not runs_in_numpy, fits_device=not shapes)
    kept: dict[int, Any] = {}
    if positions := sorted(set(map(operator.index, constants))):
        if shapes or not 0 <= positions[0] <= positions[-1] < len(operands):
            raise ValueError(f"constants are positions among {len(operands)} arrays: {positions}")
        kept, options = _with_constants(operands, positions, options)
    with reporting(bool(progress)) as how:
        return Plan(parsed, layouts, output, device, options, how.on_search, kept)


def _with_constants(
    operands: tuple[Any, ...], positions: list[int], options: Options
) -> tuple[dict[int, Any], Options]:
    library, arrays = adopt(operands)
    framework = library.framework
    kept, sparse = {}, []
    for position in positions:
        array = arrays[position]
        if getattr(array, "requires_grad", False):
            raise ValueError(f"operand {position + 1} requires a gradient, so it is no constant")
        kept[position] = copy.deepcopy(operands[position])
        if prod(array.shape) <= _MOST_ELEMENTS_OF_SPARSE:
            nonzeros = np.flatnonzero(framework.to_numpy(array != 0)).astype(np.int64)
            if 2 * len(nonzeros) <= prod(array.shape):
                sparse.append((position, nonzeros.tobytes()))
    return kept, options._replace(constants=tuple(sparse))


def find_path(
    subscripts: Any,
    *shapes: Any,
    optimize: str = "auto",
    effort: float = 1.0,
    progress: bool = False,
) -> list[tuple[int, ...]]:
    """The order of contraction for operands of these shapes, as opt_einsum writes it."""
    parsed, shapes = parse_arguments(subscripts, shapes)
    search = search_or_path(optimize) if not callable(optimize) else None
    if not isinstance(search, str):
        raise TypeError("find_path takes the name of a search, not a path")
    with reporting(bool(progress)) as how:
        path = _core.find_path(
            parsed, _shapes(shapes), search, checked_effort(effort), how.on_search
        )
    return list(map(tuple, path))


def _shapes(given: tuple[Any, ...]) -> list[tuple[int, ...]]:
    return [tuple(map(operator.index, getattr(shape, "shape", shape))) for shape in given]


def _describe(call: Call) -> tuple[list[Any], str, int]:
    """The layouts that the kernels will get, the result's type, and the device."""
    library, call = adopt_call(call)
    framework, arrays = library.framework, call.operands
    result = result_type(framework, call)
    if result not in KERNEL_TYPES:
        return [("float64", tuple(array.shape), None) for array in arrays], result, _core.CPU
    layouts, device = library.describe(arrays, result)
    return layouts, result, device
