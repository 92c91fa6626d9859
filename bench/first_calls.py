"""Times what a call costs the host, beside NumPy and PyTorch: the first of a process, the first of
a shape, and a repeated one. With a GPU it also watches memory over many distinct shapes.

    python bench/first_calls.py [--shapes 100000]
"""

import argparse
import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

import einloom

TINY = ("i,i->", "ij,j->i", "ij,jk->ik", "abc,cd->dba", "bij,bjk->bik", "ij,jk,kl->il")
Maker = Callable[[list[int]], Any]


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def operands_of(subscripts: str, extents: dict[str, int], make: Maker) -> list[Any]:
    return [make([extents[x] for x in term]) for term in subscripts.split("->")[0].split(",")]


def labels_of(subscripts: str) -> list[str]:
    return sorted(filter(str.isalpha, set(subscripts)))


def repeated_us(einsum: Callable[..., Any], subscripts: str, make: Maker) -> float:
    """In batches that a GPU's queue takes without blocking."""
    operands = operands_of(subscripts, dict.fromkeys(labels_of(subscripts), 4), make)

    def batch() -> None:
        for _ in range(200):
            einsum(subscripts, *operands)

    times = []
    for _ in range(25):
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(seconds_of(batch))
    return statistics.median(times) / 200 * 1e6


def new_shape_us(einsum: Callable[..., Any], subscripts: str, make: Maker) -> float:
    labels = labels_of(subscripts)
    choices = range(2, 2 + round(100 ** (1 / len(labels))))
    return 1e6 * statistics.median(
        seconds_of(
            functools.partial(
                einsum,
                subscripts,
                *operands_of(subscripts, dict(zip(labels, x, strict=True)), make),
            )
        )
        for x in itertools.product(choices, repeat=len(labels))
    )


def compare(name: str, peer: Callable[..., Any], make: Maker) -> None:
    print(f"{name:16} new shape us      peer  repeated us      peer")
    for subscripts in TINY:
        figures = (
            measure(einsum, subscripts, make)
            for measure in (new_shape_us, repeated_us)
            for einsum in (einloom.einsum, peer)
        )
        print(f"{subscripts:16}", *(f"{figure:11.2f}" for figure in figures))


def distinct_products(count: int) -> Iterator[tuple[Any, Any]]:
    matrix = torch.ones(2048, 2048, device="cuda")
    for number in range(count):
        yield matrix[: 1 + number % 1000, :64], matrix[:64, : 1 + number // 1000 * 7]


def watch_memory(count: int) -> None:
    print(f"host and device MB over {count} shapes:", end="")
    for number, pair in enumerate(distinct_products(count), 1):
        einloom.einsum("ab,bc->ac", *pair)
        if number % (count // 5) == 0:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            free, total = torch.cuda.mem_get_info()
            print(f" {pages * 4096e-6:.0f}/{(total - free) * 1e-6:.0f}", end="")
    pairs = list(distinct_products(5000))
    for _ in range(2):
        times = [seconds_of(functools.partial(einloom.einsum, "ab,bc->ac", *x)) for x in pairs]
        print(f"\na loop over 5000 shapes: {statistics.median(times) * 1e6:.1f} us a call", end="")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, default=100_000)
    shapes = parser.parse_args().shapes
    for device in ("cpu", "cuda")[: 1 + torch.cuda.is_available()]:
        make = functools.partial(torch.ones, dtype=torch.float64, device=device)
        first = functools.partial(einloom.einsum, "ij,jk->ki", make([3, 3]), make([3, 3]))
        print(f"the first call on torch's {device} tensors: {seconds_of(first) * 1e3:.1f} ms")
        compare(f"torch, {device}", torch.einsum, make)
    compare("NumPy", np.einsum, np.ones)
    if torch.cuda.is_available():
        watch_memory(shapes)


if __name__ == "__main__":
    main()
