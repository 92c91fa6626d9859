"""Keeps a function out of a framework's compiler."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def outside_graphs(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For work that needs real data, at which torch.compile must break its graph."""
    hidden: Callable[_Arguments, _Result] | None = None

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        nonlocal hidden
        # Asking whether it compiles is not enough: it may skip this frame and trace the next.
        if "torch._dynamo" not in sys.modules:
            return function(*arguments, **keywords)
        if hidden is None:
            hidden = sys.modules["torch"].compiler.disable(function)
        return hidden(*arguments, **keywords)

    return call
