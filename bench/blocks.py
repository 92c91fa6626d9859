"""Checks and times the block-sparse cases: on a GPU against the floor, or on the CPU against TeNPy.

python bench/blocks.py [--dtype float64 complex128 float32] [--cpu] [--cases NAME ...]
"""

import argparse
import functools
import statistics
import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from block_cases import CASES, BlockCase

import einloom
from einloom import _core
from einloom._parse.options import DEFAULTS
from einloom.blocks import BlockTensor


class Work(NamedTuple):
    pairs: int
    multiply_adds: float
    input_elements: int  # of the blocks that have a partner


def summed_labels(case: BlockCase) -> str:
    return "".join(label for label in case.labels(0) if label in case.labels(1))


def work_of(case: BlockCase) -> Work:
    summed = summed_labels(case)
    sides: list[dict[Any, list[int]]] = [defaultdict(list), defaultdict(list)]
    depths = {}
    for operand, side in enumerate(sides):
        keys = case.coordinates(operand)[:, [case.labels(operand).index(x) for x in summed]]
        sizes, own_depths = case.sizes(operand, case.labels(operand)), case.sizes(operand, summed)
        for key, size, depth in zip(map(tuple, keys), sizes.tolist(), own_depths, strict=True):
            side[key].append(size)
            depths[key] = depth
    met = [(sides[0][key], sides[1][key], depths[key]) for key in sides[0].keys() & sides[1].keys()]
    return Work(
        sum(len(a) * len(b) for a, b, _ in met),
        sum(sum(a) * sum(b) / depth for a, b, depth in met),
        sum(sum(a) + sum(b) for a, b, _ in met),
    )


def random_operand(case: BlockCase, operand: int, dtype: Any, device: str) -> BlockTensor:
    size = int(case.sizes(operand, case.labels(operand)).sum())
    data = torch.randn(size, dtype=dtype, device=device)
    return BlockTensor.from_flat(case.sections(operand), case.coordinates(operand), data)


def check(case: BlockCase, a: BlockTensor, b: BlockTensor, result: BlockTensor) -> None:
    """Some blocks, against a loop over their pairs in double precision."""
    wide = torch.complex128 if a.dtype.is_complex else torch.float64
    for block in np.linspace(0, len(result.coordinates) - 1, 6).astype(int):
        sections = dict(zip(case.labels(2), result.coordinates[block], strict=True))
        expected = torch.zeros_like(result[result.coordinates[block]], dtype=wide)
        summed = summed_labels(case)
        for depth in np.ndindex(*(len(case.modes[label].extents) for label in summed)):
            sections.update(zip(summed, depth, strict=True))
            left, right = (tuple(sections[x] for x in case.labels(i)) for i in (0, 1))
            if left in a and right in b:
                expected += torch.einsum(case.subscripts, a[left].to(wide), b[right].to(wide))
        error = (result[result.coordinates[block]] - expected).abs().max()
        if not error <= 200 * torch.finfo(a.dtype).eps * max(expected.abs().max(), 1):
            raise AssertionError(f"{case.name}: block {result.coordinates[block]} errs by {error}")


def device_seconds(work: Callable[[], Any]) -> float:
    """The calls are queued while the GPU is kept busy."""
    times = []
    count = 1
    for _ in range(4):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(4_000_000)
        start.record()
        for _ in range(count):
            work()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 1e3 / count)
        count = int(min(max(0.005 / times[-1], 1), 30))
    return float(statistics.median(times[1:]))


def queueing_seconds(work: Callable[[], Any]) -> float:
    on_host = statistics.median(timeit.repeat(work, number=1, repeat=15))
    torch.cuda.synchronize()
    return on_host


def host_seconds(work: Callable[[], Any], count: int = 5) -> float:
    times = []
    kept = []  # freeing a plan or a result is no part of making it
    for _ in range(count):
        start = time.perf_counter()
        kept.append(work())
        times.append(time.perf_counter() - start)
        del kept[:-1]
    return min(times)


def planning_seconds(case: BlockCase, *operands: BlockTensor) -> float:
    dtype = str(operands[0].dtype).removeprefix("torch.")
    forms = [(x._pattern.core, False, (dtype, x.data.shape, None)) for x in operands]
    device = operands[0].data.get_device()
    return host_seconds(
        lambda: _core.plan_blocks(case.subscripts, forms, None, b"", device, DEFAULTS)
    )


