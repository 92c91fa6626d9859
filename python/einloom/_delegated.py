"""What autoray looks for in a backend, and the arrays' own library does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from einloom._libraries.adoption import adopt
from einloom._libraries.overriding import are_overriding

# A program may put einloom's function in its place later.
_numpy_stack = np.stack


def _namespace_and_arrays(arrays: Sequence[Any]) -> tuple[Any, Sequence[Any]]:
    if are_overriding(arrays):
        return np, arrays
    library, adopted = adopt(arrays)
    return library.framework.namespace, adopted


def stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    """cotengra joins its slices with this."""
    namespace, adopted = _namespace_and_arrays(arrays)
    return (_numpy_stack if namespace is np else namespace.stack)(adopted, axis)


def _of_one_array(name: str) -> Any:
    def function(array: Any) -> Any:
        namespace, (adopted,) = _namespace_and_arrays((array,))
        return getattr(namespace, name)(adopted)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = "Of a whole array. cotengra's `strip_exponent` uses this."
    return function


abs, max, log10 = map(_of_one_array, ("abs", "max", "log10"))
