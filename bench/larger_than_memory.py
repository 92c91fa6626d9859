"""Times runs that do not fit in their memory limit, on a GPU.

python bench/larger_than_memory.py [ladder] [amplitude] [searches] [--tree FILE]
"""

import argparse
import math
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from network_cases import Network
from sliced_orders import CASES, ELEMENT_BYTES, cotengra_tree, simplified
from state_vector import seconds

import einloom


def ladder(_: argparse.Namespace) -> None:
    """The integrals take 24 GB. The peer is a copy of as many bytes from pinned memory."""
    virtual = 234
    integrals = torch.empty([virtual] * 4, dtype=torch.float64)
    integrals[:] = torch.randn([virtual] * 3, dtype=torch.float64)
    pinned = torch.empty(1 << 30, dtype=torch.uint8, pin_memory=True)
    rate = pinned.nbytes / min(seconds(pinned.cuda) for _ in range(3))
    square = torch.randn(4096, 4096, dtype=torch.float64, device="cuda")
    flop_rate = 2 * 4096**3 / min(seconds(lambda: square @ square) for _ in range(3))
    for occupied in (10, 30, 60):
        amplitudes = torch.randn(occupied, occupied, virtual, virtual, dtype=torch.float64)
        out = np.zeros(amplitudes.shape)

        def term(t: Any = amplitudes, out: Any = out) -> None:
            arrays = integrals.numpy(), t.numpy()
            einloom.einsum("abcd,ijcd->ijab", *arrays, out=out, device="cuda", memory_limit=2e9)

        first, again = seconds(term), seconds(term)
        expected = torch.einsum("bcd,ijcd->ijb", integrals[-1].cuda(), amplitudes.cuda())
        np.testing.assert_allclose(out[:, :, -1], expected.cpu(), atol=1e-9)
        transfer = (integrals.nbytes + amplitudes.nbytes) / rate
        floor = 2 * virtual**4 * occupied**2 / flop_rate
        print(
            f"ladder, {occupied} occupied: {first:.2f} s, then {again:.2f} s; transfer "
            f"{transfer:.2f} s, floor {floor:.2f} s; {max(transfer, floor) / again:.0%}"
        )


def random_tensors(shapes: Any) -> list[torch.Tensor]:
    return [
        torch.randn(shape, dtype=torch.complex64, device="cuda") / math.prod(shape) ** 0.25
        for shape in shapes
    ]


def search_and_run(network: Network, limit: int, optimize: str, effort: float = 1) -> float:
    arguments = network.interleaved(random_tensors(network.shapes))
    return seconds(
        lambda: einloom.einsum(
            *arguments, optimize=optimize, effort=effort, memory_limit=ELEMENT_BYTES * limit
        )
    )


def amplitude(arguments: argparse.Namespace) -> None:
    """cotengra's search is not counted, and its time is scaled up from a few slices."""
    network, limit = CASES["circuit54_m12"]
    if not arguments.tree.exists():
        arguments.tree.write_bytes(pickle.dumps(cotengra_tree(network, limit, 300)[0]))
    tree = pickle.loads(arguments.tree.read_bytes())
    tensors = random_tensors([[network.extent] * len(term) for term in simplified(network)])
    of_slices = [seconds(lambda: tree.contract_slice(tensors, 0)) for _ in range(4)]
    theirs = min(of_slices) * tree.nslices
    torch.cuda.empty_cache()
    ours = search_and_run(network, limit, "auto")
    print(f"amplitude: einloom {ours:.1f} s with its search, cotengra on PyTorch {theirs:.1f} s")


def searches(_: argparse.Namespace) -> None:
    for name in ("circuit40_m14", "independent_sets220"):
        settings = [("auto", 1.0), ("thorough", 1.0), ("thorough", 0.1), ("auto", 0.2)]
        times = (f"{x[0]} x{x[1]} {search_and_run(*CASES[name], *x):.2f} s" for x in settings)
        print(f"{name}:", ", ".join(times))


def main() -> None:
    programs = {"ladder": ladder, "amplitude": amplitude, "searches": searches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=list(programs))
    parser.add_argument("--tree", type=Path, default=Path("build/cotengra_tree.pickle"))
    arguments = parser.parse_args()
    for name in arguments.programs:
        programs[name](arguments)


if __name__ == "__main__":
    main()
