"""Arrays that implement NumPy's functions themselves, as quantities with units do."""

import string
from collections.abc import Iterable
from typing import Any

import numpy as np

from einloom import _core
from einloom._engine.numpy_steps import numpy_einsum
from einloom._libraries.adoption import library_of
from einloom._parse.options import Options
from einloom._parse.subscripts import Subscripts

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def are_overriding(operands: Iterable[Any]) -> bool:
    for operand in operands:
        method = getattr(type(operand), "__array_function__", np.ndarray.__array_function__)
        if method is not np.ndarray.__array_function__ and (
            isinstance(operand, np.ndarray) or library_of(operand) is None
        ):
            return True
    return False


def refuse_overriding(operands: Iterable[Any], what: str) -> None:
    if are_overriding(operands):
        raise TypeError(f"{what} takes plain arrays, not those with their own __array_function__")


def einsum(subscripts: Subscripts, operands: tuple[Any, ...], options: Options, out: Any) -> Any:
    """Passes on only the keywords that matter, as such an array may not know the others."""
    keywords: dict[str, Any] = {"out": out, "dtype": options.dtype}
    if options.casting != "safe":
        keywords["casting"] = options.casting
    if len(operands) > 2 and options.optimize != "left_to_right":
        is_path = not isinstance(options.optimize, str)
        keywords["optimize"] = ["einsum_path", *options.optimize] if is_path else "greedy"
    given = {name: value for name, value in keywords.items() if value is not None}
    return numpy_einsum(_as_text(subscripts), *operands, **given)


def _as_text(subscripts: Subscripts) -> str:
    if isinstance(subscripts, str):
        return subscripts
    inputs, output = subscripts
    labels = sorted(
        {label for term in (*inputs, output or ()) for label in term} - {_core.ELLIPSIS}
    )
    if len(labels) > len(_LETTERS):
        raise ValueError(f"NumPy's einsum takes {len(_LETTERS)} labels, not {len(labels)}")
    letters = dict(zip(labels, _LETTERS, strict=False)) | {_core.ELLIPSIS: "..."}
    *terms, last = ("".join(letters[label] for label in term) for term in (*inputs, output or ()))
    return ",".join(terms) + ("" if output is None else f"->{last}")
