"""Checks and times expressions of several operands: on a GPU against the floor and PyTorch, or on
the CPU against opt_einsum on NumPy, at a tenth of the size.

    python bench/chains.py [LIST.tsv] [--dtype float64 ...] [--cpu] [--gradients] [--cases NAME ...]

The floor counts the operations of the best order, and the bytes of the inputs and the result alone.
"""

import argparse
import functools
import math
import statistics
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import opt_einsum
import torch
from blocks import ceilings, device_seconds
from case_lists import Case, read_cases, shapes_of

import einloom

Rows = Iterator[tuple[str, list[float]]]


def operands_of(case: Case, dtype: Any, device: str) -> list[torch.Tensor]:
    shapes = shapes_of(case.subscripts, case.extents)
    return [torch.randn(shape, dtype=dtype, device=device) for shape in shapes]


def peer_of(case: Case) -> Any:
    shapes = shapes_of(case.subscripts, case.extents)
    return opt_einsum.contract_expression(case.subscripts, *shapes, optimize="auto-hq")


def check(case: Case, found: torch.Tensor, expected: torch.Tensor) -> None:
    found, expected = found.reshape(-1), expected.reshape(-1)
    error = (found - expected).abs().max() / expected.abs().max()
    if not error <= 2000 * torch.finfo(found.dtype).eps:
        raise AssertionError(f"{case.name} errs by {error}")


def on_gpu(cases: list[Case], dtype: Any) -> Rows:
    def contiguous(peer: Any) -> Any:
        return peer().contiguous()

    rate, bandwidth = ceilings(dtype)
    print(f"{'time / floor':24}    no JIT  with JIT   PyTorch")
    for case in cases:
        operands = operands_of(case, dtype, "cuda")
        peer = functools.partial(peer_of(case), *operands)
        expected = peer()
        least = einloom.plan(case.subscripts, *operands, optimize="optimal", jit_mode=False).flops
        floor = max(least / 2 / rate, sum(x.nbytes for x in (*operands, expected)) / bandwidth)
        calls: list[Callable[[], Any]] = []
        for jit in (False, True):
            plan = einloom.plan(case.subscripts, *operands, jit_mode=jit)
            check(case, plan(*operands), expected)
            calls.append(functools.partial(plan, *operands))
        calls.append(functools.partial(contiguous, peer))
        yield case.name, [device_seconds(call) / floor for call in calls]


def with_gradients(cases: list[Case], dtype: Any) -> Rows:
    def differentiate(contract: Any, operands: list[torch.Tensor], seed: torch.Tensor) -> Any:
        wanted = [operand for operand in operands if operand.requires_grad]
        return torch.autograd.grad(contract(*operands), wanted, seed)

    print(f"{'PyTorch / einloom':24} of the large    of all")
    for case in cases:
        operands = operands_of(case, dtype, "cuda")
        contracts = (functools.partial(einloom.einsum, case.subscripts), peer_of(case))
        seed = torch.randn_like(contracts[0](*operands))
        figures = []
        for least_size in (10_000, 0):
            for operand in operands:
                operand.requires_grad_(operand.numel() >= least_size)
            ours, theirs = (functools.partial(differentiate, f, operands, seed) for f in contracts)
            for found, expected in zip(ours(), theirs(), strict=True):
                check(case, found, expected)
            figures.append(device_seconds(theirs) / device_seconds(ours))
        yield case.name, figures


def with_constants(cases: list[Case], dtype: Any) -> Rows:
    """The operand with the most modes among the small ones keeps a twentieth of its elements."""
    _, bandwidth = ceilings(dtype)
    print(f"{'time / memory floor':24}     dense    no JIT  with JIT")
    for case in cases:
        torch.manual_seed(1)  # the kernel cache then knows the pattern
        operands = operands_of(case, dtype, "cuda")
        position = max(
            range(len(operands)), key=lambda i: (operands[i].numel() < 1e5, operands[i].ndim)
        )
        operands[position] *= torch.rand_like(operands[position].real) < 0.05
        others = operands[:position] + operands[position + 1 :]
        calls = [
            functools.partial(einloom.plan(case.subscripts, *operands, jit_mode=True), *operands)
        ]
        for jit in (False, True):
            plan = einloom.plan(case.subscripts, *operands, constants=[position], jit_mode=jit)
            calls.append(functools.partial(plan, *others))
            check(case, calls[-1](), calls[0]())
        floor = sum(x.nbytes for x in (*operands, calls[0]())) / bandwidth
        yield case.name, [device_seconds(call) / floor for call in calls]


def at_a_tenth(case: Case) -> Case:
    """Shortens the longest mode. A state of qubits loses three that no gate touches."""
    label = max(case.extents, key=lambda x: case.extents[x])
    if case.extents[label] >= 10:
        return case._replace(extents=case.extents | {label: math.ceil(case.extents[label] / 10)})
    state, result = case.subscripts.split(",")[0], case.subscripts.split("->")[1]
    idle = [x for x in state if x in result][:3]
    return case._replace(subscripts="".join(x for x in case.subscripts if x not in idle))


def on_cpu(cases: list[Case], dtype: Any) -> Rows:
    def in_row_major(peer: Any, arrays: list[Any]) -> Any:
        return np.ascontiguousarray(peer(*arrays))

    print(f"{'':24}        ms  opt_einsum / einloom")
    for case in map(at_a_tenth, cases):
        arrays = [operand.numpy() for operand in operands_of(case, dtype, "cpu")]
        ours = functools.partial(einloom.einsum, case.subscripts, *arrays)
        theirs = functools.partial(in_row_major, peer_of(case), arrays)
        check(case, torch.tensor(ours()), torch.tensor(theirs()))
        seconds, peer = (min(timeit.repeat(call, number=1, repeat=4)) for call in (ours, theirs))
        yield case.name, [seconds * 1e3, peer / seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", nargs="?", default=Path(__file__).parent / "cases/chains.tsv")
    parser.add_argument("--dtype", nargs="+", default=["float64"])
    parser.add_argument("--cases", nargs="+")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--gradients", action="store_true", help="time forward and backward")
    parser.add_argument("--constants", action="store_true", help="with a sparse constant")
    arguments = parser.parse_args()
    listed = read_cases(arguments.list)
    cases = [case for case in listed if not arguments.cases or case.name in arguments.cases]
    measure = on_cpu if arguments.cpu else with_gradients if arguments.gradients else on_gpu
    measure = with_constants if arguments.constants else measure
    for dtype in arguments.dtype:
        rows = []
        for name, figures in measure(cases, getattr(torch, dtype)):
            print(f"{name:24}", *(f"{figure:9.2f}" for figure in figures))
            rows.append(figures)
        means = map(statistics.geometric_mean, zip(*rows, strict=True))
        print(f"{'geometric mean':24}", *(f"{mean:9.2f}" for mean in means))


if __name__ == "__main__":
    main()
