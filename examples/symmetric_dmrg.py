"""Two-site DMRG on block-sparse tensors: the Heisenberg chain with its U(1) symmetry, and the
Hubbard chain with U(1) x U(1). einloom knows no charges, so this program keeps them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import einloom
from einloom.blocks import BlockTensor

LOWER = np.array([[0.0, 1.0], [0.0, 0.0]])
PARITY = np.diag([1.0, -1.0])


class Model(NamedTuple):
    """Each state of a site is a section. The MPO's modes are its left and right bond, and the
    outgoing and incoming state. Channel 0 has had no term yet, and channel 1 has had its term."""

    charges: np.ndarray  # a row for each state
    mpo: np.ndarray
    channels: list[int]  # the sections of the MPO's bond, one for each charge
    start: tuple[int, int]  # the states of even and of odd sites


def chain_mpo(on_site: np.ndarray, couplings: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    mpo = np.zeros((len(couplings) + 2,) * 2 + on_site.shape)
    mpo[0, 0] = mpo[1, 1] = np.eye(len(on_site))
    mpo[0, 1] = on_site
    for channel, (here, there) in enumerate(couplings, 2):
        mpo[0, channel], mpo[channel, 1] = here, there
    return mpo


def heisenberg() -> Model:
    couplings = [(PARITY / 2, PARITY / 2), (LOWER / 2, LOWER.T), (LOWER.T / 2, LOWER)]
    return Model(np.array([[1], [-1]]), chain_mpo(np.zeros((2, 2)), couplings), [3, 1, 1], (0, 1))


def hubbard(repulsion: float = 4.0) -> Model:
    """At half filling. The Jordan-Wigner signs are in the operators."""
    up, down, parity = np.kron(LOWER, np.eye(2)), np.kron(PARITY, LOWER), np.kron(PARITY, PARITY)
    hops = [hop for c in (up, down) for hop in ((-1.0 * c.T @ parity, c), (-1.0 * parity @ c, c.T))]
    mpo = chain_mpo(repulsion * up.T @ up @ down.T @ down, hops)
    return Model(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), mpo, [2, 1, 1, 1, 1], (1, 2))


class Tools(NamedTuple):
    array: Callable[[np.ndarray], Any] = np.asarray  # puts data into a library, and on a device
    einsum: Callable[..., BlockTensor] = einloom.einsum
    decompose: Callable[..., Any] = einloom.linalg.decompose


def lowest_state(apply: Callable[[Any], Any], start: Any, steps: int) -> tuple[float, Any]:
    """Lanczos on the blocks' flat data."""
    basis = [start / float(start @ start) ** 0.5]
    projected = np.zeros((steps + 1, steps + 1))
    for step in range(steps):
        following = apply(basis[-1])
        projected[step, step] = float(basis[-1] @ following)
        for vector in basis:
            following -= (vector @ following) * vector
        projected[step + 1, step] = norm = float(following @ following) ** 0.5
        if norm < 1e-7 or step + 1 == steps:
            break
        basis.append(following / norm)
    energies, vectors = np.linalg.eigh(projected[: len(basis), : len(basis)])
    return float(energies[0]), sum(float(x) * y for x, y in zip(vectors[:, 0], basis, strict=True))


class Chain:
    """Bond i is on the left of site i. Each of its sections has the charge of the sites before."""

    def __init__(self, model: Model, length: int, tools: Tools) -> None:
        self.model, self.tools = model, tools
        site, channels = [1] * len(model.charges), model.channels
        states = [model.start[i % 2] for i in range(length)]

        def blocks(dense: np.ndarray, *sections: list[int]) -> BlockTensor:
            return BlockTensor.from_dense(tools.array(dense), sections)

        def end(channel: int) -> BlockTensor:
            return blocks(np.eye(sum(channels))[channel].reshape(1, -1, 1), [1], channels, [1])

        self.mpo = blocks(model.mpo, channels, channels, site, site)
        self.sites = [
            blocks(np.eye(len(site))[i].reshape(1, -1, 1), [1], site, [1]) for i in states
        ]
        self.charges = [model.charges[states[:i]].sum(0, keepdims=True) for i in range(length + 1)]
        # Environment i covers the sites before bond i, or those after it.
        self.sides = [end(0)] * length + [end(1)]
        for i in range(length - 1, 1, -1):
            self.grow_from_right(i)

    def grow_from_left(self, i: int) -> None:
        site = self.sites[i]
        self.sides[i + 1] = self.tools.einsum(
            "awb,bsd,wxSs,aSc->cxd", self.sides[i], site, self.mpo, site
        )

    def grow_from_right(self, i: int) -> None:
        site = self.sites[i]
        self.sides[i] = self.tools.einsum(
            "cxd,bsd,wxSs,aSc->awb", self.sides[i + 1], site, self.mpo, site
        )

    def allowed_pair(self, i: int) -> BlockTensor:
        """Zeros, in all blocks of two sites that conserve the charge."""
        own, (first, second) = self.model.charges, self.sites[i : i + 2]
        reached = self.charges[i][:, None, None, None] + own[:, None, None] + own[:, None]
        coordinates = np.argwhere((reached == self.charges[i + 2]).all(-1))
        sections = first.sections[:2] + second.sections[1:]
        size = np.take(sections[0], coordinates[:, 0]) @ np.take(sections[3], coordinates[:, 3])
        return BlockTensor.from_flat(sections, coordinates, self.tools.array(np.zeros(size)))

    def optimize(self, i: int, rightwards: bool, bond: int, cutoff: float) -> float:
        einsum, left, right = self.tools.einsum, self.sides[i], self.sides[i + 2]
        pair = einsum("asb,btc->astc", *self.sites[i : i + 2], out=self.allowed_pair(i))

        def apply(data: Any) -> Any:
            tensors = (left, pair.with_data(data), self.mpo, self.mpo, right)
            return einsum("awb,bstc,wxSs,xyTt,dyc->aSTd", *tensors, out=0 * pair).data

        energy, state = lowest_state(apply, pair.data, 4)
        first, _, second, _ = self.tools.decompose(
            "astd->asx,xtd",
            pair.with_data(state),
            max_rank=bond,
            cutoff=cutoff,
            cutoff_mode="weight",
            absorb="right" if rightwards else "left",
        )
        self.sites[i : i + 2] = first, second
        outer, site, inner = np.transpose(first.coordinates)
        self.charges[i + 1] = np.empty((len(first.sections[2]), self.model.charges.shape[1]), int)
        self.charges[i + 1][inner] = self.charges[i][outer] + self.model.charges[site]
        if rightwards:
            self.grow_from_left(i)
        else:
            self.grow_from_right(i + 1)
        return energy

    def sweep(self, bond: int, cutoff: float = 1e-15) -> float:
        last = len(self.sites) - 2
        for i in range(last):
            self.optimize(i, True, bond, cutoff)
        for i in range(last, 0, -1):
            energy = self.optimize(i, False, bond, cutoff)
        return energy


def ground_state_energy(model: Model, length: int, tools: Tools, bond: int = 256) -> float:
    chain = Chain(model, length, tools)
    energies = [chain.sweep(bond) for _ in range(2)]
    while abs(energies[-1] - energies[-2]) > 1e-11:
        energies.append(chain.sweep(bond))
    return energies[-1]


def main() -> None:
    print(f"Heisenberg, 20 sites: {ground_state_energy(heisenberg(), 20, Tools()):.10f}")
    print(f"Hubbard, 8 sites: {ground_state_energy(hubbard(), 8, Tools()):.10f}")


if __name__ == "__main__":
    main()
