"""Registers operators so that they act like PyTorch's own under every transform.

`torch.library.custom_op` has no forward mode, and does not differentiate under `torch.func`.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

LIBRARY = torch.library.Library("einloom", "FRAGMENT")

# Under torch.func, the dispatcher comes to an autograd kernel once for each level.
LevelFunction: Any = torch.autograd.function._SingleLevelFunction


def define(
    schema: str,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    vmap: Callable[..., Any],
    autograd: Callable[..., Any] | None = None,
) -> Any:
    """Without `autograd`, the operator must be called where no gradient is recorded."""
    name = LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
    LIBRARY.impl(name, autograd or torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake(f"einloom::{name}", fake, lib=LIBRARY)
    torch.library.register_vmap(f"einloom::{name}", vmap, lib=LIBRARY)
    return getattr(torch.ops.einloom, name).default


def is_recorded(*tensors: torch.Tensor) -> bool:
    """Whether this level of autograd has a derivative to take."""
    return (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)) or (
        forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled()
    )


def apply(function: Any, *arguments: Any) -> Any:
    """The function's first argument is a context in which to call its operator again."""
    if not torch._C._are_functorch_transforms_active():
        return function.apply(torch._C._AutoDispatchBelowAutograd, *arguments)
    backward, forward = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

    # A function's forward() runs with both modes off, but the outer levels must still record.
    @contextlib.contextmanager
    def below() -> Iterator[None]:
        with (
            torch.set_grad_enabled(backward),
            forward_ad._set_fwd_grad_enabled(forward),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            yield

    with enable_single_level_autograd_function():
        return function.apply(below, *arguments)


def batch_first(info: Any, in_dims: Any, *tensors: torch.Tensor) -> list[torch.Tensor]:
    """For the vmap rule of an operator that takes batches anyway."""
    return [
        tensor.expand(info.batch_size, *tensor.shape) if mode is None else tensor.movedim(mode, 0)
        for tensor, mode in zip(tensors, in_dims, strict=False)
    ]
