"""Operands on the host, for a call that names a GPU."""

from typing import Any

from einloom import _core
from einloom._engine.adapt import Problem


def gpu_to_stream_through(problem: Problem) -> int | None:
    """None if the operands already lie where the call wants to compute."""
    wanted, found = problem.call.options.device, problem.views.device
    if wanted is None:
        return None
    kind, _, ordinal = wanted.partition(":")
    if found == _core.CPU:
        return None if kind == "cpu" else int(ordinal or 0)
    if kind == "cpu" or int(ordinal or found) != found:
        raise ValueError(f"device is {wanted!r}, but the operands lie on cuda:{found}")
    return None


def run_from_host(problem: Problem, gpu: int) -> Any:
    framework, call = problem.framework, problem.call
    result, views = call.out, problem.views
    if result is None:
        with framework.memory_errors():
            result = framework.empty(problem.shape, problem.dtype, call.operands[0])
        views = framework.views((*call.operands, result))
    exponent = _core.run_from_host(call.subscripts, views, gpu, call.options, call.run)
    if call.run.on_exponent is not None:
        call.run.on_exponent(exponent)
    return result if result is call.out else framework.deliver(result, None)
