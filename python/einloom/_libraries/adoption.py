"""Which library a call belongs to, and its other operands as that library's arrays."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from einloom._engine.call import Call
from einloom._engine.promotion import result_type
from einloom._libraries.library import Library
from einloom._parse.subscripts import with_ellipsis_summed

# The class of each library's arrays, by the name of its module and of our subpackage.
_ARRAY_CLASSES = {"numpy": "ndarray", "torch": "Tensor", "cupy": "ndarray", "jax": "Array"}

BY_TYPE: dict[type, Library] = {}


def library_of(operand: Any) -> Library | None:
    if known := BY_TYPE.get(type(operand)):
        return known
    for module, array_class in _ARRAY_CLASSES.items():
        if isinstance(operand, getattr(sys.modules.get(module), array_class, ())):
            found: Library = importlib.import_module(f"einloom._libraries.{module}").LIBRARY
            BY_TYPE[type(operand)] = found
            return found
    return None


def adopt(operands: Sequence[Any], out: Any = None) -> tuple[Library, tuple[Any, ...]]:
    """The library that the result belongs to, and all operands as its arrays."""
    arrays = [array for array in (*operands, out) if library_of(array)] or [np.empty(0)]
    like = max(arrays, key=lambda array: (not isinstance(array, np.ndarray), array.ndim > 0))
    library = library_of(like)
    assert library is not None
    name = library.framework.name
    if out is not None and library_of(out) is not library:
        raise TypeError(f"out must be a {name} array, not {type(out).__name__}")
    for position, operand in enumerate(operands, 1):
        if _is_masked(operand):
            raise TypeError(
                f"operand {position} has masked entries; give them a value, as with filled(0)"
            )
        owner = library_of(operand) or library
        is_welcome = isinstance(operand, np.ndarray) and (
            operand.ndim == 0 or library.framework.takes_numpy_arrays
        )
        if owner is not library and not is_welcome:
            raise TypeError(
                f"operand {position} is a {owner.framework.name} array, but another is {name}'s"
            )
    return library, library.framework.adopt(operands, like)


def adopt_call(call: Call) -> tuple[Library, Call]:
    """A number need not promote as the array that it becomes, so that settles the result's type."""
    given = call.operands
    library, arrays = adopt(given, call.out)
    framework, call = library.framework, call._replace(operands=arrays)
    if framework.sums_ellipses:
        call = call._replace(subscripts=with_ellipsis_summed(call.subscripts, arrays))
    if framework.keeps_types_of_numbers or all(isinstance(x, framework.array_type) for x in given):
        return library, call
    result = result_type(framework, call, given)
    if result == "float16":
        arrays = tuple(
            framework.cast(array, result) if _is_normal_half(operand) else array
            for operand, array in zip(given, arrays, strict=True)
        )
    return library, call._replace(
        operands=arrays, options=call.options._replace(dtype=result, casting="unsafe")
    )


def _is_normal_half(operand: Any) -> bool:
    return isinstance(operand, int | float) and (operand == 0 or 2**-14 <= abs(operand) <= 65504)


def _is_masked(operand: Any) -> bool:
    # NumPy imports its masked arrays on first use.
    masked = sys.modules.get("numpy.ma")
    return (
        masked is not None and isinstance(operand, masked.MaskedArray) and masked.is_masked(operand)
    )
