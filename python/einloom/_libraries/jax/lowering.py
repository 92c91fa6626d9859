"""A network as one call of XLA's foreign function interface."""

import ast
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from einloom import _core
from einloom._engine.backward import Labelled
from einloom._parse.options import Options

# What is planned for if a program is lowered for a GPU on a machine that has none.
_TYPICAL_GPU = ("gpu_arch", 90)


def _gpus() -> Sequence[Any]:
    try:
        return jax.local_devices(backend="cuda")  # type: ignore[no-any-return]
    except RuntimeError:
        return ()


def device_of(arrays: Sequence[Any]) -> int:
    """Where a call on them will probably run."""
    placed = [x for x in arrays if not isinstance(x, jax.core.Tracer)]
    found = (
        min(placed, key=lambda x: not x.committed).addressable_shards[0].device
        if placed
        else jax.local_devices()[0]
    )
    return int(found.local_hardware_id) if found in _gpus() else _core.CPU


def _plan(text: str, device: int, **changes: Any) -> _core.Network:
    labelled, inputs, output, options = ast.literal_eval(text)
    return _core.plan_network(
        labelled, inputs, output, device, Options(*options)._replace(**changes)
    )


def _plan_while_running(text: str, device: int, workspace_bytes: int) -> _core.Network:
    """For a program that was lowered in another process, or for another device."""
    network = _plan(text, device)
    if network.required_workspace <= workspace_bytes:
        return network
    return _plan(text, device, memory_limit=workspace_bytes)


def call_network(
    operands: Sequence[Any], result: Any, labelled: Labelled, options: Options, platform: str
) -> Any:
    """The workspace is a second result, so XLA plans it with its own buffers and can capture the
    call in a command buffer."""
    inputs = tuple((x.dtype.name, x.shape, None) for x in operands)
    text = repr((labelled, inputs, (result.dtype.name, result.shape, None), tuple(options)))
    gpus = _gpus() if platform == "cuda" else ()
    if platform == "cpu" or gpus:
        device = gpus[0].local_hardware_id if gpus else _core.CPU
        network = _plan(text, device)
        _core.keep_for_xla(text, device, network)
    else:
        network = _plan(text, _core.CPU, preference=(*options.preference, _TYPICAL_GPU))
    workspace = jax.core.ShapedArray((network.required_workspace,), np.uint8)
    return jax.ffi.ffi_call("einloom_einsum", (result, workspace))(*operands, call=text)[0]


for _target, _platform, _handler in _core.xla_handlers(_plan_while_running):
    jax.ffi.register_ffi_target(_target, _handler, platform=_platform)
