"""Times einloom.linalg beside torch.linalg and bare cuSOLVER on a GPU, and a step of DMRG.

Errors are the Frobenius norm of the last matrix's residual over its own, in roundings.
"""

import argparse
import functools
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cusolver
import torch

from einloom import linalg

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import dmrg
import dmrg_lanczos

BATCHES = [(1000, 32), (256, 64), (64, 128)]
SINGLES = [(1, 32), (1, 128), (1, 256), (1, 1024), (1, 2048)]
# Routines that take one matrix at a time are timed on so many, and scaled up.
SAMPLE = 4


def milliseconds(work: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < 2 or (len(times) < 30 and sum(times) < 0.1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3, result


def test_matrices(method: str, count: int, size: int, dtype: Any, is_graded: bool) -> Any:
    """Graded values fall evenly through 20 decades."""
    a = torch.randn(count, size, size, dtype=dtype, device="cuda")
    if not is_graded:
        return a + a.mH if method == "eigh" else a
    u = linalg.qr(a).Q
    v = u if method == "eigh" else linalg.qr(torch.randn_like(a)).Q
    return u * torch.logspace(0, -20, size, dtype=torch.float64, device="cuda").to(dtype) @ v.mH


def error_of(method: str, a: Any, factors: Any) -> float:
    first, *others = (factor[-1] for factor in factors)
    if method == "qr":
        product = first @ others[0]
    elif method == "svd":
        product = first * others[0] @ others[1]
    else:
        product = others[0] * first @ others[0].mH
    return float((product - a[-1]).norm() / a[-1].norm() / torch.finfo(a.dtype).eps)


def compare(method: str, a: Any, with_peers: bool) -> str:
    """torch's QR is cuSOLVER's geqrf and orgqr, and its SVD is gesvdj or gesvdjBatched."""
    sample = a[:SAMPLE]
    contenders: dict[str, tuple[Any, Callable[[], Any]]] = {
        "einloom": (a, functools.partial(getattr(linalg, method), a))
    }
    if with_peers:
        contenders["torch"] = a, functools.partial(getattr(torch.linalg, method), a)
        if method == "svd":
            contenders |= {
                name: (sample, cusolver.svd(name, sample)) for name in ("gesvdp", "gesvd")
            }
        elif method == "eigh":
            contenders["syevd"] = sample, cusolver.eigh("syevd", sample)
            contenders["syevBatched"] = a, cusolver.eigh("syevBatched", a)
    cells = []
    for name, (given, work) in contenders.items():
        taken, factors = milliseconds(work)
        error = error_of(method, given, factors)
        cells.append(f"{name} {taken * len(a) / len(given):.3g} ({error:.2g})")
    return ", ".join(cells)


def compare_truncated(a: Any) -> str:
    whole, _ = milliseconds(functools.partial(linalg.svd, a))
    cells = [f"whole {whole:.3g}"]
    for part in (2, 4, 16):
        rank = a.shape[-1] // part
        taken, (u, s, vh, _) = milliseconds(
            functools.partial(linalg.decompose, "zab->zax,zxb", a, max_rank=rank)
        )
        error = (u.mH @ a - s[..., None] * vh).norm() / a.norm() / torch.finfo(a.dtype).eps
        cells.append(f"1/{part} {taken:.3g} ({error:.2g})")
    return ", ".join(cells)


def split_by_torch(pair: Any, bond: int, absorb: str) -> tuple[Any, Any]:
    """For a step to the right."""
    u, s, vh = torch.linalg.svd(pair.flatten(2).flatten(0, 1), full_matrices=False)
    return u[:, :bond].unflatten(0, (-1, 2)), (s[:bond, None] * vh[:bond]).unflatten(1, (2, -1))


def time_dmrg_step(bond: int) -> None:
    left, _, _, _, right = (torch.from_numpy(x).cuda() for x in dmrg_lanczos.random_problem(bond))
    mpo = torch.from_numpy(dmrg.heisenberg_mpo()).cuda()
    sites = list(torch.randn(2, bond, 2, bond, dtype=torch.float64, device="cuda"))
    for name, tools in (
        ("einloom", dmrg.Tools()),
        ("torch", dmrg.Tools(torch.einsum, split_by_torch)),
    ):
        step = functools.partial(dmrg.step, (left, right), sites, mpo, bond, True, tools)
        taken, (energy, *_) = milliseconds(step)
        print(f"a DMRG step at bond {bond} on {name}: {taken:.1f} ms, energy {energy:.10f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["qr", "svd", "eigh"], help="or truncated")
    parser.add_argument("--types", nargs="+", default=["float64", "complex128"])
    parser.add_argument(
        "--shapes",
        nargs="+",
        type=lambda text: tuple(map(int, text.split("x"))),
        default=BATCHES + SINGLES,
        help="as COUNTxSIZE",
    )
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    with_peers = not arguments.no_peers
    print(f"{torch.cuda.get_device_name()}: milliseconds (error)")
    for method in arguments.methods:
        for name in arguments.types:
            for count, size in arguments.shapes:
                for kind in ("random", "graded"):
                    a = test_matrices(method, count, size, getattr(torch, name), kind == "graded")
                    is_part = method == "truncated"
                    cells = compare_truncated(a) if is_part else compare(method, a, with_peers)
                    print(f"{method} {name} {count}x{size} {kind}: {cells}")
    if with_peers and "svd" in arguments.methods:
        time_dmrg_step(1024)


if __name__ == "__main__":
    main()
