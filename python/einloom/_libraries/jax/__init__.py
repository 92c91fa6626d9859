"""JAX's arrays, under its transformations and its compiler."""

from typing import Any

import jax

from einloom._engine.blocks import BlockCall, Blocks
from einloom._engine.call import WHOLE, Call
from einloom._engine.factorize import Request, Truncation
from einloom._libraries.jax import einsum, linalg, lowering
from einloom._libraries.jax.arrays import FRAMEWORK, on_one_device
from einloom._libraries.library import Library


class _Jax(Library):
    def einsum(self, call: Call) -> Any:
        if call.out is None and call.run == WHOLE:
            return einsum.einsum(call.subscripts, call.operands, call.options)
        if call.out is not None:
            FRAMEWORK.claim_output(call.out)
        return super().einsum(call._replace(operands=on_one_device(call.operands)))

    def with_result_sharding(self, function: Any, sharding: Any) -> Any:
        return jax.sharding.auto_axes(function, out_sharding=sharding)

    def describe(self, arrays: tuple[Any, ...], result: str) -> tuple[list[Any], int]:
        layouts = [
            (found.dtype.name, found.shape, None)
            for found in jax.eval_shape(lambda *all_: einsum.readable(all_, result), *arrays)
        ]
        return layouts, lowering.device_of(arrays)

    def factorize(self, array: Any, request: Request, *wanted: str) -> list[Any]:
        found = linalg.factorize(array, request)
        return [getattr(found, factor) for factor in wanted]

    def decompose(
        self, array: Any, request: Request, truncation: Truncation | None
    ) -> tuple[Any, Any, Any, Any]:
        return linalg.decompose(array, request, truncation)

    def contract_blocks(self, call: BlockCall, arrays: tuple[Any, ...], out: Any = None) -> Blocks:
        return super().contract_blocks(call, on_one_device(arrays), out)


LIBRARY = _Jax(FRAMEWORK)
