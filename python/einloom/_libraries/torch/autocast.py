"""The operands that torch.einsum would get under torch.autocast."""

import collections

import torch

from einloom._engine.call import Call
from einloom._libraries.torch.extents import with_example_shapes

is_enabled = torch._C._is_any_autocast_enabled


def settings() -> tuple[torch.dtype | None, ...]:
    if not is_enabled():
        return ()
    return tuple(
        torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        for device in ("cpu", "cuda")
    )


def is_lowered(tensor: torch.Tensor) -> bool:
    device = tensor.device.type
    return (
        tensor.is_floating_point()
        and tensor.dtype is not torch.float64
        and device in ("cpu", "cuda")
        and torch.is_autocast_enabled(device)
        and tensor.dtype is not torch.get_autocast_dtype(device)
    )


def _sums_products(call: Call) -> bool:
    (inputs, output), _ = with_example_shapes(call.subscripts, call.operands)
    holders = collections.Counter(label for term in inputs for label in set(term))
    return any(count > 1 and label not in output for label, count in holders.items())


def lowered(call: Call) -> Call:
    """On the CPU, PyTorch lowers only the matrix products within an einsum."""
    if call.out is not None or call.options.dtype is not None:
        return call
    if all(tensor.is_cpu for tensor in call.operands) and not _sums_products(call):
        return call
    return call._replace(
        operands=tuple(
            tensor.to(torch.get_autocast_dtype(tensor.device.type))
            if is_lowered(tensor)
            else tensor
            for tensor in call.operands
        )
    )
