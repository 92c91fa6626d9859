"""einsum's operator on DTensors. Their package is slow to import, so a program does that first."""

import functools
import sys
from collections.abc import Sequence
from typing import Any, cast

import torch

from einloom._engine.backward import Labelled
from einloom._parse.options import decoded_call

_PACKAGE = "torch.distributed.tensor"


def are_distributed(tensors: Sequence[torch.Tensor]) -> bool:
    package = sys.modules.get(_PACKAGE)
    if package is None or not any(isinstance(tensor, package.DTensor) for tensor in tensors):
        return False
    _register_strategy()
    return True


def register_if_imported() -> None:
    if _PACKAGE in sys.modules:
        _register_strategy()


def replicated_like(model: Any, tensor: torch.Tensor) -> Any:
    """A DTensor does not mix with plain ones."""
    if not are_distributed((model,)):
        return tensor
    return sys.modules[_PACKAGE].DTensor.from_local(tensor, model.device_mesh, run_check=False)


def _placements(call: str, operands: Sequence[Any]) -> list[list[Any]]:
    """The ways to run on local shards along one mode of the mesh: the result's placement, and
    those of the operands."""
    from torch.distributed.tensor import Partial, Replicate, Shard

    labelled, options = decoded_call(call)
    inputs, output = cast(Labelled, labelled)
    whole = [Replicate()] * len(operands)
    ways = [(Replicate(), whole)]
    # Parts of a result of bools do not add up.
    is_linear = options.dtype != "bool"
    if is_linear:
        ways += [
            (Partial(), [*whole[:i], Partial(), *whole[i + 1 :]])
            for i, operand in enumerate(operands)
            if operand.tensor_meta.dtype is getattr(torch, str(options.dtype))
        ]
    for label in dict.fromkeys(label for term in inputs for label in term):
        modes = [
            [i for i, x in enumerate(term) if x == label and operand.shape[i] != 1]
            for term, operand in zip(inputs, operands, strict=True)
        ]
        if max(map(len, modes)) == 1 and (label in output or is_linear):
            result = Shard(output.index(label)) if label in output else Partial()
            ways.append((result, [Shard(*own) if own else Replicate() for own in modes]))
    return [[result, *arguments] for result, arguments in ways]


@functools.cache
def _register_strategy() -> None:
    """`register_sharding` would leave the subscripts out of the key of DTensor's cache."""
    from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
    from torch.distributed.tensor._ops.utils import (
        expand_to_full_mesh_op_strategy,
        register_op_strategy,
    )

    def strategy(schema: Any) -> Any:
        call, operands = schema.args_schema
        specs = [operand.strategies[0].output_spec for operand in operands.children]
        if any(spec.mesh != specs[0].mesh for spec in specs):
            raise ValueError("the operands are on different device meshes")
        return expand_to_full_mesh_op_strategy(specs[0].mesh, schema, _placements(call, specs))

    all_arguments = RuntimeSchemaInfo(static_argnum=0, needs_pytree=True)
    register_op_strategy(torch.ops.einloom.einsum.default, all_arguments)(strategy)