def ceilings(dtype: Any) -> tuple[float, float]:
    """Multiply-adds and bytes per second. It prints them too."""
    square = torch.randn(4096, 4096, dtype=dtype, device="cuda")
    rate = 4096**3 / device_seconds(lambda: square @ square)
    source, target = torch.randn(2, 1 << 28, device="cuda")
    bandwidth = 2 * source.nbytes / device_seconds(lambda: target.copy_(source))
    print(
        f"{torch.cuda.get_device_name()}, {dtype}: {bandwidth / 1e12:.2f} TB/s, "
        f"{rate / 1e12:.1f} T multiply-adds/s"
    )
    return rate, bandwidth


def on_gpu(cases: list[BlockCase], dtype: Any) -> None:
    rate, bandwidth = ceilings(dtype)
    print(f"{'case':24}  pairs  floor us  / floor  host us  plan us")
    ratios = []
    for case in cases:
        a, b = (random_operand(case, operand, dtype, "cuda") for operand in (0, 1))
        call = functools.partial(einloom.einsum, case.subscripts, a, b)
        work, result = work_of(case), call()
        check(case, a, b, result)
        moved = (work.input_elements + len(result.data)) * dtype.itemsize
        floor = max(work.multiply_adds / rate, moved / bandwidth)
        del result
        seconds, on_host = device_seconds(call), queueing_seconds(call)
        ratios.append(seconds / floor)
        print(
            f"{case.name:24} {work.pairs:6} {floor * 1e6:9.1f} {ratios[-1]:8.2f} "
            f"{on_host * 1e6:8.1f} {planning_seconds(case, a, b) * 1e6:8.0f}"
        )
    print(f"geometric mean of time / floor: {statistics.geometric_mean(ratios):.2f}")


def in_tenpy(case: BlockCase, operand: int, tensor: BlockTensor) -> Any:
    from tenpy.linalg import np_conserved

    labels, summed = case.labels(operand), summed_labels(case)
    charges = np_conserved.ChargeInfo([case.modulus or 1] * case.modes[labels[0]].charges.shape[1])
    legs = []
    for label in labels:
        mode = case.modes[label]
        is_outgoing = label in (summed * operand if case.modulus else case.outgoing[operand])
        starts = np.cumsum((0, *mode.extents))
        legs.append(
            np_conserved.LegCharge.from_qind(
                charges, starts, mode.charges, -1 if is_outgoing else 1
            )
        )
    array = np_conserved.zeros(legs, tensor.data.numpy().dtype, labels=list(labels))
    array._qdata = np.array(tensor.coordinates, np.intp)
    array._data = [tensor[coordinate].numpy() for coordinate in tensor.coordinates]
    array._qdata_sorted = False
    array.isort_qdata()
    return array


def on_cpu(cases: list[BlockCase], dtype: Any) -> None:
    import tenpy

    if not tenpy.tools.optimization.have_cython_functions:
        raise SystemExit("TeNPy lacks its compiled extension")
    print(f"{'case':24}  pairs  einloom ms  TeNPy ms  speed-up  plan us")
    gains = []
    for case in cases:
        if (work := work_of(case)).input_elements > 2e8 or work.multiply_adds > 1e11:
            continue
        a, b = (random_operand(case, operand, dtype, "cpu") for operand in (0, 1))
        check(case, a, b, einloom.einsum(case.subscripts, a, b))
        arrays = [x.with_data(x.data.numpy()) for x in (a, b)]
        ours = host_seconds(functools.partial(einloom.einsum, case.subscripts, *arrays))
        # TeNPy leaves the result's modes in its own order.
        axes = [list(summed_labels(case))] * 2
        theirs = host_seconds(
            functools.partial(
                tenpy.linalg.np_conserved.tensordot,
                in_tenpy(case, 0, a),
                in_tenpy(case, 1, b),
                axes,
            )
        )
        gains.append(theirs / ours)
        print(
            f"{case.name:24} {work.pairs:6} {ours * 1e3:11.1f} {theirs * 1e3:9.1f} "
            f"{gains[-1]:9.2f} {planning_seconds(case, a, b) * 1e6:8.0f}"
        )
    print(f"geometric mean of the speed-up: {statistics.geometric_mean(gains):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", nargs="+", default=["float64"])
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--cases", nargs="+", default=[""], help="parts of their names")
    given = parser.parse_args()
    cases = [case for case in CASES if any(part in case.name for part in given.cases)]
    for dtype in given.dtype:
        (on_cpu if given.cpu or not torch.cuda.is_available() else on_gpu)(
            cases, getattr(torch, dtype)
        )


if __name__ == "__main__":
    main()
