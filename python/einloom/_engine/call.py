"""The one record in which a parsed call travels."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from einloom import _core
from einloom._parse.options import Cuts, Options
from einloom._parse.subscripts import Subscripts

ProgressCallback: TypeAlias = Callable[[int, int], object]
SearchCallback: TypeAlias = Callable[[float], object]

SHARED_RUNNERS = _core.Runners()


class Run(NamedTuple):
    """What may differ between calls of one plan."""

    progress: ProgressCallback | None = None
    share: int = 0
    shares: int = 1
    on_slicing: Callable[[Cuts], object] | None = None  # for those who must slice alike
    on_search: SearchCallback | None = None
    checkpoint: bytes = b""
    on_exponent: Callable[[int], object] | None = None


WHOLE = Run()


class Call(NamedTuple):
    subscripts: Subscripts
    operands: tuple[Any, ...]
    options: Options
    out: Any = None
    run: Run = WHOLE
    runners: _core.Runners | None = None  # in place of the shared ones
