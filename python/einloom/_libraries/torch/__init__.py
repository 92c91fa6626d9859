"""PyTorch's tensors, under its autograd, function transforms and compiler."""

from typing import Any

from einloom._engine.blocks import BlockCall, BlockFactors, Blocks
from einloom._engine.call import Call
from einloom._engine.factorize import Request, Truncation
from einloom._libraries.library import Library
from einloom._libraries.torch import einsum
from einloom._libraries.torch.arrays import FRAMEWORK, is_intercepted, must_see_operator


class _PyTorch(Library):
    """What einsum does not need is imported on first use, to keep its first call short."""

    repeat = staticmethod(einsum.repeat)

    def einsum(self, call: Call) -> Any:
        return einsum.route(call)

    def factorize(self, array: Any, request: Request, *wanted: str) -> list[Any]:
        if not must_see_operator(array):
            return super().factorize(array, request, *wanted)
        from einloom._libraries.torch import linalg

        found = linalg.factorize(array, request)
        return [getattr(found, factor) for factor in wanted]

    def decompose(
        self, array: Any, request: Request, truncation: Truncation | None
    ) -> tuple[Any, Any, Any, Any]:
        if not must_see_operator(array):
            return super().decompose(array, request, truncation)
        from einloom._libraries.torch import linalg

        left, values, right, weights = linalg.decompose(array, request, truncation)
        return left, values, right, weights if is_intercepted((weights,)) else weights.numpy()

    def contract_blocks(self, call: BlockCall, arrays: tuple[Any, ...], out: Any = None) -> Blocks:
        from einloom._libraries.torch import blocks

        return blocks.contract(call, arrays, out)

    def decompose_blocks(
        self, tensor: Blocks, request: Request, truncation: Truncation | None
    ) -> BlockFactors:
        from einloom._libraries.torch import block_linalg

        return block_linalg.decompose(tensor, request, truncation)


LIBRARY = _PyTorch(FRAMEWORK)
