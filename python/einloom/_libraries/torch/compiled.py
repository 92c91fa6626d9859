"""What torch.compile follows. Importing this imports the compiler, which takes seconds."""

from collections.abc import Sequence
from typing import Any

import torch

from einloom._engine.call import Call
from einloom._engine.factorize import Request, Truncation, as_matrices, with_factorizable_type
from einloom._libraries.adoption import adopt_call
from einloom._libraries.torch import linalg
from einloom._libraries.torch.arrays import FRAMEWORK
from einloom._parse.options import Options, decoded_call
from einloom._parse.subscripts import Subscripts


def traced(subscripts: Subscripts, operands: Sequence[Any], options: Options, out: Any) -> Any:
    return _in_graph(repr((subscripts, tuple(options))), list(operands), out)


@torch.compiler.allow_in_graph
def _in_graph(text: str, operands: list[Any], out: Any) -> Any:
    subscripts, options = decoded_call(text)
    library, call = adopt_call(Call(subscripts, tuple(operands), options, out))
    return library.einsum(call)


def traced_factors(a: Any, request: Request, wanted: tuple[str, ...]) -> Any:
    return _factors_in_graph(a, linalg.encoded(request, None), wanted)


@torch.compiler.allow_in_graph
def _factors_in_graph(a: Any, call: str, wanted: tuple[str, ...]) -> list[Any]:
    request, _ = linalg.decoded(call)
    found = linalg.factorize(as_matrices(FRAMEWORK, a, request.method), request)
    return [getattr(found, factor) for factor in wanted]


def traced_decomposition(a: Any, request: Request, truncation: Truncation | None) -> Any:
    """It has no cutoff. The compiler may take `max_rank` for a symbol, which has no text."""
    fixed = () if truncation is None else (truncation.max_rank, truncation.absorb)
    return _decomposition_in_graph(a, linalg.encoded(request, None), *fixed)


@torch.compiler.allow_in_graph
def _decomposition_in_graph(a: Any, call: str, max_rank: Any = None, absorb: str = "none") -> Any:
    truncation = None if max_rank is None else Truncation(int(max_rank), 0.0, 0.0, 0.0, absorb)
    array = with_factorizable_type(FRAMEWORK, a)
    return linalg.decompose(array, linalg.decoded(call)[0], truncation)
