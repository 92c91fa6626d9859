"""Takes a call with block-sparse operands to their array library."""

from typing import Any

from einloom._engine import blocks
from einloom._engine.call import Call
from einloom._engine.compilers import outside_graphs
from einloom._engine.factorize import Request, Truncation
from einloom._engine.promotion import result_type
from einloom._libraries.adoption import BY_TYPE, adopt, adopt_call
from einloom._parse.dtypes import block_type
from einloom._parse.options import Options
from einloom._parse.subscripts import Subscripts
from einloom.blocks import BlockTensor, of_blocks


def has_blocks(operands: tuple[Any, ...], out: Any = None) -> bool:
    return any(isinstance(operand, BlockTensor) for operand in (*operands, out))


@outside_graphs
def einsum(
    subscripts: Subscripts, operands: tuple[Any, ...], options: Options, out: Any
) -> BlockTensor:
    if out is not None and not isinstance(out, BlockTensor):
        raise TypeError(f"out must be a BlockTensor, as an operand is, not {type(out).__name__}")
    arrays = tuple([x._data if isinstance(x, BlockTensor) else x for x in operands])
    forms = tuple([x._pattern if isinstance(x, BlockTensor) else None for x in operands])
    pattern, target = (None, None) if out is None else (out._pattern, out._data)
    call = blocks.BlockCall(subscripts, forms, pattern, options)
    library = BY_TYPE.get(type(arrays[0]))
    found = blocks.repeat(library.framework, call, arrays, target) if library else None
    if found is None:
        library, dense = adopt_call(Call(subscripts, arrays, options, target))
        framework = library.framework
        dtype = framework.available_type(block_type(result_type(framework, dense)))
        arrays = tuple(
            x if framework.dtype_of(x) == dtype else framework.cast(x, dtype)
            for x in dense.operands
        )
        found = library.contract_blocks(call, arrays, target)
    return of_blocks(found) if out is None else out


def decompose(
    tensor: BlockTensor, request: Request, truncation: Truncation | None
) -> tuple[BlockTensor, BlockTensor | None, BlockTensor, float]:
    library, (data,) = adopt((tensor._data,))
    given = blocks.Blocks(tensor._pattern, data)
    left, values, right, weight = library.decompose_blocks(given, request, truncation)
    return of_blocks(left), values and of_blocks(values), of_blocks(right), weight
