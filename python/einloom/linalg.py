"""QR, SVD and eigh with NumPy's arguments and results, and the same over labelled modes.

Arrays of PyTorch, CuPy and JAX stay in their library and on their device. Signs and phases follow
one convention everywhere. A matrix that is not finite, or whose factors cannot be found, raises
`LinAlgError` with its place in the batch.
"""

import operator
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from einloom import _block_dispatch
from einloom._dispatch import is_being_compiled
from einloom._engine.compilers import outside_graphs
from einloom._engine.factorize import Request, Truncation, as_matrices, with_factorizable_type
from einloom._libraries.adoption import adopt
from einloom._libraries.overriding import are_overriding, refuse_overriding
from einloom._parse.options import setting
from einloom.blocks import BlockTensor

__all__ = ["Decomposition", "LinAlgError", "decompose", "eigh", "qr", "svd"]

# A program may put einloom's functions in their place later.
_numpy_qr, _numpy_svd, _numpy_eigh = np.linalg.qr, np.linalg.svd, np.linalg.eigh


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class Decomposition(NamedTuple):
    """`values` is None for a QR. `discarded_weight` is a float, or for a batch a NumPy array.

    While PyTorch or JAX traces the call, it is an array of that library.
    """

    left: Any
    values: Any
    right: Any
    discarded_weight: Any


def qr(a: Any, mode: str = "reduced", *, deterministic: bool | str | int = True) -> Any:
    """Q and R, whose diagonal is real and not negative. `mode` is "reduced", "complete" or "r"."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f'mode is "reduced", "complete" or "r", not {mode!r}')
    if _overrides(a):
        return _numpy_qr(a, mode)  # type: ignore[call-overload]
    request = _request("qr", deterministic, full=mode == "complete", vectors=mode != "r")
    if mode == "r":
        return _of_matrices(a, request, "right")[0]
    return QRResult(*_of_matrices(a, request, "left", "right"))


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    deterministic: bool | str | int = True,
) -> Any:
    """U, the descending values S, and Vh; or S alone. `hermitian` changes nothing."""
    if _overrides(a):
        return _numpy_svd(a, full_matrices, compute_uv, hermitian)  # type: ignore[call-overload]
    if not compute_uv:
        return _of_matrices(a, _request("svd", deterministic, vectors=False), "values")[0]
    request = _request("svd", deterministic, full=bool(full_matrices))
    return SVDResult(*_of_matrices(a, request, "left", "values", "right"))


def eigh(a: Any, UPLO: str = "L", *, deterministic: bool | str | int = True) -> EighResult:
    """The ascending eigenvalues and their vectors. Only the triangle that `UPLO` names is read."""
    if UPLO not in ("L", "U", "l", "u"):
        raise ValueError(f'UPLO is "L" or "U", not {UPLO!r}')
    if _overrides(a):
        return EighResult(*_numpy_eigh(a, UPLO))  # type: ignore[call-overload]
    request = _request("eigh", deterministic, upper=UPLO in "Uu")
    return EighResult(*_of_matrices(a, request, "values", "left"))


def decompose(
    subscripts: str,
    a: Any,
    method: str = "svd",
    *,
    max_rank: int | None = None,
    cutoff: float = 0.0,
    cutoff_mode: str = "relative",
    absorb: str | None = None,
    deterministic: bool | str | int = True,
) -> Decomposition:
    """Splits a tensor in two, as in "abcd->abx,xcd". Labels in both factors are batch modes.

    The factors and values of a `BlockTensor` are block tensors too, truncated across its sectors.

    Args:
        method: "svd", "qr" or "eigh". Values descend in magnitude.
        max_rank: The most values to keep. At least one is always kept.
        cutoff: Values below it are dropped.
        cutoff_mode: It is "relative" to the largest value, "absolute", or a bound on the discarded
            "weight": the dropped values' share of the sum of all squares.
        absorb: Multiplies the "left" or the "right" factor by the values, or "both" by their roots.
    """
    if not isinstance(subscripts, str):
        raise TypeError(f'subscripts are text such as "abcd->abx,xcd", not {type(subscripts)}')
    modes = ("absolute", "relative", "weight")
    if cutoff_mode not in modes:
        raise ValueError(f"cutoff_mode is one of {', '.join(modes)}, not {cutoff_mode!r}")
    if absorb not in (None, "left", "right", "both"):
        raise ValueError(f'absorb is None, "left", "right" or "both", not {absorb!r}')
    if max_rank is not None and operator.index(max_rank) < 1:
        raise ValueError(f"max_rank must be at least 1, not {max_rank}")
    absolute, relative, weight = (float(cutoff) if mode == cutoff_mode else 0.0 for mode in modes)
    rank = sys.maxsize if max_rank is None else min(int(max_rank), sys.maxsize)
    is_whole = max_rank is None and cutoff == 0 and absorb is None
    truncation = (
        None if is_whole else Truncation(rank, absolute, relative, weight, absorb or "none")
    )

    request = _request(method, deterministic, subscripts=subscripts)
    if _is_compiled_tensor(a) and cutoff == 0:
        from einloom._libraries.torch.compiled import traced_decomposition

        return Decomposition(*traced_decomposition(a, request, truncation))
    return _decompose(a, request, truncation)


@outside_graphs
def _decompose(a: Any, request: Request, truncation: Truncation | None) -> Decomposition:
    if isinstance(a, BlockTensor):
        return Decomposition(*_block_dispatch.decompose(a, request, truncation))
    refuse_overriding((a,), "decompose")
    library, (array,) = adopt((a,))
    array = with_factorizable_type(library.framework, array)
    left, values, right, weights = library.decompose(array, request, truncation)
    if not isinstance(weights, np.ndarray):
        return Decomposition(left, values, right, weights)
    if values is None:
        return Decomposition(left, None, right, 0.0)
    weights = weights.reshape(tuple(values.shape[:-1]))
    return Decomposition(left, values, right, weights if weights.ndim else float(weights))


def _request(method: str, deterministic: Any, **options: Any) -> Request:
    return Request(method, setting("deterministic", deterministic), **options)


def _is_compiled_tensor(a: Any) -> bool:
    return is_being_compiled() and isinstance(a, sys.modules["torch"].Tensor)


def _overrides(a: Any) -> bool:
    return not _is_compiled_tensor(a) and are_overriding((a,))


def _of_matrices(a: Any, request: Request, *wanted: str) -> list[Any]:
    if not _is_compiled_tensor(a):
        return _factorize(a, request, *wanted)
    from einloom._libraries.torch.compiled import traced_factors

    return list(traced_factors(a, request, wanted))


@outside_graphs
def _factorize(a: Any, request: Request, *wanted: str) -> list[Any]:
    library, (array,) = adopt((a,))
    return library.factorize(
        as_matrices(library.framework, array, request.method), request, *wanted
    )
