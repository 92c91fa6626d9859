"""Takes a parsed call to its array library."""

import sys
from typing import Any

from einloom import _block_dispatch, _core
from einloom._engine.call import SHARED_RUNNERS, WHOLE, Call, Run
from einloom._libraries import overriding
from einloom._libraries.adoption import BY_TYPE, adopt_call
from einloom._parse.options import Options
from einloom._parse.subscripts import Subscripts


def is_being_compiled() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def dispatch(
    subscripts: Subscripts,
    operands: tuple[Any, ...],
    options: Options,
    out: Any = None,
    run: Run = WHOLE,
    runners: _core.Runners | None = None,
) -> Any:
    """It takes the fields of a `Call`, since making one would slow a repeated call."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        from einloom._libraries.torch.compiled import traced

        is_dense = not _block_dispatch.has_blocks(operands, out)
        if is_dense and any(isinstance(operand, torch.Tensor) for operand in operands):
            return traced(subscripts, operands, options, out)
        return torch.compiler.disable(dispatch)(subscripts, operands, options, out)

    library = BY_TYPE.get(type(operands[0]))
    if library is not None and run is WHOLE:
        known = SHARED_RUNNERS if runners is None else runners
        try:
            result = known.run_plain(library.framework, subscripts, operands, options, out)
            if result is not None:
                return result
        except ValueError:
            # The short way has NumPy's grammar.
            if not library.framework.sums_ellipses:
                raise
        if out is None and (result := library.repeat(subscripts, operands, options)) is not None:
            return result
    if _block_dispatch.has_blocks(operands, out):
        return _block_dispatch.einsum(subscripts, operands, options, out)
    if overriding.are_overriding((*operands, out)):
        return overriding.einsum(subscripts, operands, options, out)
    library, call = adopt_call(Call(subscripts, operands, options, out, run, runners))
    return library.einsum(call)
