"""The result's type, and the operands in types that the kernels read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from einloom._engine.call import Call
from einloom._engine.framework import Framework
from einloom._parse.dtypes import KERNEL_TYPES, check_cast, in_precision_of, is_complex, item_size


def result_type(framework: Framework, call: Call, given: Sequence[Any] | None = None) -> str:
    """`given` are the operands as they were before they became arrays."""
    arrays, options, out = call.operands, call.options, call.out
    dtypes = [framework.dtype_of(array) for array in arrays]
    out_types = [] if out is None else [framework.dtype_of(out)]
    result = options.dtype or framework.promote(given or arrays, *out_types)
    narrows = options.casting in ("no", "equiv") or (
        options.dtype is not None
        and options.casting != "unsafe"
        and framework.promote(given or arrays, result) != result
    )
    for position, dtype in enumerate(dtypes, 1):
        if narrows and dtype != result:
            check_cast(f"operand {position}", dtype, result, options.casting)
    if out is not None and not is_cast_by_value(call, result):
        check_cast("the result", result, out_types[0], options.casting)
    return framework.available_type(result)


def is_cast_by_value(call: Call, result: str) -> bool:
    """NumPy can write a real number to a single integer. Here it must be a whole one."""
    return (
        isinstance(call.out, np.ndarray)
        and (call.out.ndim, call.options.casting) == (0, "safe")
        and call.out.dtype.kind in "iu"
        and result.startswith("float")
    )


def with_readable_type(framework: Framework, operand: Any, result: str) -> Any:
    """The kernels convert between their own types, except from complex to real."""
    dtype = framework.dtype_of(operand)
    if dtype not in KERNEL_TYPES or (is_complex(dtype) and not is_complex(result)):
        is_number = operand.ndim == 0 and result == "float16"
        return framework.cast(operand, "float32" if is_number else result)
    if operand.ndim > 0 or result not in KERNEL_TYPES:
        return operand
    # One wide number would widen all the work. It may lie beyond float16's range, though.
    narrow = in_precision_of("float32" if result == "float16" else result, dtype)
    return framework.cast(operand, narrow) if item_size(narrow) < item_size(dtype) else operand


def readable(framework: Framework, operands: Sequence[Any], result: str) -> tuple[Any, ...]:
    return tuple(
        with_readable_type(framework, framework.make_plain(operand), result) for operand in operands
    )
