"""A problem's plan, from the cache or from the planner."""

from einloom import _core
from einloom._engine.adapt import Problem, layouts_of
from einloom._engine.call import SHARED_RUNNERS
from einloom._parse.options import Options

_MOST_RUNNERS = 1024


def runner_for(problem: Problem, options: Options) -> _core.Runner:
    framework, call, views = problem.framework, problem.call, problem.views
    like = call.operands[0]
    runners = SHARED_RUNNERS if call.runners is None else call.runners
    key = _core.key_of(
        call.subscripts, options, framework.placement(like), views, call.out is not None
    )
    if known := runners.get(key):
        return known
    inputs = layouts_of(framework, call.operands, views)
    strides = None if call.out is None else views.extents_and_strides()[-1][1]
    output = (problem.dtype, problem.shape, strides)
    network = _core.plan_network(call.subscripts, inputs, output, views.device, options)
    runner = _core.Runner(
        network,
        len(inputs),
        framework.allocator(problem.shape, problem.dtype, like),
        framework.allocator((network.required_workspace,), "uint8", like),
        framework.address,
        framework.stream_getter(views.device),
        framework.finisher(problem.shape, views.device) if call.out is None else None,
    )
    if len(runners) >= _MOST_RUNNERS:
        for oldest in list(runners)[: _MOST_RUNNERS // 4]:
            runners.pop(oldest, None)
    runners[key] = runner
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
