import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from einloom import _core
from einloom._engine.framework import Framework
from einloom._libraries.torch import autocast
from einloom._parse.dtypes import dtype_name, is_complex, promote

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_HAS_C_INTERFACE = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")
_DTYPES = {name: dtype for name, dtype in vars(torch).items() if isinstance(dtype, torch.dtype)}

_records_gradients = torch.is_grad_enabled
_in_func_transform = torch._C._are_functorch_transforms_active
_dispatch_modes = torch._C._len_torch_dispatch_stack
_traces = torch._C._is_tracing


# Such tensors have no memory of their own: zeros that autograd has left out, and wrappers.
_HOLLOW_KEYS = functools.reduce(
    operator.or_,
    (
        torch._C.DispatchKeySet(torch._C._dispatch_key_parse(name)).raw_repr()
        for name in (
            "ZeroTensor",
            "Batched",
            "FuncTorchBatched",
            "FuncTorchGradWrapper",
            "Functionalize",
        )
    ),
)


def is_intercepted(tensors: Sequence[torch.Tensor]) -> bool:
    """Whether PyTorch must see the call as an operator, as when it traces or has fake tensors."""
    return bool(_dispatch_modes() or _traces() or _in_func_transform()) or any(
        tensor.is_meta
        or tensor._python_dispatch
        or (torch.overrides.has_torch_function_unary(tensor) and type(tensor) not in PLAIN_TYPES)
        or torch._C._dispatch_keys(tensor).raw_repr() & _HOLLOW_KEYS
        for tensor in tensors
    )


def is_differentiated(tensors: Sequence[torch.Tensor]) -> bool:
    return (
        _in_func_transform()
        or forward_ad._current_level >= 0
        or (_records_gradients() and any(tensor.requires_grad for tensor in tensors))
    )


def must_see_operator(tensor: torch.Tensor) -> bool:
    return is_differentiated((tensor,)) or is_intercepted((tensor,))


@functools.cache
def _bare_allocator(device: torch.device) -> Any:
    """What PyTorch's compiled code allocates with, in half the time. It takes no device."""
    if device.type == "cuda" and torch.cuda.device_count() > 1:
        return None
    return getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}", None)


def _kind(dtype: str) -> int:
    return 3 if is_complex(dtype) else 2 if "float" in dtype else int(dtype != "bool")


def _promote_pair(first: str, second: str) -> str:
    try:
        return dtype_name(torch.promote_types(_DTYPES[first], _DTYPES[second]))
    except RuntimeError:  # it has no rules for wide unsigned integers
        return promote((first, second))


def _default_type(operand: Any) -> str:
    """What torch.as_tensor() makes of a number or a list."""
    real = dtype_name(torch.get_default_dtype())
    by_kind = {"b": "bool", "i": "int64", "u": "int64", "f": real}
    return by_kind.get(np.asarray(operand).dtype.kind) or promote((real, "complex64"))


class PyTorch(Framework):
    name = "PyTorch"
    namespace = torch
    array_type = torch.Tensor
    sums_ellipses = widens_lone_sums = True
    address = staticmethod(torch.Tensor.data_ptr)

    def export_plain(self, arrays: tuple[Any, ...]) -> tuple[Any, ...] | None:
        for array in arrays:
            if (
                type(array) not in PLAIN_TYPES
                or (array.requires_grad and _records_gradients())
                or array.is_conj()
                or array.is_neg()
            ):
                return None
        if _in_func_transform() or forward_ad._current_level >= 0 or _dispatch_modes() or _traces():
            return None
        if autocast.is_enabled() and any(map(autocast.is_lowered, arrays)):
            return None
        return arrays if _HAS_C_INTERFACE else self.export(arrays)

    def export(self, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
        if _HAS_C_INTERFACE:
            return arrays
        return tuple(
            torch._C._to_dlpack(x) if x.layout is torch.strided and not x.is_meta else x
            for x in arrays
        )

    def make_plain(self, array: Any) -> Any:
        if array.is_meta:
            raise TypeError("a tensor on the meta device has no data")
        if self.is_misaligned(array):
            stored = array.conj() if array.is_conj() else array
            copy = torch.complex(stored.real, stored.imag)
            array = copy.conj() if array.is_conj() else copy
        return array.resolve_conj().resolve_neg()

    def is_misaligned(self, array: Any) -> bool:
        return bool(array.is_complex() and array.data_ptr() % array.element_size())

    def promote(self, operands: Sequence[Any], *dtypes: str) -> str:
        """Tensors with modes decide; those without, and then numbers, can only raise the kind."""
        ranks: tuple[list[str], ...] = ([self.available_type(dtype) for dtype in dtypes], [], [])
        for operand in operands:
            if isinstance(operand, torch.Tensor):
                ranks[0 if operand.ndim else 1].append(self.dtype_of(operand))
            else:
                ranks[0 if np.ndim(operand) else 2].append(_default_type(operand))
        result, *lower = (
            functools.reduce(_promote_pair, dict.fromkeys(rank)) for rank in ranks if rank
        )
        for dtype in lower:
            if _kind(dtype) > _kind(result):
                result = promote((result, "complex64")) if _kind(result) == 2 else dtype
        return result

    def stream_getter(self, device: int) -> Callable[[], int]:
        if device == _core.CPU:
            return super().stream_getter(device)
        return functools.partial(torch._C._cuda_getCurrentRawStream, device)

    def allocator(self, shape: tuple[int, ...], dtype: str, like: Any) -> Callable[[], Any]:
        if bare := _bare_allocator(like.device):
            strides = [1] * len(shape)
            for mode in range(len(shape) - 1, 0, -1):
                strides[mode - 1] = strides[mode] * max(shape[mode], 1)
            return functools.partial(bare, tuple(shape), tuple(strides), _DTYPES[dtype])
        # Keywords and a tuple would double the time of this call.
        template = self.empty((0,), dtype, like)
        return functools.partial(template.new_empty, *(shape or [()]))

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return torch.empty(shape, dtype=_DTYPES[dtype], device=like.device)

    def is_out_of_memory(self, error: RuntimeError) -> bool:
        return isinstance(error, torch.cuda.OutOfMemoryError) or "can't allocate" in str(error)

    def to_numpy(self, array: Any) -> np.ndarray:
        return np.asarray(array.numpy(force=True))

    def from_numpy(self, array: np.ndarray, like: Any) -> Any:
        return torch.from_numpy(array.astype(array.dtype.name)).to(like.device)

    def dtype_of(self, array: Any) -> str:
        if array.layout is not torch.strided or array.is_nested:
            raise TypeError(f"einloom takes dense tensors, not nested ones or {array.layout}")
        return super().dtype_of(array)

    def available_type(self, dtype: str) -> str:
        if dtype not in _DTYPES:
            raise TypeError(f"PyTorch has no type {dtype}")
        return dtype

    def cast(self, array: Any, dtype: str) -> Any:
        return array.to(_DTYPES[dtype])

    def claim_output(self, out: Any) -> None:
        # A backward pass that saved its old values must notice.
        torch.autograd.graph.increment_version(out)

    def adopt(self, operands: Sequence[Any], like: Any) -> tuple[Any, ...]:
        tensors = super().adopt(operands, like)
        # As in PyTorch, a single number on the CPU goes with tensors anywhere.
        device = next((tensor.device for tensor in tensors if not tensor.is_cpu), like.device)
        return tuple(
            tensor.to(device) if tensor.ndim == 0 and tensor.is_cpu else tensor
            for tensor in tensors
        )


FRAMEWORK = PyTorch()
