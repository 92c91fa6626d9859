"""Networks of many tensors, each as its inputs' labels and their extents. All give a number."""

import itertools
import random
from typing import NamedTuple


class Network(NamedTuple):
    inputs: list[list[int]]
    extent: int

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.extent,) * len(labels) for labels in self.inputs]

    def interleaved(self, operands: list[object]) -> list[object]:
        return [*itertools.chain(*zip(operands, self.inputs, strict=True)), []]


def circuit(rows: int, columns: int, depth: int, one_qubit_gates: bool = False) -> Network:
    """An amplitude on a rotated square grid, with the couplers' sequence of Arute et al. 2019."""
    wires = list(range(rows * columns))
    inputs, labels = [[wire] for wire in wires], itertools.count(len(wires))

    def apply(*qubits: int) -> None:
        inputs.append([wires[qubit] for qubit in qubits])
        for qubit in qubits:
            wires[qubit] = next(labels)
            inputs[-1].append(wires[qubit])

    for layer in itertools.islice(itertools.cycle("ABCDCDAB"), depth):
        for qubit in range(len(wires) if one_qubit_gates else 0):
            apply(qubit)
        for row, column in itertools.product(range(layer in "BC", rows - 1, 2), range(columns)):
            below = column + row % 2 - (layer in "CD")
            if 0 <= below < columns:
                apply(row * columns + column, (row + 1) * columns + below)
    return Network(inputs + [[wire] for wire in wires], 2)


def lattice(sides: tuple[int, ...], bond: int) -> Network:
    sites = list(itertools.product(*map(range, sides)))
    inputs: dict[tuple[int, ...], list[int]] = {site: [] for site in sites}
    for label, (site, axis) in enumerate(itertools.product(sites, range(len(sides)))):
        if site[axis] > 0:
            inputs[site].append(label)
            inputs[(*site[:axis], site[axis] - 1, *site[axis + 1 :])].append(label)
    return Network(list(inputs.values()), bond)


def independent_sets(vertices: int, seed: int) -> Network:
    """Counts those of a random graph of degree 3 or less."""
    ends = sorted(list(range(vertices)) * 3)
    random.Random(seed).shuffle(ends)
    edges = {tuple(sorted(ends[i : i + 2])) for i in range(0, len(ends), 2)}
    links = [list(edge) for edge in sorted(edges) if edge[0] != edge[1]]
    return Network([[vertex] for vertex in range(vertices)] + links, 2)
