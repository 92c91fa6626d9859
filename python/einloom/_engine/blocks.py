"""Block-sparse contractions and factorizations of one library's arrays, without gradients."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

from einloom import _core
from einloom._engine.adapt import layouts_of
from einloom._engine.call import Call
from einloom._engine.evaluate import evaluate
from einloom._engine.factorize import Request, Truncation, memory_source
from einloom._engine.framework import Framework
from einloom._engine.patterns import Pattern, interned
from einloom._parse.dtypes import real_type
from einloom._parse.options import DEFAULTS, Options
from einloom._parse.subscripts import Subscripts

_MOST_PLANS = 512
_MOST_PAIRS = 8_000_000  # of all plans, whose tables take up to 100 bytes for each


class Within(NamedTuple):
    """A dense array, of which only these blocks count."""

    pattern: Pattern


# How an array holds a tensor: as a pattern's blocks one after another, or densely.
Form: TypeAlias = Pattern | Within | None


class BlockCall(NamedTuple):
    subscripts: Subscripts
    forms: tuple[Form, ...]
    result: Form = None  # else it is inferred
    options: Options = DEFAULTS
    factors: bytes = b""  # a complex128 for each block of the first operand


class Blocks(NamedTuple):
    pattern: Pattern
    data: Any


class _Runner(NamedTuple):
    plan: _core.BlockPlan
    pattern: Pattern
    pair_count: int
    new_result: Callable[[], Any]
    new_workspace: Callable[[], Any] | None
    current_stream: Callable[[], int]
    finish: Callable[[Any], Any] | None


_RUNNERS: dict[Hashable, _Runner] = {}


def repeat(
    framework: Framework, call: BlockCall, arrays: tuple[Any, ...], out: Any
) -> Blocks | None:
    """The short way, for plain arrays whose plan an earlier call has left. Otherwise None."""
    exported = framework.export_plain(arrays if out is None else (*arrays, out))
    if exported is None:
        return None
    views = _core.Views(exported)
    runner = _RUNNERS.get((call, framework, views.key()))
    if runner is None or not views.are_addressable:
        return None
    if out is not None:
        if views.last_may_overlap():
            return None
        framework.claim_output(out)
    return _run(framework, runner, views, out)


def contract(
    framework: Framework, call: BlockCall, arrays: tuple[Any, ...], out: Any = None
) -> Blocks:
    """The inputs have one type."""
    arrays = tuple(
        _contiguous(framework, array) if isinstance(form, Pattern) else framework.make_plain(array)
        for form, array in zip(call.forms, arrays, strict=True)
    )
    if out is not None:
        framework.claim_output(out)
    target = out if out is not None and _is_writable(framework, arrays, out) else None
    views = framework.views(arrays if target is None else (*arrays, target))
    key = (call, framework.placement(arrays[0]), views.key())
    runner = _RUNNERS.get(key) or _remember(key, _plan(framework, call, arrays, views))
    found = _run(framework, runner, views, target)
    return found if target is out else Blocks(found.pattern, framework.deliver(found.data, out))


def _contiguous(framework: Framework, data: Any) -> Any:
    plain = framework.make_plain(data)
    if _has_unit_stride(framework.views((plain,))):
        return plain
    return evaluate(framework, Call("i->i", (plain,), DEFAULTS))


def _has_unit_stride(views: _core.Views) -> bool:
    (extent,), (stride,) = views.extents_and_strides()[-1]
    return stride == 1 or extent < 2


def _is_writable(framework: Framework, arrays: tuple[Any, ...], out: Any) -> bool:
    if out.dtype != arrays[0].dtype or not framework.export_plain((out,)):
        return False
    views = framework.views((*arrays, out))
    return views.are_addressable and _has_unit_stride(views) and not views.last_may_overlap()


def _described(form: Form, layout: Any) -> tuple[_core.Pattern | None, bool, Any]:
    if isinstance(form, Within):
        return form.pattern.core, True, layout
    return None if form is None else form.core, False, layout


def _plan(
    framework: Framework, call: BlockCall, arrays: tuple[Any, ...], views: _core.Views
) -> _Runner:
    like = arrays[0]
    dtype = framework.dtype_of(like)
    dense_shape = call.result.pattern.shape if isinstance(call.result, Within) else None
    plan = _core.plan_blocks(
        call.subscripts,
        list(map(_described, call.forms, layouts_of(framework, arrays, views))),
        call.result and _described(call.result, (dtype, dense_shape or (), None)),
        call.factors,
        views.device,
        call.options,
    )
    pattern = interned(plan.pattern)
    shape = (pattern.core.element_count,) if dense_shape is None else dense_shape
    workspace = plan.required_workspace
    return _Runner(
        plan,
        pattern,
        plan.pair_count,
        framework.allocator(shape, dtype, like),
        framework.allocator((workspace,), "uint8", like) if workspace else None,
        framework.stream_getter(views.device),
        framework.finisher(shape or (1,), views.device),
    )


def _remember(key: Hashable, runner: _Runner) -> _Runner:
    """Freeing a table waits for the GPU, so many plans go at once."""
    known = list(_RUNNERS.items())
    pairs = sum(other.pair_count for _, other in known)
    if len(known) >= _MOST_PLANS or pairs > _MOST_PAIRS:
        for oldest, _ in known[: len(known) // 2 + 1]:
            _RUNNERS.pop(oldest, None)
    _RUNNERS[key] = runner
    return runner


def _run(framework: Framework, runner: _Runner, views: _core.Views, out: Any) -> Blocks:
    try:
        result = runner.new_result() if out is None else out
        workspace = runner.new_workspace() if runner.new_workspace else None
    except RuntimeError:
        with framework.memory_errors():
            raise
    address = framework.address
    scratch = 0 if workspace is None else address(workspace)
    runner.plan.execute(views, address(result), scratch, runner.current_stream())
    return Blocks(runner.pattern, result if runner.finish is None else runner.finish(result))


class BlockFactors(NamedTuple):
    left: Blocks
    values: Blocks | None
    right: Blocks
    discarded_weight: float


def decompose(
    framework: Framework, tensor: Blocks, request: Request, truncation: Truncation | None
) -> BlockFactors:
    data = _contiguous(framework, tensor.data)
    views = framework.views((data,))
    (layout,) = layouts_of(framework, (data,), views)
    finish = framework.finisher((1,), views.device)

    def get(factor: str, dtype: str) -> Blocks:
        pattern = interned(found.pattern(factor))
        result = framework.empty((pattern.core.element_count,), dtype, data)
        found.copy_to(factor, framework.address(result))
        return Blocks(pattern, result if finish is None else finish(result))

    with framework.memory_errors():
        found = _core.factorize_blocks(
            request.method,
            str(request.subscripts),
            views,
            _described(tensor.pattern, layout),
            request.deterministic,
            framework.stream_getter(views.device)(),
            memory_source(framework, data, views.device),
        )
        if truncation is not None:
            found = found.truncated(*truncation)
        values = None if request.method == "qr" else get("values", real_type(layout[0]))
        left, right = (get(factor, layout[0]) for factor in ("left", "right"))
    return BlockFactors(left, values, right, found.discarded_weight)
