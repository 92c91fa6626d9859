import enum
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from einloom._parse.options import Options
from einloom._parse.subscripts import Subscripts

__version__: str
CPU: int
ELLIPSIS: int
MATH_MODES: dict[str, int]

_Layout: TypeAlias = tuple[str, Sequence[int], Sequence[int] | None]

class Algorithm(enum.IntEnum):
    DEFAULT = ...
    TTGT = ...
    TGETT = ...
    GETT = ...
    DEFAULT_PATIENT = ...

class AutotuneMode(enum.IntEnum):
    NONE = ...
    INCREMENTAL = ...

class CacheMode(enum.IntEnum):
    NONE = ...
    PEDANTIC = ...

class DeterministicMode(enum.IntEnum):
    DETERMINISTIC = ...
    ALLOW_NON_DETERMINISTIC = ...

class EmulationStrategy(enum.IntEnum):
    DEFAULT = ...
    PERFORMANT = ...
    EAGER = ...

class JitMode(enum.IntEnum):
    NONE = ...
    DEFAULT = ...

class Views:
    def key(self) -> bytes: ...
    def __init__(self, arrays: tuple[object, ...], /) -> None: ...
    @property
    def device(self) -> int: ...
    @property
    def are_addressable(self) -> bool: ...
    def extents_and_strides(self) -> list[tuple[list[int], list[int]]]: ...
    def last_may_overlap(self) -> bool: ...

class Network:
    def picture(self) -> str: ...
    def explain(self) -> str: ...
    @property
    def required_workspace(self) -> int: ...
    @property
    def intermediate_bytes(self) -> int: ...
    @property
    def path(self) -> list[list[int]]: ...
    @property
    def slice_count(self) -> int: ...
    @property
    def flops(self) -> float: ...
    @property
    def predicted_seconds(self) -> float: ...
    @property
    def has_groups(self) -> bool: ...
    @property
    def sliced_modes(self) -> tuple[tuple[int, int], ...]: ...

class Runner:
    def __init__(
        self,
        network: Network,
        framework: object,
        like: Any,
        device: int,
        shape: tuple[int, ...] | None,
        dtype: str,
        /,
    ) -> None: ...
    @property
    def network(self) -> Network: ...
    def allocate(self, out: Any, /) -> tuple[Any, Any]: ...
    def run(
        self,
        views: Views,
        memory: tuple[Any, Any],
        progress: Callable[[int, int], object] | None,
        share: int,
        shares: int,
        checkpoint: bytes,
        on_exponent: Callable[[int], object] | None,
        /,
    ) -> Any: ...

class Runners:
    def find(
        self,
        subscripts: Subscripts,
        options: Options,
        placement: Hashable,
        views: Views,
        has_out: bool,
        /,
    ) -> Runner | None: ...
    def add(
        self,
        subscripts: Subscripts,
        options: Options,
        placement: Hashable,
        views: Views,
        has_out: bool,
        runner: Runner,
        /,
    ) -> None: ...
    def run_plain(
        self,
        framework: object,
        subscripts: Subscripts,
        operands: tuple[Any, ...],
        options: Options,
        out: Any,
        /,
    ) -> Any:
        """The short way, for plain arrays. None for a call that must take the long one."""

    def update_plain(
        self,
        framework: object,
        subscripts: Subscripts,
        operands: tuple[Any, ...],
        options: Options,
        out: Any,
        alpha: complex,
        beta: complex,
        /,
    ) -> Any:
        """The same for out = alpha * result + beta * out."""

class Factorization:
    @property
    def rank(self) -> int: ...
    def truncated(
        self, max_rank: int, absolute: float, relative: float, weight: float, absorb: str, /
    ) -> Factorization: ...
    def discarded_weights(self) -> list[float]: ...
    def shape(self, factor: str, /) -> list[int]: ...
    def copy_to(self, factor: str, address: int, /) -> None: ...

def factorize(
    method: str,
    subscripts: str | None,
    views: Views,
    layout: _Layout,
    full: bool,
    vectors: bool,
    upper: bool,
    max_rank: int | None,
    deterministic: str | int,
    stream: int,
    allocate: Callable[[int], tuple[object, int]],
    on_queued: Callable[[Factorization], object],
    /,
) -> Factorization: ...
def kept_rank(
    method: str,
    values: bytes,
    per_entry: int,
    max_rank: int,
    absolute: float,
    relative: float,
    weight: float,
    absorb: str,
    /,
) -> int: ...
def deterministic_mode_name(mode: str | int, /) -> str: ...
def labels_of_factors(subscripts: str, rank: int, /) -> tuple[list[int], list[int], list[int]]: ...
def if_plain_numpy(arrays: tuple[Any, ...]) -> tuple[Any, ...] | None: ...
def combine_math_modes(left: int, right: int, /) -> int: ...
def address(array: object, /) -> int: ...
def analyze(
    subscripts: Subscripts, shapes: Sequence[Sequence[int]], /
) -> tuple[list[list[int]], list[int], list[int]]: ...
def find_path(
    subscripts: Subscripts,
    shapes: Sequence[Sequence[int]],
    search: str,
    effort: float,
    /,
    report: Callable[[float], object] | None = None,
) -> list[list[int]]: ...
def run_from_host(
    subscripts: Subscripts, views: Views, device: int, options: Options, how: object, /
) -> int: ...
def plan_network(
    subscripts: Subscripts,
    inputs: Sequence[_Layout],
    output: _Layout,
    device: int,
    options: Options,
    /,
    report: Callable[[float], object] | None = None,
) -> Network: ...
def keep_for_xla(text: str, device: int, network: Network, /) -> None: ...
def xla_handlers(planner: Callable[[str, int, int], Network], /) -> list[tuple[str, str, Any]]:
    """Each is a target's name, a platform and a capsule."""

def set_library_finder(finder: Callable[[str], str], /) -> None: ...
def synchronize(device: int, stream: int, /) -> None: ...

class Pattern:
    def __init__(
        self, sections: Sequence[Sequence[int]], count: int, coordinates: bytes
    ) -> None: ...
    @staticmethod
    def full(sections: Sequence[Sequence[int]]) -> Pattern: ...
    @property
    def sections(self) -> list[list[int]]: ...
    @property
    def block_count(self) -> int: ...
    @property
    def element_count(self) -> int: ...
    def coordinates(self) -> bytes: ...
    def offsets(self) -> bytes: ...
    def find(self, coordinate: Sequence[int]) -> int | None: ...

class BlockPlan:
    @property
    def pattern(self) -> Pattern: ...
    @property
    def pair_count(self) -> int: ...
    @property
    def required_workspace(self) -> int: ...
    def explain(self) -> str: ...
    def execute(self, views: Views, result: int, workspace: int, stream: int) -> None: ...

def plan_blocks(
    subscripts: Any,
    forms: Sequence[Any],
    result_form: Any,
    factors: bytes,
    device: int,
    options: Any,
) -> BlockPlan: ...

class BlockFactorization:
    @property
    def discarded_weight(self) -> float: ...
    def truncated(
        self, max_rank: int, absolute: float, relative: float, weight: float, absorb: str
    ) -> BlockFactorization: ...
    def pattern(self, factor: str) -> Pattern: ...
    def copy_to(self, factor: str, address: int) -> None: ...

def factorize_blocks(
    method: str,
    subscripts: str,
    views: Views,
    form: Any,
    deterministic: str | int,
    stream: int,
    allocate: Callable[[int], tuple[object, int]],
) -> BlockFactorization: ...
