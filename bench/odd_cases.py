"""Prints a seeded list of contractions with odd extents, in random layouts.

python bench/odd_cases.py [--seed 1] [--count 48] > odd.tsv
"""

import argparse
import math
import random
import string
from collections.abc import Iterator
from typing import TypeVar

Choice = TypeVar("Choice")

EXTENTS = (3, 5, 7, 11, 13, 21, 37, 59, 97, 151, 375, 1001)
# In f64 the largest tensor has 100 to 500 MB.
LEAST_ELEMENTS = 100_000_000 // 8
MOST_ELEMENTS = 500_000_000 // 8
MOST_MULTIPLY_ADDS = 10**11
# The tensors that have a mode, and the choices for the number of such modes.
KINDS = {"AD": (0, 1, 1, 2, 2, 3), "BD": (0, 1, 1, 2, 2), "AB": (1, 1, 2, 2, 3), "ABD": (0, 0, 1)}


def pick(generator: random.Random, choices: tuple[Choice, ...]) -> Choice:
    """Of Python's generator, only random() is promised to give the same values in every release."""
    return choices[int(generator.random() * len(choices))]


def cases(seed: int) -> Iterator[tuple[str, dict[str, int]]]:
    generator = random.Random(seed)
    while True:
        kinds = [kind for kind, counts in KINDS.items() for _ in range(pick(generator, counts))]
        kind_of = dict(zip(string.ascii_lowercase, kinds, strict=False))
        extents = {label: pick(generator, EXTENTS) for label in kind_of}
        a, b, d = (
            "".join(
                sorted((x for x in kind_of if name in kind_of[x]), key=lambda _: generator.random())
            )
            for name in "ABD"
        )
        largest = max(math.prod(extents[label] for label in labels) for labels in (a, b, d))
        fits = LEAST_ELEMENTS <= largest <= MOST_ELEMENTS
        if fits and math.prod(extents.values()) <= MOST_MULTIPLY_ADDS:
            yield f"{a},{b}->{d}", extents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=48)
    arguments = parser.parse_args()
    print("name\texpr\textents")
    for number, (expression, extents) in zip(
        range(arguments.count), cases(arguments.seed), strict=False
    ):
        sizes = ",".join(f"{label}={extent}" for label, extent in extents.items())
        print(f"odd{arguments.seed}_{number}\t{expression}\t{sizes}")


if __name__ == "__main__":
    main()
