"""Tensor contractions for NumPy, PyTorch, CuPy and JAX arrays, on the CPU and on NVIDIA GPUs."""

from einloom import _core, _toolkit, blocks, linalg
from einloom._core import (
    Algorithm,
    AutotuneMode,
    CacheMode,
    DeterministicMode,
    EmulationStrategy,
    JitMode,
    __version__,
)
from einloom._delegated import abs as abs
from einloom._delegated import log10 as log10
from einloom._delegated import max as max
from einloom._delegated import stack
from einloom._einsum import einsum, tensordot, transpose
from einloom._math_mode import MathMode
from einloom._plan import Plan, find_path, plan

_core.set_library_finder(_toolkit.find_library)

__all__ = [
    "Algorithm",
    "AutotuneMode",
    "CacheMode",
    "DeterministicMode",
    "EmulationStrategy",
    "JitMode",
    "MathMode",
    "Plan",
    "__version__",
    "blocks",
    "einsum",
    "find_path",
    "linalg",
    "plan",
    "stack",
    "tensordot",
    "transpose",
]
