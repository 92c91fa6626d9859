"""The result's type, and the operands in types that the kernels read."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from einloom import _core
from einloom._engine.call import Call
from einloom._engine.framework import Framework
from einloom._parse.dtypes import (
    FLOATING_TYPES,
    INTEGER_TYPES,
    check_cast,
    in_precision_of,
    is_complex,
    item_size,
)


def result_type(framework: Framework, call: Call, given: Sequence[Any] | None = None) -> str:
    """`given` are the operands as they were before they became arrays."""
    arrays, options, out = call.operands, call.options, call.out
    dtypes = [framework.dtype_of(array) for array in arrays]
    out_types = [] if out is None else [framework.dtype_of(out)]
    result = options.dtype or framework.promote(given or arrays, *out_types)
    is_open = framework.widens_lone_sums and options.dtype is out is None
    if is_open and result in INTEGER_TYPES and _has_lone_sum(call):
        result = "int64"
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


def _has_lone_sum(call: Call) -> bool:
    inputs, output, _ = _core.analyze(call.subscripts, [[1] * x.ndim for x in call.operands])
    holders = collections.Counter(label for term in inputs for label in set(term))
    return any(count == 1 and label not in output for label, count in holders.items())


def is_cast_by_value(call: Call, result: str) -> bool:
    """NumPy can write a real number to a single integer. Here it must be a whole one."""
    return (
        isinstance(call.out, np.ndarray)
        and (call.out.ndim, call.options.casting) == (0, "safe")
        and call.out.dtype.kind in "iu"
        and result.startswith("float")
    )


def with_readable_type(framework: Framework, operand: Any, result: str) -> Any:
    """The kernels convert between their own types, except from complex to real and from floating
    to integer."""
    dtype = framework.dtype_of(operand)
    is_number = operand.ndim == 0
    if dtype in INTEGER_TYPES and (result in INTEGER_TYPES or not is_number):
        return operand
    if (
        dtype not in FLOATING_TYPES
        or result in INTEGER_TYPES
        or (is_complex(dtype) and not is_complex(result))
    ):
        return framework.cast(operand, "float32" if is_number and result == "float16" else result)
    if not is_number or result not in FLOATING_TYPES:
        return operand
    # One wide number would widen all the work. It may lie beyond float16's range, though.
    narrow = in_precision_of("float32" if result == "float16" else result, dtype)
    return framework.cast(operand, narrow) if item_size(narrow) < item_size(dtype) else operand


def readable(framework: Framework, operands: Sequence[Any], result: str) -> tuple[Any, ...]:
    return tuple(
        with_readable_type(framework, framework.make_plain(operand), result) for operand in operands
    )
