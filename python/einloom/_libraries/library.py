"""Where a call enters an array library's subpackage."""

from typing import Any

from einloom._engine import blocks
from einloom._engine.adapt import layouts_of
from einloom._engine.blocks import BlockCall, BlockFactors, Blocks
from einloom._engine.call import Call
from einloom._engine.evaluate import evaluate
from einloom._engine.factorize import Factors, Request, Truncation
from einloom._engine.framework import Framework
from einloom._engine.promotion import readable
from einloom._parse.options import Options
from einloom._parse.subscripts import Subscripts


class Library:
    """A library that differentiates or traces overrides these. All arrays are its own."""

    def __init__(self, framework: Framework) -> None:
        self.framework = framework

    def repeat(self, subscripts: Subscripts, operands: tuple[Any, ...], options: Options) -> Any:
        """A second short way, for operands that need not be its own. None declines."""
        return None

    def einsum(self, call: Call) -> Any:
        return evaluate(self.framework, call)

    def with_result_sharding(self, function: Any, sharding: Any) -> Any:
        raise TypeError(f"out_sharding is for JAX's arrays, not for those of {self.framework.name}")

    def describe(self, arrays: tuple[Any, ...], result: str) -> tuple[list[Any], int]:
        """The layouts that the kernels will get, and their device."""
        arrays = readable(self.framework, arrays, result)
        views = self.framework.views(arrays)
        return layouts_of(self.framework, arrays, views), views.device

    def factorize(self, array: Any, request: Request, *wanted: str) -> list[Any]:
        """Of the matrices in the last two modes."""
        return Factors(self.framework, array, request, *wanted).ready

    def decompose(
        self, array: Any, request: Request, truncation: Truncation | None
    ) -> tuple[Any, Any, Any, Any]:
        """The left factor, the values or None, the right factor, and the discarded weights.

        The weights are a NumPy array, unless they have no values yet.
        """
        max_rank = None if truncation is None else truncation.max_rank
        factors = Factors(self.framework, array, request, max_rank=max_rank)
        if truncation is not None:
            factors.truncate(truncation)
        left, right = factors.get("left"), factors.get("right")
        values = None if request.method == "qr" else factors.get("values")
        return left, values, right, factors.discarded_weights()

    def contract_blocks(self, call: BlockCall, arrays: tuple[Any, ...], out: Any = None) -> Blocks:
        """The arrays have one type."""
        return blocks.contract(self.framework, call, arrays, out)

    def decompose_blocks(
        self, tensor: Blocks, request: Request, truncation: Truncation | None
    ) -> BlockFactors:
        return blocks.decompose(self.framework, tensor, request, truncation)
