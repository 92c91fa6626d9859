"""Times a truncated block-sparse SVD, and a whole DMRG sweep of the Hubbard chain.

python bench/block_dmrg.py [svd] [sweep] [tenpy] [--length 16] [--bond 2048]
"""

import argparse
import copy
import functools
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import block_cases
import block_loops
import torch
from blocks import random_operand

import einloom

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WARM_UP_SWEEPS = 4  # each half of one can make a bond four times as large


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    wait = torch.cuda.synchronize if DEVICE == "cuda" else int
    wait()
    start = time.perf_counter()
    result = work()
    wait()
    return time.perf_counter() - start, result


def svd(_: int, bond: int) -> None:
    """Of a two-site tensor of twice that bond."""
    pair = random_operand(block_cases.hubbard(2 * bond)[0], 1, torch.float64, DEVICE)
    calls = [
        functools.partial(decompose, "astd->asx,xtd", pair, max_rank=2 * bond, absorb="right")
        for decompose in (einloom.linalg.decompose, block_loops.decompose)
    ]
    ours = min(timed(calls[0])[0] for _ in range(4))
    theirs = min(timed(calls[1])[0] for _ in range(2))
    print(f"truncated SVD: {ours * 1e3:.0f} ms, {theirs / ours:.1f} times a loop over the sectors")


def sweep(length: int, bond: int) -> None:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/symmetric_dmrg.py"))
    tools = example["Tools"](functools.partial(torch.as_tensor, device=DEVICE))
    chain = example["Chain"](example["hubbard"](), length, tools)
    for _ in range(WARM_UP_SWEEPS):
        chain.sweep(bond, 0)
    looped = copy.deepcopy(chain)
    looped.tools = tools._replace(einsum=block_loops.einsum, decompose=block_loops.decompose)
    # So that every plan counts, as while the bonds still change.
    einloom._engine.blocks._RUNNERS.clear()
    ours, energy = timed(lambda: chain.sweep(bond, 0))
    reached = max(site.shape[0] for site in chain.sites)
    print(f"a sweep of {length} sites at bond {reached}: {ours:.2f} s, energy {energy:.10f}")
    theirs, energy = timed(lambda: looped.sweep(bond, 0))
    print(f"on a loop: {theirs:.2f} s, energy {energy:.10f}; {theirs / ours:.1f} times")


def tenpy(length: int, bond: int) -> None:
    """On the CPU."""
    import tenpy

    model = tenpy.FermiHubbardChain({"L": length, "U": 4.0, "bc_MPS": "finite"})
    state = tenpy.MPS.from_lat_product_state(model.lat, [["up"], ["down"]])
    options = {
        "trunc_params": {"chi_max": bond, "svd_min": None, "trunc_cut": None},
        "lanczos_params": {"N_min": 4, "N_max": 4},
        "diag_method": "lanczos",
    }
    engine = tenpy.TwoSiteDMRGEngine(state, model, options)
    for _ in range(WARM_UP_SWEEPS):
        engine.sweep()
    seconds = timed(engine.sweep)[0]
    energy = engine.update_stats["E_total"][-1]
    print(f"TeNPy at bond {max(state.chi)}: {seconds:.2f} s, energy {energy:.10f}")


def main() -> None:
    parts = {"svd": svd, "sweep": sweep, "tenpy": tenpy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--length", type=int, default=16)
    parser.add_argument("--bond", type=int, default=2048)
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given.length, given.bond)


if __name__ == "__main__":
    main()
