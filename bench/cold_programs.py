"""Times two programs that run once, each in a new process on a GPU, with einloom and with PyTorch.

    python bench/cold_programs.py

The clock starts after the imports, with the data on the GPU. The kernel cache is empty.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import opt_einsum
import torch
from factorizations import split_by_torch

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import circuit_amplitude
import dmrg

SITES = 32
Program = Callable[[], Any]


def dmrg_sweep(on_einloom: bool) -> Program:
    """From left to right through a Heisenberg chain whose bonds all differ, up to 511."""
    rng = np.random.default_rng(1)
    bonds = [min(2**i, 2 ** (SITES - i), 384 + 37 * i % 128) for i in range(SITES + 1)]
    isometries = (
        np.linalg.qr(rng.normal(size=(2 * right, left)))[0].T.reshape(left, 2, right)
        for left, right in itertools.pairwise(bonds)
    )
    sites = [torch.tensor(site.copy(), device="cuda") for site in isometries]
    mpo = torch.tensor(dmrg.heisenberg_mpo(), device="cuda")
    ends = torch.tensor(np.eye(5).reshape(5, 1, 5, 1), device="cuda")
    tools = dmrg.Tools() if on_einloom else dmrg.Tools(torch.einsum, split_by_torch)

    def sweep() -> float:
        sides = [ends[0]] + [ends[4]] * SITES
        for i in range(SITES - 1, 1, -1):
            sides[i] = tools.einsum("cxd,aSc,wxSs,bsd->awb", sides[i + 1], sites[i], mpo, sites[i])
        for i in range(SITES - 2):
            energy, sites[i : i + 2], sides[i + 1] = dmrg.step(
                (sides[i], sides[i + 2]), sites[i : i + 2], mpo, bonds[i + 1], True, tools
            )
        return energy

    return sweep


def amplitude(on_einloom: bool) -> Program:
    """Each side finds its own order. torch.einsum has too few labels, so opt_einsum calls it."""
    arrays, labels = circuit_amplitude.network(circuit_amplitude.random_circuit(4, 6, 20))
    tensors = [torch.tensor(array, device="cuda") for array in arrays]
    peer = () if on_einloom else (opt_einsum.contract,)
    return lambda: complex(circuit_amplitude.amplitude(tensors, labels, *peer))


PROGRAMS = {"DMRG sweep": dmrg_sweep, "circuit amplitude": amplitude}


def time_in_new_process(name: str, library: str) -> tuple[float, complex]:
    with tempfile.TemporaryDirectory() as cache:
        seconds, result = subprocess.check_output(
            [sys.executable, __file__, name, library],
            env=os.environ | {"EINLOOM_KERNEL_CACHE_DIR": cache},
            text=True,
        ).split()
    return float(seconds), complex(result)


def main() -> None:
    if len(sys.argv) == 3:
        program = PROGRAMS[sys.argv[1]](sys.argv[2] == "einloom")
        start = time.perf_counter()
        result = program()
        print(time.perf_counter() - start, result)
        return
    for name in PROGRAMS:
        (ours, found), (theirs, expected) = (
            time_in_new_process(name, x) for x in ("einloom", "torch")
        )
        np.testing.assert_allclose(found, expected, rtol=1e-5)
        print(f"{name}: einloom {ours:.2f} s, PyTorch {theirs:.2f} s, {theirs / ours:.1f} times")


if __name__ == "__main__":
    main()
