"""Times einloom, PyTorch, CuPy and jitted JAX on lists of cases, in one run on one GPU.

python bench/peers.py bench/cases/tccg.tsv:f16 bench/cases/apps.tsv [--peers torch] [--autotune]
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from results import Results

Case = dict[str, Any]
Contract = Callable[[], object]
Bind = Callable[[list[torch.Tensor]], Contract]
# Compiles what it can, and returns a function that binds the case to its operands.
Peer = Callable[[Case, str], Bind]

TYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "c64": "complex64",
    "c128": "complex128",
}
# A GPU's clock drops under load, so a peer rests and is timed for as long as einloom.
REST_SECONDS = 0.05
TIMED_SECONDS = 0.05
# Shorter cases wait for memory and keep their clock, so a few calls suffice.
LEAST_HEATING_SECONDS = 1e-4
MOST_JAX_MODES = 12  # beyond this, XLA compiles for minutes


def torch_peer(case: Case, _: str) -> Bind:
    return lambda inputs: lambda: torch.einsum(case["expression"], *inputs).contiguous()


def cupy_peer(case: Case, _: str) -> Bind:
    import cupy

    def bind(inputs: list[torch.Tensor]) -> Contract:
        arrays = list(map(cupy.from_dlpack, inputs))
        return lambda: cupy.ascontiguousarray(cupy.einsum(case["expression"], *arrays))

    return bind


def jax_peer(case: Case, dtype: str) -> Bind:
    import jax

    shapes = [jax.ShapeDtypeStruct(shape, dtype) for shape in case["shapes"]]
    # Without "highest", XLA would round FP32 to TF32.
    function = jax.jit(lambda *x: jax.numpy.einsum(case["expression"], *x, precision="highest"))
    compiled = function.lower(*shapes).compile()

    def bind(inputs: list[torch.Tensor]) -> Contract:
        arrays = list(map(jax.numpy.from_dlpack, inputs))
        return lambda: compiled(*arrays)

    return bind


PEERS: dict[str, Peer] = {"torch": torch_peer, "cupy": cupy_peer, "jax": jax_peer}


def run(contract: Contract, calls: int) -> None:
    for _ in range(calls):
        result = contract()
    getattr(result, "block_until_ready", lambda: None)()
    torch.cuda.synchronize()


def calls_to_time(contract: Contract, case: Case) -> int:
    """Also warms up."""
    run(contract, 1)
    start = time.perf_counter()
    run(contract, 2)
    calls = int(2 * TIMED_SECONDS / (time.perf_counter() - start))
    return max(4, min(calls, 200 if case["floor_seconds"] > LEAST_HEATING_SECONDS else 20))


def mark() -> None:
    """Launches a kernel that no peer uses, to divide the profile."""
    torch.cuda._sleep(1)
    torch.cuda.synchronize()


def seconds_between_marks(profile: torch.profiler.profile) -> list[float]:
    """The summed durations of kernels and copies, so that no peer's dispatch counts."""
    on_gpu = (e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA)
    sums = [0.0]
    for event in sorted(on_gpu, key=lambda event: event.time_range.start):
        if "spin_kernel" in event.name:
            sums.append(0.0)
        else:
            sums[-1] += event.device_time * 1e-6
    return sums[1::2]


def time_peer(name: str, cases: Sequence[Case], dtype: str) -> list[float]:
    """NaN for the cases that the peer is left out of."""
    if name == "jax":
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        jax.config.update("jax_enable_x64", True)

    def prepare(case: Case) -> Bind | None:
        modes = len(set(filter(str.isalpha, case["expression"])))
        unfit = (name, dtype) == ("cupy", "bfloat16") or (name == "jax" and modes > MOST_JAX_MODES)
        return None if unfit else PEERS[name](case, dtype)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        binders = list(pool.map(prepare, cases))
    timed_calls = {}
    # One profile for the whole list, since starting one takes longer than most cases.
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for index, (case, bind) in enumerate(zip(cases, binders, strict=True)):
            print(f"{name} [{index + 1}/{len(cases)}] {case['name']}", file=sys.stderr)
            if bind is None:
                continue
            inputs = [
                torch.randn(shape, dtype=getattr(torch, dtype), device="cuda")
                for shape in case["shapes"]
            ]
            torch.cuda.synchronize()
            contract = bind(inputs)
            timed_calls[index] = calls_to_time(contract, case)
            time.sleep(REST_SECONDS)
            mark()
            run(contract, timed_calls[index])
            mark()
    torch.cuda.empty_cache()
    times = [math.nan] * len(cases)
    sums = seconds_between_marks(profile) if timed_calls else []
    for (index, calls), seconds in zip(timed_calls.items(), sums, strict=True):
        times[index] = seconds / calls
    return times


def time_einloom(program: Path, case_list: str, dtype: str, *options: str) -> Any:
    command = [str(program), "bench", case_list, "--dtype", dtype, *options]
    done = subprocess.run(
        [*command, "--device=cuda", "--json"], stdout=subprocess.PIPE, check=False
    )
    if done.returncode != 0:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def time_list(arguments: argparse.Namespace, case_list: str, dtype: str) -> Results:
    report = time_einloom(arguments.einloom, case_list, dtype)
    cases = report["cases"]
    settings = {"einloom, autotuned": "--autotune-mode=incremental"} if arguments.autotune else {}
    settings["einloom, no JIT"] = "--no-jit"
    times = {"einloom": [case["seconds"] for case in cases]}
    for name, option in settings.items():
        other = time_einloom(arguments.einloom, case_list, dtype, option)
        times[name] = [case["seconds"] for case in other["cases"]]
    floors = [case["floor_seconds"] for case in cases]
    results = Results(report["device"], [case["name"] for case in cases], floors, times)
    if arguments.keep_peers:
        results.take_peers(Results.load(Results.path_in(arguments.keep_peers, case_list, dtype)))
    else:
        times |= {name: time_peer(name, cases, TYPES[dtype]) for name in arguments.peers.split(",")}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", help="lists, each perhaps with its own :TYPE")
    parser.add_argument("--dtype", choices=TYPES, default="f64")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--autotune", action="store_true", help="also time autotuned plans")
    parser.add_argument("--einloom", default=Path(__file__).parents[1] / "build/bin/einloom")
    parser.add_argument("--save", type=Path, help="a folder for LIST.TYPE.tsv")
    parser.add_argument("--keep-peers", type=Path, help="take their ratios from this folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.peers.split(",")) - set(PEERS):
        parser.error(f"unknown peers {sorted(unknown)}; choose from {list(PEERS)}")

    for entry in arguments.cases:
        case_list, _, dtype = entry.rpartition(":")
        if dtype not in TYPES:
            case_list, dtype = entry, arguments.dtype
        results = time_list(arguments, case_list, dtype)
        print(f"{case_list} in {dtype}", results.table(), sep="\n", flush=True)
        if arguments.save:
            results.save(arguments.save, case_list, dtype)


if __name__ == "__main__":
    main()
