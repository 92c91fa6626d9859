"""A problem's plan, from the cache or from the planner."""

from einloom import _core
from einloom._engine.adapt import Problem, layouts_of
from einloom._engine.call import SHARED_RUNNERS
from einloom._parse.options import Options


def runner_for(problem: Problem, options: Options) -> _core.Runner:
    framework, call, views = problem.framework, problem.call, problem.views
    like, has_out = call.operands[0], call.out is not None
    key = (call.subscripts, options, framework.placement(like), views, has_out)
    runners = SHARED_RUNNERS if call.runners is None else call.runners
    if known := runners.find(*key):
        return known
    inputs = layouts_of(framework, call.operands, views)
    strides = views.extents_and_strides()[-1][1] if has_out else None
    output = (problem.dtype, problem.shape, strides)
    network = _core.plan_network(call.subscripts, inputs, output, views.device, options)
    shape = None if has_out else problem.shape
    runner = _core.Runner(network, framework, like, views.device, shape, problem.dtype)
    runners.add(*key, runner)
    return runner


def leaner_runner(problem: Problem, runner: _core.Runner) -> _core.Runner | None:
    """Without the part of the workspace that only saves time, if there is such a plan."""
    needed = runner.network.intermediate_bytes
    if needed >= runner.network.required_workspace:
        return None
    try:
        lean = runner_for(problem, problem.call.options._replace(memory_limit=needed))
    except (MemoryError, ValueError):  # a sum can be too long to do without
        return None
    # Those who run the other shares stay with the first plan's slices.
    keeps_slices = lean.network.sliced_modes == runner.network.sliced_modes
    return lean if keeps_slices or problem.call.run.shares == 1 else None
