"""The keyword arguments of a call, as plain values that can be a key."""

import ast
import functools
import numbers
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from einloom import _core
from einloom._parse.dtypes import CASTINGS, dtype_name
from einloom._parse.paths import extents_by_label
from einloom._parse.subscripts import Subscripts

Path: TypeAlias = tuple[tuple[int, ...], ...]
# Labels of the expanded expression, each with its extent in one slice.
Cuts: TypeAlias = tuple[tuple[int, int], ...]
Preference: TypeAlias = tuple[tuple[str, str | int], ...]

# What NumPy and opt_einsum call their searches.
_SEARCHES = {
    **dict.fromkeys(("auto-hq", "dp", "random-greedy", "random-greedy-128"), "thorough"),
    **dict.fromkeys(("branch-all", "branch-2", "branch-1"), "auto"),
    **dict.fromkeys(("eager", "opportunistic"), "greedy"),
}

_MOST_EFFORT = 10**6

_PRECISIONS = {
    **dict.fromkeys(("highest", "float32"), "default"),
    **dict.fromkeys(("default", "fastest", "bfloat16", "high", "bfloat16_3x"), "tf32_tensor_op"),
    **dict.fromkeys(("tensorfloat32", "tf32_tf32_f32", "bf16_bf16_f32"), "tf32_tensor_op"),
    "f16_f16_f32": "tensor_op",
}


class Options(NamedTuple):
    """Programs that PyTorch has exported hold these in order, so new ones go last."""

    dtype: str | None = None
    casting: str = "safe"
    optimize: str | Path = "auto"
    memory_limit: int | None = None
    preference: Preference = ()
    conjugate: tuple[bool, ...] = ()
    min_slices: int = 1
    sliced: Cuts = ()
    fuses: bool = True
    effort: float = 1  # torch.compile would take a stored float for a symbol
    fits_device: bool = True
    strips_exponent: bool = False
    device: str | None = None
    # The positions of sparse constants, each with those of its non-zeros as int64.
    constants: tuple[tuple[int, bytes], ...] = ()


DEFAULTS = Options()


@functools.lru_cache(maxsize=1024)
def decoded_call(text: str) -> tuple[Subscripts, Options]:
    """From the repr() of both as a tuple, which is how a framework's graph holds them."""
    subscripts, options = ast.literal_eval(text)
    return subscripts, Options(*options)


class PathError(ValueError, RuntimeError):
    """NumPy raises the latter for a path that leaves several operands."""


def make_options(
    subscripts: Subscripts,
    shapes: Callable[[], Sequence[Sequence[int]]],
    dtype: Any,
    casting: str,
    optimize: Any,
    memory_limit: Any,
    effort: Any,
    **preference: Any,
) -> Options:
    """The operands' `shapes` are asked for only to find or check a path."""
    if casting not in CASTINGS:
        raise ValueError(f"casting is one of {', '.join(CASTINGS)}, not {casting!r}")
    if _is_optimizer(optimize):
        optimize = _found_by(optimize, subscripts, shapes())
    order = search_or_path(optimize)
    if not isinstance(order, str):
        left = len(shapes()) - sum(len(entry) - 1 for entry in order)
        if left > 1:
            raise PathError(f"the path ends with {left} operands left, not with one")
    return Options(
        None if dtype is None else dtype_name(dtype),
        casting,
        order,
        None if memory_limit is None else _byte_count(memory_limit),
        tuple(
            (name, setting(name, value)) for name, value in preference.items() if value is not None
        ),
        sliced=_sliced_labels(optimize, subscripts, shapes())
        if getattr(optimize, "sliced_inds", None)
        else (),
        effort=checked_effort(effort),
    )


def _is_optimizer(optimize: Any) -> bool:
    """A Plan can be called too, but has its path already."""
    return callable(optimize) and not hasattr(optimize, "explain")


def _found_by(optimizer: Any, subscripts: Subscripts, shapes: Sequence[Sequence[int]]) -> Any:
    """A path from one of opt_einsum's optimizers, or a tree from one of cotengra's."""
    inputs, output, _ = _core.analyze(subscripts, shapes)
    if len(inputs) < 3:
        return "auto"
    sizes = extents_by_label(inputs, shapes)
    # They expect each label to be one character.
    names = {label: chr(0x4E00 + number) for number, label in enumerate(sizes)}
    terms = [tuple(names[label] for label in term) for term in inputs]
    kept = tuple(names[label] for label in output)
    extents = {names[label]: extent for label, extent in sizes.items()}
    if hasattr(optimizer, "search"):
        return optimizer.search(terms, kept, extents)
    return optimizer([frozenset(term) for term in terms], frozenset(kept), extents, None)


