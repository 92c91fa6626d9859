"""From a library's arrays to memory that the kernels can read and write."""

import math
from typing import Any, NamedTuple

from einloom import _core
from einloom._engine.call import Call
from einloom._engine.framework import Framework
from einloom._engine.promotion import readable
from einloom._parse.dtypes import item_size
from einloom._parse.options import Options


class Problem(NamedTuple):
    """The kernels read its call's operands as they are, and can write its `out` if it has one."""

    framework: Framework
    call: Call
    views: _core.Views
    shape: tuple[int, ...]
    dtype: str
    copied_bytes: int


def result_shape(framework: Framework, call: Call) -> tuple[int, ...]:
    """Also checks that `out` can take it."""
    shape = tuple(_core.analyze(call.subscripts, [operand.shape for operand in call.operands])[2])
    if call.out is not None:
        if tuple(call.out.shape) != shape:
            raise ValueError(
                f"out has shape {tuple(call.out.shape)}, but the result has shape {shape}"
            )
        framework.claim_output(call.out)
    return shape


def adapt(framework: Framework, call: Call, shape: tuple[int, ...], dtype: str) -> Problem:
    arrays = readable(framework, call.operands, dtype)
    copied_bytes = sum(
        math.prod(array.shape) * item_size(framework.dtype_of(array))
        for array, operand in zip(arrays, call.operands, strict=True)
        if framework.is_copy(array, operand)
    )
    views, out = _views_with_output(framework, arrays, call.out, dtype)
    if out is not call.out:
        copied_bytes += math.prod(shape) * item_size(dtype)
    options = call.options
    # A later call finds the plan without the checks that this one has passed, so its options must
    # imply them.
    if copied_bytes or out is not call.out:
        options = _after_copies(options, copied_bytes)._replace(dtype=dtype, casting="unsafe")
    adapted = Call(call.subscripts, arrays, options, out, call.run, call.runners)
    return Problem(framework, adapted, views, shape, dtype, copied_bytes)


def _views_with_output(
    framework: Framework, arrays: tuple[Any, ...], out: Any, dtype: str
) -> tuple[_core.Views, Any]:
    """With None in place of an `out` that the kernels cannot write."""
    memory = framework.memory_of(out)
    if out is not None and framework.dtype_of(out) == dtype and framework.export_plain((memory,)):
        views = framework.views((*arrays, memory))
        if views.are_addressable and not views.last_may_overlap():
            return views, out
    return framework.views(arrays), None


def _after_copies(options: Options, copied_bytes: int) -> Options:
    if options.memory_limit is None:
        return options
    if copied_bytes > options.memory_limit:
        raise MemoryError(
            f"converting the operands or the result needs at least {copied_bytes} bytes of "
            f"temporary memory, but the memory limit is {options.memory_limit}"
        )
    return options._replace(memory_limit=options.memory_limit - copied_bytes)


def layouts_of(
    framework: Framework, arrays: tuple[Any, ...], views: _core.Views
) -> list[tuple[str, list[int], list[int]]]:
    """Of the arrays that the views start with."""
    return [
        (framework.dtype_of(array), *layout)
        for array, layout in zip(arrays, views.extents_and_strides(), strict=False)
    ]
