"""Types by their names in NumPy, with bfloat16 added."""

from collections.abc import Iterable
from typing import Any

import numpy as np

FLOATING_TYPES = frozenset({"float16", "bfloat16", "float32", "float64", "complex64", "complex128"})
INTEGER_TYPES = frozenset(np.dtype(code).name for code in "?" + np.typecodes["AllInteger"])
KERNEL_TYPES = FLOATING_TYPES | INTEGER_TYPES
CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")

_NUMPY_TYPES = frozenset(
    np.dtype(code).name for code in "?O" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]
)


def dtype_name(dtype: Any) -> str:
    """Of a type of any framework. Raises TypeError unless it is of numbers or objects."""
    text = str(dtype)
    if text.startswith("torch.") or text == "bfloat16":
        name = text.removeprefix("torch.")
    else:
        name = np.dtype(dtype).name
    if name not in KERNEL_TYPES and name not in _NUMPY_TYPES:
        raise TypeError(f"einloom takes bool, integer, real, complex and object arrays, not {name}")
    return name


def item_size(name: str) -> int:
    return 2 if name == "bfloat16" else np.dtype(name).itemsize


def is_complex(name: str) -> bool:
    return name.startswith("complex")


def real_type(name: str) -> str:
    return {"complex64": "float32", "complex128": "float64"}.get(name, name)


def in_precision_of(model: str, name: str) -> str:
    """The type that is complex if `name` is, and as precise as `model`."""
    return model if is_complex(name) else real_type(model)


def promote(names: Iterable[str]) -> str:
    others = set(names)
    if "bfloat16" not in others:
        return np.result_type(*others).name
    # It holds the same integers as float16, but neither holds the other.
    others.remove("bfloat16")
    result = np.result_type("float32" if "float16" in others else "float16", *others).name
    return "bfloat16" if result == "float16" else result


def check_cast(what: str, source: str, target: str, casting: Any) -> None:
    if "bfloat16" not in (source, target):
        allowed = np.can_cast(source, target, casting)
    elif casting == "safe":
        allowed = promote((source, target)) == target
    else:
        half = (name.replace("bfloat16", "float16") for name in (source, target))
        allowed = source == target or (
            casting not in ("no", "equiv") and np.can_cast(next(half), next(half), casting)
        )
    if not allowed:
        raise TypeError(
            f"{what} cannot be cast from {source} to {target} under casting={casting!r}"
        )


def block_type(dtype: str) -> str:
    """The type in which a block-sparse tensor keeps such data."""
    if dtype in ("float32", "float64", "complex64", "complex128"):
        return dtype
    if dtype == "bool" or "int" in dtype:
        return "float64"
    raise TypeError(f"block-sparse tensors have single or double precision, not {dtype}")
