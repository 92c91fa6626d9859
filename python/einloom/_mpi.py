"""Shares the slices of one einsum among the ranks of an mpi4py communicator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from einloom._dispatch import dispatch
from einloom._engine.adapt import result_shape
from einloom._engine.call import Call, ProgressCallback
from einloom._engine.framework import Framework
from einloom._engine.promotion import is_cast_by_value, result_type
from einloom._libraries.adoption import adopt_call
from einloom._libraries.overriding import refuse_overriding
from einloom._parse.dtypes import check_cast
from einloom._progress import reporting

_ELEMENTS_PER_MESSAGE = 1 << 18
# Cuts halve, so other counts of ranks get unequal shares. These differ by a quarter at most.
_SLICES_PER_RANK = 4


def einsum(
    comm: Any, parse: Callable[[], Call], progress: bool | ProgressCallback, checkpoint: bytes = b""
) -> Any:
    """Whatever can fail on one rank alone, `parse` too, runs before the ranks compare notes."""
    if not hasattr(comm, "Alltoall"):
        raise TypeError(f"comm is an mpi4py communicator, not {type(comm).__name__}")
    rank, size = comm.Get_rank(), comm.Get_size()
    with _Agreement(comm, "subscripts, shapes, types or options") as agreement:
        given = parse()
        refuse_overriding(given.operands, "an einsum with comm")
        library, call = adopt_call(given)
        framework, (subscripts, operands, options, out, *_) = library.framework, call
        result = result_type(framework, call)
        if result == "object":
            raise TypeError("an einsum with comm takes numbers, not objects")
        if is_cast_by_value(call, result):
            check_cast("the result", result, out.dtype.name, options.casting)
        result_shape(framework, call)
        # All that decides the slices. Copies count against the limit, so strides can too.
        copies = [
            options.memory_limit is not None
            and framework.is_copy(framework.make_plain(operand), operand)
            for operand in operands
        ]
        tensors = [(tuple(array.shape), framework.dtype_of(array)) for array in operands]
        agreement.facts = (subscripts, tensors, result, options, copies)

    with (
        _Agreement(comm, "slices") as agreement,
        reporting(progress if rank == 0 else False) as how,
    ):
        slicing: list[tuple[int, int]] = []
        agreement.facts = slicing
        is_half = result.endswith("float16")
        options = options._replace(
            dtype="float32" if is_half else result,
            casting="unsafe",
            min_slices=size if size.bit_count() == 1 else _SLICES_PER_RANK * size,
        )
        own_file = checkpoint and checkpoint + b".%d" % rank
        how = how._replace(share=rank, shares=size, on_slicing=slicing.extend, checkpoint=own_file)
        part = framework.namespace.asarray(dispatch(subscripts, operands, options, None, how))
        flat = part.reshape(-1)
        stripe = min(_ELEMENTS_PER_MESSAGE, -(-len(flat) // size))
        buffers = np.zeros((2, size, stripe), framework.to_numpy(flat[:1]).dtype)

    total = _sum_over_ranks(comm, framework, flat, buffers).reshape(part.shape)
    return framework.deliver(framework.cast(total, result), out)


def _sum_over_ranks(comm: Any, framework: Framework, flat: Any, buffers: np.ndarray) -> Any:
    """In place where the library allows it. Only one message at a time is on the host."""
    step, pieces = max(buffers[0].size, 1), []
    for start in range(0, len(flat), step):
        summed = _add_pairwise(comm, framework.to_numpy(flat[start : start + step]), *buffers)
        piece = framework.from_numpy(summed, flat)
        if framework.is_immutable:
            pieces.append(piece)
        else:
            flat[start : start + step] = piece
    return framework.namespace.concatenate(pieces) if pieces else flat


def _add_pairwise(
    comm: Any, values: np.ndarray, sent: np.ndarray, received: np.ndarray
) -> np.ndarray:
    """MPI's own sums have no fixed order. Each rank adds up one stripe of everyone's values."""
    count = comm.Get_size()
    sent.reshape(-1)[: values.size] = values
    comm.Alltoall(sent.view(np.uint8), received.view(np.uint8))
    with np.errstate(all="ignore"):
        while count > 1:
            half = count // 2
            count -= half
            received[:half] += received[count : count + half]
    comm.Allgather(received[0].view(np.uint8), sent.view(np.uint8))
    total: np.ndarray = sent.reshape(-1)[: values.size].copy()
    return total


class _Agreement:
    """At its end every rank raises if one has, or if their `facts` differ."""

    def __init__(self, comm: Any, subject: str) -> None:
        self._comm = comm
        self._subject = subject
        self.facts: object = None

    def __enter__(self) -> "_Agreement":
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        known = (ValueError, TypeError, MemoryError, KeyboardInterrupt)
        failure = None
        if error is not None:
            shared = next((base for base in known if isinstance(error, base)), RuntimeError)
            failure = (shared, f"{type(error).__name__}: {error}")
        reports = self._comm.allgather((failure, self.facts))
        if error is not None:
            return
        for rank, (other_failure, _) in enumerate(reports):
            if other_failure is not None:
                raise other_failure[0](f"rank {rank} failed with {other_failure[1]}")
        for rank, (_, facts) in enumerate(reports):
            if facts != reports[0][1]:
                raise ValueError(f"rank {rank} and rank 0 differ in their {self._subject}")
