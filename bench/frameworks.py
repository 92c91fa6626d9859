"""Times programs of JAX and PyTorch with einloom's functions in place of the framework's own.

python bench/frameworks.py [--device cuda] [PROGRAM ...]
"""

import argparse
import functools
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import network_cases
import numpy as np
import torch
from case_lists import read_cases, shapes_of

import einloom


def seconds(work: Callable[[], Any], device: str) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        jax.block_until_ready(work())
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def compile_circuit(device: str) -> None:
    network = network_cases.circuit(5, 4, 10, one_qubit_gates=True)
    gates = jax.device_put(
        [np.ones(x, "complex64") for x in network.shapes], jax.devices(device)[0]
    )
    for einsum in (einloom.einsum, jax.numpy.einsum):
        einsum("a,a", gates[0], gates[1])  # loads the compiler
        start = time.perf_counter()
        jax.jit(lambda xs, f=einsum: f(*network.interleaved(xs))).lower(gates).compile()
        print(f"{len(gates)} tensors, {einsum.__module__}: {time.perf_counter() - start:.3f} s")


def in_a_row(work: Callable[[], Any]) -> Any:
    """As in a program, so that the host's wait for the last call hardly counts."""
    for _ in range(30):
        result = work()
    return result


def contractions_under_jit(device: str, einsum: Any = einloom.einsum) -> None:
    ratios = []
    for _, subscripts, extents in read_cases(str(Path(__file__).parent / "cases/tccg.tsv")):
        shapes = shapes_of(subscripts, extents)
        tensors = [torch.randn(x, dtype=torch.float64, device=device) for x in shapes]
        arrays = [jax.numpy.from_dlpack(tensor) for tensor in tensors]
        works = (
            functools.partial(jax.jit(functools.partial(einsum, subscripts)), *arrays),
            functools.partial(einloom.einsum, subscripts, *tensors),
        )
        for work in works:
            seconds(functools.partial(in_a_row, work), device)  # a compiled kernel takes over
        under_jit, own = (seconds(functools.partial(in_a_row, f), device) for f in works)
        ratios.append(under_jit / own)
    mean = statistics.geometric_mean(ratios)
    print(f"tccg in f64, {einsum.__module__} under jit over einloom outside it: {mean:.2f}")


def transformer_loss(einsum: Any, x: Any, layers: list[list[Any]]) -> Any:
    with torch.autocast(x.device.type, dtype=torch.bfloat16):
        for attention, mixing, up, down in layers:
            queries, keys, values = einsum("bsd,tdhe->tbhse", x, attention)
            weights = (einsum("bhse,bhre->bhsr", queries, keys) / 8).softmax(-1)
            x = x + einsum("bhse,hed->bsd", einsum("bhsr,bhre->bhse", weights, values), mixing)
            x = x + einsum("bsf,fd->bsd", einsum("bsd,df->bsf", x, up).relu(), down)
    return x.square().mean()


def train_transformer(device: str) -> None:
    x = torch.randn(32 if device == "cuda" else 2, 256, 512, device=device)
    shapes = [(3, 512, 8, 64), (8, 64, 512), (512, 2048), (2048, 512)]
    layers = [
        [(torch.randn(s, device=device) / 50).requires_grad_() for s in shapes] for _ in range(4)
    ]

    def step(loss: Any, einsum: Any) -> None:
        loss(einsum, x, layers).backward()

    for name, loss in [("eager", transformer_loss), ("compiled", torch.compile(transformer_loss))]:
        ours, theirs = (
            seconds(functools.partial(step, loss, einsum), device)
            for einsum in (einloom.einsum, torch.einsum)
        )
        print(f"transformer, {name}: einloom {1e3 * ours:.1f} ms, PyTorch {1e3 * theirs:.1f} ms")


def split_by_torch(pair: Any, bond: int) -> tuple[Any, Any]:
    u, values, vh = torch.linalg.svd(pair.flatten(2).flatten(0, 1), full_matrices=False)
    right = values[:bond, None] * vh[:bond]
    return u[:, :bond].unflatten(0, pair.shape[:2]), right.unflatten(1, pair.shape[2:])


def split_by_einloom(pair: Any, bond: int) -> tuple[Any, Any]:
    return einloom.linalg.decompose("apqb->apx,xqb", pair, max_rank=bond, absorb="right")[:3:2]


def differentiate_mps(device: str) -> None:
    """A sweep of one gate through truncated SVDs, and the energy of the last bond."""
    like = functools.partial(torch.randn, dtype=torch.float64, device=device)
    gate, hamiltonian = like(2, 2, 2, 2).requires_grad_(), like(2, 2, 2, 2)

    def step(einsum: Any, split: Any, sites: Any) -> None:
        centre = sites[0]
        for site in sites[1:]:
            pair = einsum("apb,bqc,pqrs->arsc", centre, site, gate)
            _, centre = split(pair / pair.norm(), len(site))
        einsum("apqb,pqrs,arsb->", pair, hamiltonian, pair).backward()

    for bond in (32, 128, 512):
        ours, theirs = (
            seconds(functools.partial(step, *functions, like(9, bond, 2, bond)), device)
            for functions in [(einloom.einsum, split_by_einloom), (torch.einsum, split_by_torch)]
        )
        print(f"MPS of bond {bond}: einloom {1e3 * ours:.1f} ms, PyTorch {1e3 * theirs:.1f} ms")


def integers(device: str) -> None:
    """Cases that memory bounds, in int64 over float64."""
    cases: list[tuple[str, list[tuple[int, ...]]]] = [
        ("ab->ba", [(6000, 5000)]),
        ("abc->cab", [(300, 310, 320)]),
        ("ab->a", [(6000, 5000)]),
        ("ab->b", [(6000, 5000)]),
        ("ab,ab->ab", [(6000, 5000)] * 2),
        ("ab,ab->", [(6000, 5000)] * 2),
        ("ab,b->a", [(6000, 5000), (5000,)]),
        ("ab,a->b", [(6000, 5000), (6000,)]),
        ("a,b->ab", [(6000,), (5000,)]),
        ("ab,ba->ab", [(6000, 5000), (5000, 6000)]),
    ]
    ratios = []
    for subscripts, shapes in cases:
        whole = [torch.randint(9, shape, device=device) for shape in shapes]
        works = (
            functools.partial(einloom.einsum, subscripts, *operands)
            for operands in (whole, [x.double() for x in whole])
        )
        own, floating = (seconds(functools.partial(in_a_row, f), device) for f in works)
        ratios.append(own / floating)
    mean = statistics.geometric_mean(ratios)
    print(f"integers: {mean:.2f} in geometric mean;", *(f"{ratio:.2f}" for ratio in ratios))


def main() -> None:
    programs: dict[str, Callable[[str], None]] = {
        "compile": compile_circuit,
        "jit": contractions_under_jit,
        "jit_of_jax": functools.partial(contractions_under_jit, einsum=jax.numpy.einsum),
        "transformer": train_transformer,
        "mps": differentiate_mps,
        "integers": integers,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("programs", nargs="*", default=list(programs), help=", ".join(programs))
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    for name in arguments.programs:
        programs[name](arguments.device)


if __name__ == "__main__":
    main()
