"""Prints log10 of the multiply-adds of large networks under a memory limit. It needs no GPU.

python bench/sliced_orders.py [--cotengra SECONDS] [NAME ...]
"""

import argparse
import collections
import itertools
import math
import time
from typing import Any

from network_cases import Network, circuit, independent_sets, lattice

import einloom

ELEMENT_BYTES = 8

# With the limit in elements.
CASES = {
    "circuit54_m12": (circuit(9, 6, 12), 2**30),
    "circuit54_m12_raw": (circuit(9, 6, 12, one_qubit_gates=True), 2**30),
    "circuit54_m14": (circuit(9, 6, 14), 2**30),
    "circuit40_m14": (circuit(8, 5, 14), 2**26),
    "square12_bond6": (lattice((12, 12), 6), 2**28),
    "cube6_bond2": (lattice((6, 6, 6), 2), 2**28),
    "independent_sets220": (independent_sets(220, 1), 2**26),
}


def by_einloom(network: Network, limit: int, optimize: str) -> str:
    start = time.perf_counter()
    plan = einloom.plan(
        *network.interleaved(list(network.shapes)),
        shapes=True,
        dtype="complex64",
        optimize=optimize,
        memory_limit=ELEMENT_BYTES * limit,
    )
    return f"{optimize} {math.log10(plan.flops / 2):.2f} in {time.perf_counter() - start:.1f} s"


def simplified(network: Network) -> list[set[int]]:
    """Joins neighbours whose result is no larger, as cotengra's users do first."""
    terms = [set(term) for term in network.inputs]
    holders = collections.Counter(label for term in terms for label in term)
    while True:
        for left, right in itertools.combinations(terms, 2):
            shared = left & right
            result = (left | right) - {label for label in shared if holders[label] == 2}
            if shared and len(result) <= max(len(left), len(right)):
                holders.subtract(shared)
                terms = [*(x for x in terms if x is not left and x is not right), result]
                break
        else:
            return terms


def cotengra_tree(network: Network, limit: int, seconds: float) -> tuple[Any, float]:
    """Its target bounds one tensor, so its tree is sliced further until its peak fits too. Also
    returns the work before that."""
    import cotengra

    inputs = [[cotengra.get_symbol(label) for label in term] for term in simplified(network)]
    extents = {label: network.extent for term in inputs for label in term}
    tree: Any = cotengra.HyperOptimizer(
        methods=["kahypar"],
        optlib="cmaes",
        max_time=seconds,
        max_repeats=10**6,
        parallel=True,
        slicing_reconf_opts={"target_size": limit // 2},
    ).search(inputs, [], extents)
    first = math.log10(tree.contraction_cost())
    while tree.peak_size() > limit:
        tree = tree.slice_and_reconfigure(target_size=tree.max_size() // 2)
    return tree, first


def by_cotengra(network: Network, limit: int, seconds: float) -> str:
    tree, first = cotengra_tree(network, limit, seconds)
    return f"cotengra {math.log10(tree.contraction_cost()):.2f}, {first:.2f} at its own target"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--cotengra", type=float, help="needs kahypar, cmaes and cotengrust")
    arguments = parser.parse_args()
    for name in arguments.names:
        columns = [by_einloom(*CASES[name], optimize) for optimize in ("auto", "thorough")]
        if arguments.cotengra:
            columns.append(by_cotengra(*CASES[name], arguments.cotengra))
        print(f"{name:20}", "; ".join(columns), flush=True)


if __name__ == "__main__":
    main()
