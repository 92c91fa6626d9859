"""The two forms of an einsum call, as values that can be a key."""

import numbers
import operator
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

from einloom import _core

Labels: TypeAlias = tuple[int, ...]
Subscripts: TypeAlias = str | tuple[tuple[Labels, ...], Labels | None]


def parse_arguments(first: Any, rest: tuple[Any, ...]) -> tuple[Subscripts, tuple[Any, ...]]:
    """The subscripts and the operands of `einsum(first, *rest)`."""
    if isinstance(first, bytes):
        first = first.decode()
    if isinstance(first, str):
        if len(rest) == 1 and _is_list_of_operands(first, rest[0]):
            rest = tuple(rest[0])
        if not rest:
            raise ValueError("einsum needs at least one operand")
        return str(first), rest
    if not rest:
        raise ValueError("einsum needs subscripts and operands, or operands and their labels")
    arguments = (first, *rest)
    count = len(arguments) // 2
    has_output = len(arguments) % 2 == 1
    terms = _numbered([*arguments[1::2], *(arguments[-1:] if has_output else ())])
    return (terms[:count], terms[-1] if has_output else None), arguments[: 2 * count : 2]


def with_ellipsis_summed(subscripts: Subscripts, operands: Sequence[Any]) -> Subscripts:
    """Gives labels to the modes of an ellipsis that the output leaves out."""
    if isinstance(subscripts, str):
        inputs, arrow, output = subscripts.partition("->")
        if "..." not in inputs or not arrow or "..." in output:
            return subscripts
        kept: Subscripts = f"{subscripts}..."
        named = len("".join(output.split()))
    else:
        terms, labels = subscripts
        is_open = any(_core.ELLIPSIS in term for term in terms)
        if not is_open or labels is None or _core.ELLIPSIS in labels:
            return subscripts
        kept, named = (terms, (*labels, _core.ELLIPSIS)), len(labels)
    expanded, result, _ = _core.analyze(kept, [[1] * operand.ndim for operand in operands])
    return tuple(map(tuple, expanded)), tuple(result[:named])


def _is_list_of_operands(subscripts: str, argument: Any) -> bool:
    """torch.einsum takes its operands as one list too. To NumPy, a lone list is an array."""
    if not isinstance(argument, list | tuple):
        return False
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    return "," in subscripts or any(isinstance(item, tensor) for item in argument[:1])


def _numbered(given: Sequence[Any]) -> tuple[Labels, ...]:
    try:
        terms = [list(term) for term in given]
    except TypeError:
        raise TypeError("each operand must be followed by a sequence of its labels") from None
    labels = [label for term in terms for label in term if label is not Ellipsis]
    if all(isinstance(label, numbers.Integral) and abs(int(label)) < 2**31 for label in labels):
        number = operator.index
    else:
        number = _ranks_of(labels).__getitem__
    return tuple(
        tuple(_core.ELLIPSIS if label is Ellipsis else number(label) for label in term)
        for term in terms
    )


def _ranks_of(labels: list[Any]) -> dict[Any, int]:
    for label in labels:
        if not isinstance(label, numbers.Integral | str | tuple):
            raise TypeError(f"a label is an integer, a string or a tuple, not {label!r}")
    # An implicit output is in the labels' order, where they have one.
    unique = list(dict.fromkeys(labels))
    try:
        ordered = sorted(unique)
    except TypeError:
        ordered = unique
    return {label: rank for rank, label in enumerate(ordered)}