def _sliced_labels(tree: Any, subscripts: Subscripts, shapes: Sequence[Sequence[int]]) -> Cuts:
    """cotengra's tree has labels of its own, which correspond to ours by their places."""
    inputs = _core.analyze(subscripts, shapes)[0]
    if [len(term) for term in tree.inputs] != [len(term) for term in inputs]:
        raise ValueError("the tree is for other operands: their numbers of modes differ")
    labels: set[int] = set()
    for theirs, ours in zip(tree.inputs, inputs, strict=True):
        for index, label in zip(theirs, ours, strict=True):
            if index in tree.sliced_inds:
                if tree.sliced_inds[index].project is not None:
                    raise ValueError(f"the tree fixes index {index!r}; index the operands instead")
                labels.add(label)
    return tuple((label, 1) for label in sorted(labels))


def search_or_path(optimize: Any) -> str | Path:
    if isinstance(optimize, str):
        return _SEARCHES.get(optimize, optimize)
    if optimize is None or isinstance(optimize, bool):
        return "left_to_right" if optimize is False else "auto"
    if isinstance(optimize, tuple) and optimize[:1] in (("greedy",), ("optimal",)):
        return str(optimize[0])  # NumPy's bound on the intermediates changes no result
    if hasattr(optimize, "get_path"):  # cotengra's ContractionTree
        optimize = optimize.get_path()
    elif hasattr(optimize, "path"):  # opt_einsum's PathInfo, or a Plan
        optimize = optimize.path
    try:
        entries = list(optimize)
        if entries and isinstance(entries[0], str) and entries[0] == "einsum_path":
            del entries[0]
        path = tuple(tuple(operator.index(position) for position in entry) for entry in entries)
    except TypeError:
        raise TypeError(
            f"optimize is the name of a search or a path such as [(1, 2), (0, 1)], not {optimize!r}"
        ) from None
    if any(abs(position) >= 2**31 for entry in path for position in entry):
        raise ValueError("the path names a position beyond any operand")
    return path


def math_for_precision(precision: Any) -> str:
    """The math mode that permits what XLA would do on a GPU under JAX's `precision`."""
    if isinstance(precision, tuple | list):
        modes = set(map(math_for_precision, precision))
        return modes.pop() if len(modes) == 1 else "default"
    name = str(getattr(precision, "name", precision)).lower()
    if isinstance(precision, str) and name not in _PRECISIONS and not re.search("_b?f[0-9]", name):
        raise ValueError(
            f"precision is one of JAX's, such as {', '.join(_PRECISIONS)}, not {name!r}"
        )
    return _PRECISIONS.get(name, "default")


def checked_device(device: Any) -> str:
    name = str(device)
    if not re.fullmatch(r"cpu|cuda(:[0-9]{1,4})?", name):
        raise ValueError(f'device is "cpu", "cuda", or a GPU such as "cuda:1", not {device!r}')
    return name


def checked_effort(effort: Any) -> float:
    if not isinstance(effort, numbers.Real):
        raise TypeError(f"effort is a number, not {effort!r}")
    if not 0 <= float(effort) <= _MOST_EFFORT:
        raise ValueError(f"effort is from 0 to {_MOST_EFFORT}, not {effort}")
    return float(effort)


def _byte_count(limit: Any) -> int | None:
    if isinstance(limit, bool | str) or not hasattr(limit, "__float__"):
        raise TypeError(f"memory_limit is a number of bytes, not {limit!r}")
    if not limit >= 0:
        raise ValueError(f"memory_limit is a number of bytes, and cannot be {limit}")
    return int(limit) if limit < 2**63 else None


def setting(name: str, value: Any) -> str | int:
    if name == "deterministic" and value in (True, False):
        return "deterministic" if value else "allow_non_deterministic"
    if isinstance(value, str):
        return value
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} takes a name or an integer, not {value!r}")
    return int(value)
