"""What torch.compile follows. Importing this imports the compiler, which takes seconds."""

from collections.abc import Sequence
from typing import Any

import torch

from einloom._engine.call import Call
from einloom._libraries.adoption import adopt_call
from einloom._parse.options import Options, decoded_call
from einloom._parse.subscripts import Subscripts


def traced(subscripts: Subscripts, operands: Sequence[Any], options: Options, out: Any) -> Any:
    return _in_graph(repr((subscripts, tuple(options))), list(operands), out)


@torch.compiler.allow_in_graph
def _in_graph(text: str, operands: list[Any], out: Any) -> Any:
    subscripts, options = decoded_call(text)
    library, call = adopt_call(Call(subscripts, tuple(operands), options, out))
    return library.einsum(call)
