"""Times the math modes on data that their guard may refuse, beside the best native plan and cuBLAS.

python bench/guarded_data.py [--size 4096] [--dtype float32 ...]
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import torch
from blocks import device_seconds

import einloom


def graded(a: Any, b: Any, bits: int) -> tuple[Any, Any]:
    scales = 2.0 ** torch.randint(-bits, bits + 1, [len(a)], device=a.device)
    return a * scales, b / scales[:, None]


KINDS: dict[str, Callable[[Any, Any], tuple[Any, Any]]] = {
    "normal": lambda a, b: (a, b),
    "two ReLUs": lambda a, b: (a.relu(), b.relu()),
    "softmax of 3 x normal": lambda a, b: ((3 * a).softmax(1), b),
    "softmax of 8 x normal": lambda a, b: ((8 * a).softmax(1), b),
    "graded by 2^12": functools.partial(graded, bits=12),
    "graded by 2^30": functools.partial(graded, bits=30),
    "triangular": lambda a, b: (a.triu(), b.triu()),
    "banded": lambda a, b: (a.triu(-50).tril(50), b),
    "1% not zero": lambda a, b: (a * (a > 2.33), b),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--dtype", nargs="+", default=["float32", "float64"])
    arguments = parser.parse_args()
    for name in arguments.dtype:
        normal = torch.randn(2, *[arguments.size] * 2, dtype=getattr(torch, name), device="cuda")
        plan = functools.partial(einloom.plan, "ab,bc->ac", *normal, jit_mode=True)
        guarded, native = plan(math="fp64_emulated_fixed_point"), plan(algorithm="gett")
        print(
            f"{torch.cuda.get_device_name()}, {name}: cuBLAS / einloom, einloom / its native plan"
        )
        for kind, make in KINDS.items():
            operands = make(*normal)
            own, plain, cublas = (
                device_seconds(functools.partial(work, *operands))
                for work in (guarded, native, torch.matmul)
            )
            line = f"{kind:24} {cublas / own:5.2f} {own / plain:5.2f}"
            if name == "float32":
                a, b = (x.double() for x in operands)
                errors = (
                    ((work(*operands) - a @ b) / (a.abs() @ b.abs())).nan_to_num().abs().max()
                    for work in (guarded, torch.matmul)
                )
                line += "   errors of einloom and cuBLAS:" + "".join(
                    f" {error * 2**24:.1f}" for error in errors
                )
            print(line)


if __name__ == "__main__":
    main()
