"""Gives a plan its memory, and queues its work."""

from typing import Any

from einloom import _core
from einloom._engine.adapt import Problem
from einloom._engine.plan import leaner_runner


def run(problem: Problem, runner: _core.Runner) -> Any:
    try:
        with problem.framework.memory_errors():
            memory = runner.allocate(problem.call.out)
    except MemoryError as error:
        if lean := leaner_runner(problem, runner):
            return run(problem, lean)
        if not runner.network.intermediate_bytes:
            raise
        raise MemoryError(
            f"there is no room for the result and {runner.network.intermediate_bytes} bytes of "
            f"intermediate results: {error}"
        ) from None
    how = problem.call.run
    if how.on_slicing is not None:
        how.on_slicing(runner.network.sliced_modes)
    return runner.run(
        problem.views, memory, how.progress, how.share, how.shares, how.checkpoint, how.on_exponent
    )
