"""Applies a random circuit of two-qubit gates to a state vector on a GPU, through one einsum.

python bench/state_vector.py [--qubits 30] [--depth 20]

The check is that the inverse circuit gives the state back.
"""

import argparse
import functools
import random
import time
from collections.abc import Callable
from typing import Any

import torch

import einloom

Gates = list[tuple[torch.Tensor, int, int]]


def random_gates(qubits: int, depth: int, on_neighbours: bool) -> Gates:
    generator = random.Random(1)
    pairs: list[tuple[int, int]] = []
    for layer in range(depth):
        order = (
            list(range(layer % 2, qubits))
            if on_neighbours
            else generator.sample(range(qubits), qubits)
        )
        pairs += zip(order[::2], order[1::2], strict=False)
    unitaries = torch.linalg.qr(torch.randn(len(pairs), 4, 4, dtype=torch.complex128)).Q
    on_gpu = unitaries.to("cuda", torch.complex64).contiguous()
    return [(gate, *pair) for gate, pair in zip(on_gpu, pairs, strict=True)]


def arguments_of(state: torch.Tensor, gates: Gates) -> list[Any]:
    wires = list(range(state.ndim))
    arguments: list[Any] = [state, wires.copy()]
    for number, (gate, first, second) in enumerate(gates):
        made = [state.ndim + 2 * number, state.ndim + 2 * number + 1]
        arguments += [gate.reshape(2, 2, 2, 2), [*made, wires[first], wires[second]]]
        wires[first], wires[second] = made
    return [*arguments, wires]


def seconds(work: Callable[[], Any]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, default=30)
    parser.add_argument("--depth", type=int, default=20)
    options = parser.parse_args()
    state = torch.randn(2**options.qubits, dtype=torch.complex64, device="cuda")
    shaped = state.view([2] * options.qubits)
    for on_neighbours in (True, False):
        gates = random_gates(options.qubits, options.depth, on_neighbours)
        forward = arguments_of(shaped, gates)
        apply = functools.partial(einloom.einsum, *forward)
        first, again = seconds(apply), seconds(apply)
        inverse = [(gate.mH.resolve_conj(), *pair) for gate, *pair in reversed(gates)]
        back = einloom.einsum(*arguments_of(einloom.einsum(*forward), inverse))
        if not (error := (back.view(-1) - state).norm() / state.norm()) < 1e-5:
            raise AssertionError(f"the inverse circuit errs by {error}")
        steps = map(str.split, einloom.plan(*forward, jit_mode=False).explain().splitlines())
        passes = sum(row[0].isdigit() and float(row[2]) > state.nbytes / 2 for row in steps)
        print(
            f"{len(gates)} gates on {'neighbours' if on_neighbours else 'random pairs'}: "
            f"{passes} passes, {first:.2f} s at first and then {again:.2f} s"
        )


if __name__ == "__main__":
    main()
