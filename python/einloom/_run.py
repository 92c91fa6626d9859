"""What `einsum` and a plan's call have in common: factors, progress, ranks and checkpoints."""

import os
from collections.abc import Callable
from math import log10
from typing import Any

from einloom import _mpi
from einloom._block_dispatch import has_blocks
from einloom._dispatch import dispatch
from einloom._engine.call import Call, ProgressCallback
from einloom._engine.compilers import outside_graphs
from einloom._libraries.overriding import are_overriding
from einloom._progress import reporting
from einloom._update import are_neutral, update_in_place, update_through_copy


def run(
    parse: Callable[[], Call],
    alpha: Any,
    beta: Any,
    progress: bool | ProgressCallback,
    comm: Any,
    checkpoint: Any = None,
    strip_exponent: bool = False,
) -> Any:
    """Under MPI the ranks must learn of an error in parsing, so that happens within."""
    if checkpoint is not None or strip_exponent:
        if not are_neutral(alpha, beta):
            raise ValueError("alpha and beta do not go with checkpoint or strip_exponent")
        return _long_run(parse, progress, comm, checkpoint, strip_exponent)
    if are_neutral(alpha, beta):
        return (
            _with_progress(parse(), progress)
            if comm is None
            else _mpi.einsum(comm, parse, progress)
        )
    if comm is not None:
        raise ValueError("alpha and beta do not go with comm; scale the result instead")
    call = parse()
    if progress is False and (updated := update_in_place(call, alpha, beta)) is not None:
        return updated
    return update_through_copy(lambda other: _with_progress(other, progress), call, alpha, beta)


def _with_progress(call: Call, progress: bool | ProgressCallback) -> Any:
    if progress is False:
        return dispatch(*call)
    with reporting(progress) as how:
        return dispatch(*call._replace(run=how))


@outside_graphs
def _long_run(
    parse: Callable[[], Call],
    progress: bool | ProgressCallback,
    comm: Any,
    checkpoint: Any,
    strip_exponent: bool,
) -> Any:
    path = b"" if checkpoint is None else os.fsencode(checkpoint)
    if checkpoint is not None and (not path or b"\0" in path):
        raise ValueError(f"checkpoint is the path of a file, not {checkpoint!r}")
    if comm is not None:
        if strip_exponent:
            raise ValueError("strip_exponent does not go with comm")
        return _mpi.einsum(comm, parse, progress, path)
    call = parse()
    if has_blocks(call.operands, call.out) or are_overriding((*call.operands, call.out)):
        raise TypeError("checkpoint and strip_exponent take plain, dense arrays")
    exponents: list[int] = []
    with reporting(progress) as how:
        result = dispatch(
            *call._replace(
                options=call.options._replace(strips_exponent=bool(strip_exponent)),
                run=how._replace(checkpoint=path, on_exponent=exponents.append),
            )
        )
    return (result, exponents[0] * log10(2)) if strip_exponent else result
