"""Prints a seeded list of random contractions of 2 to 30 modes, in random layouts.

python bench/random_cases.py [--kind any|small|medium|many] [--seed 1] [--count 96] > random.tsv

Sizes count all three tensors in f64, and are spread evenly over the octaves.
"""

import argparse
import math
import random
import string
from collections.abc import Iterator
from typing import NamedTuple

from odd_cases import MOST_MULTIPLY_ADDS, pick


class Kind(NamedTuple):
    least_modes: int
    most_modes: int
    least_bytes: float
    most_bytes: float
    extents: tuple[int, ...] = ()  # any, if there are none


KINDS = {
    "any": Kind(2, 30, 1e3, 1e9),
    "small": Kind(2, 16, 1e3, 1e6),
    "medium": Kind(2, 20, 3e5, 3e7),
    "many": Kind(12, 30, 3e7, 1e9, (2, 2, 2, 3, 3, 4, 5, 6)),
}
# The tensors that have a mode.
OWNERS = ("AD", "AD", "AD", "BD", "BD", "BD", "AB", "AB", "AB", "ABD")


def between(generator: random.Random, least: float, most: float) -> float:
    return float(least * (most / least) ** generator.random())


def elements(owners: list[str], extents: list[int]) -> int:
    return sum(
        math.prod(extent for owner, extent in zip(owners, extents, strict=True) if name in owner)
        for name in "ABD"
    )


def extents_near(generator: random.Random, owners: list[str], target: float) -> list[int]:
    """Random proportions, grown until the tensors have that many elements."""
    shares = [0.15 + generator.random() for _ in owners]
    extents = [2] * len(owners)
    scale = 1.0
    while elements(owners, extents) < target:
        scale *= 1.02
        extents = [max(2, round(scale**share)) for share in shares]
    return extents


def cases(kind: Kind, seed: int) -> Iterator[tuple[str, dict[str, int]]]:
    generator = random.Random(seed)
    while True:
        target = between(generator, kind.least_bytes, kind.most_bytes) / 8
        count = int(between(generator, kind.least_modes, kind.most_modes + 1))
        owners = [pick(generator, OWNERS) for _ in range(count)]
        if not all(any(name in owner for owner in owners) for name in "AB"):
            continue
        if kind.extents:
            extents = [pick(generator, kind.extents) for _ in owners]
        else:
            extents = extents_near(generator, owners, target)
        size = 8 * elements(owners, extents)
        if kind.least_bytes <= size <= kind.most_bytes and math.prod(extents) <= MOST_MULTIPLY_ADDS:
            owner_of = dict(zip(string.ascii_letters, owners, strict=False))
            a, b, d = (
                "".join(
                    sorted(
                        (x for x in owner_of if name in owner_of[x]),
                        key=lambda _: generator.random(),
                    )
                )
                for name in "ABD"
            )
            yield f"{a},{b}->{d}", dict(zip(owner_of, extents, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=KINDS, default="any")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=96)
    parser.add_argument("--permute", action="store_true", help="reorder each A's modes instead")
    arguments = parser.parse_args()
    print("name\texpr\textents")
    listed = cases(KINDS[arguments.kind], arguments.seed)
    for number, (expression, extents) in zip(range(arguments.count), listed, strict=False):
        if arguments.permute:
            a = expression.split(",")[0]
            expression, extents = f"{a}->{''.join(sorted(a))}", {x: extents[x] for x in a}
        sizes = ",".join(f"{label}={extent}" for label, extent in extents.items())
        name = f"{arguments.kind}{'_order' * arguments.permute}{arguments.seed}_{number}"
        print(f"{name}\t{expression}\t{sizes}")


if __name__ == "__main__":
    main()
