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
    network = _core.plan_network(
        call.subscripts, inputs, output, views.device, options, call.run.on_search
    )
    shape = None if has_out else problem.shape
    runner = _core.Runner(network, framework, like, views.device, shape, problem.dtype)
    runners.add(*key, runner)
    return runner


def leaner_runner(problem: Problem, runner: _core.Runner) -> _core.Runner | None:
    """For a runner whose memory could not be had: one that needs less, if there is any."""
    network, options = runner.network, problem.call.options
    needed = network.intermediate_bytes
    if needed < network.required_workspace and _has_room(problem, needed):
        # The rest of the workspace only saves time.
        options = options._replace(
            optimize=tuple(map(tuple, network.path)), sliced=network.sliced_modes
        )
    elif problem.call.run.shares == 1:
        halves = (
            1 << bits for bits in range((network.required_workspace - 1).bit_length() - 1, 19, -1)
        )
        needed = next((size for size in halves if _has_room(problem, size)), -1)
    else:
        return None
    if needed < 0:
        return None
    try:
        lean = runner_for(problem, options._replace(memory_limit=needed))
    except (MemoryError, ValueError):  # a sum can be too long to do without
        return None
    # Those who run the other shares stay with the first plan's slices.
    keeps_slices = lean.network.sliced_modes == network.sliced_modes
    return lean if keeps_slices or problem.call.run.shares == 1 else None


def _has_room(problem: Problem, workspace_bytes: int) -> bool:
    framework, like = problem.framework, problem.call.operands[0]
    wanted: list[tuple[tuple[int, ...], str]] = [((workspace_bytes,), "uint8")]
    if problem.call.out is None:
        wanted.insert(0, (problem.shape, problem.dtype))
    try:
        with framework.memory_errors():
            return bool([framework.empty(shape, dtype, like) for shape, dtype in wanted])
    except MemoryError:
        return False
