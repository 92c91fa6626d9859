"""Gives a plan its memory, and queues its work."""

from typing import Any

from einloom import _core
from einloom._engine.adapt import Problem
from einloom._engine.call import SHARED_RUNNERS, Runners
from einloom._engine.framework import Framework
from einloom._engine.plan import leaner_runner
from einloom._parse.options import Options
from einloom._parse.subscripts import Subscripts


def repeat(
    framework: Framework,
    subscripts: Subscripts,
    operands: tuple[Any, ...],
    options: Options,
    out: Any,
    runners: Runners | None,
) -> Any:
    """The short way, for plain arrays whose plan an earlier call has left. Otherwise None."""
    exported = framework.export_plain(operands if out is None else (*operands, out))
    if exported is None:
        return None
    if out is not None:
        framework.claim_output(out)
    known = SHARED_RUNNERS if runners is None else runners
    return _core.repeat(known, subscripts, options, framework, exported, out)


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
            f"intermediate results, which a memory_limit would slice: {error}"
        ) from None
    progress, share, shares, on_slicing = problem.call.run
    if on_slicing is not None:
        on_slicing(runner.network.sliced_modes)
    return runner.run(problem.views, memory, progress, share, shares)
