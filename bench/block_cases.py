"""Contractions with abelian symmetries, from DMRG, iPEPS and coupled cluster.

The extents are model-chosen: they fall off from charge 0 like a bell, as in converged states.
"""

import itertools
from typing import NamedTuple

import numpy as np


class Mode(NamedTuple):
    charges: np.ndarray  # a row for each section
    extents: tuple[int, ...]


class BlockCase(NamedTuple):
    """A tensor has the blocks whose charges add up to 0. Those of `outgoing` modes are negated."""

    name: str
    subscripts: str
    modes: dict[str, Mode]
    outgoing: tuple[str, str]  # of each input
    modulus: int | None = None

    def labels(self, operand: int) -> str:
        return self.subscripts.replace("->", ",").split(",")[operand]

    def sections(self, operand: int) -> list[tuple[int, ...]]:
        return [self.modes[label].extents for label in self.labels(operand)]

    def coordinates(self, operand: int) -> np.ndarray:
        total = np.zeros(1, int)
        for label in self.labels(operand):
            sign = -1 if label in self.outgoing[operand] else 1
            total = total[..., None, :] + sign * self.modes[label].charges
        return np.argwhere(~(total % self.modulus if self.modulus else total).any(-1))

    def sizes(self, operand: int, labels: str) -> np.ndarray:
        """Of each block, along those of its modes."""
        table = self.coordinates(operand)
        sizes = np.ones(len(table), np.int64)
        for mode, label in enumerate(self.labels(operand)):
            sizes *= np.take(self.modes[label].extents, table[:, mode]) if label in labels else 1
        return sizes


def listed(*sections: tuple[int, ...]) -> Mode:
    """Each section is its charges and then its extent."""
    table = np.array([section for section in sections if section[-1]])
    return Mode(table[:, :-1], tuple(table[:, -1].tolist()))


def bell(charges: list[tuple[int, ...]], widths: list[float], extent: int) -> Mode:
    weights = np.exp(-((np.array(charges) / widths) ** 2).sum(1) / 2)
    shares = np.round(extent * weights / weights.sum()).astype(int)
    return listed(*((*charge, share) for charge, share in zip(charges, shares, strict=True)))


def dmrg_steps(name: str, bond: Mode, site: Mode, channel: Mode) -> list[BlockCase]:
    modes = {
        **dict.fromkeys("abcd", bond),
        **dict.fromkeys("stu", site),
        "v": channel,
        "w": channel,
    }
    return [
        BlockCase(f"{name}_left", "cwa,astb->cwstb", modes, ("a", "b")),
        BlockCase(f"{name}_operator", "cwstb,wvus->cuvtb", modes, ("b", "ws")),
        BlockCase(f"{name}_right", "cuvtb,dvb->cutd", modes, ("b", "dv")),
    ]


def heisenberg(extent: int) -> list[BlockCase]:
    bond = bell([(spin,) for spin in range(-14, 15, 2)], [2.6], extent)
    channel = listed((0, 10), (2, 8), (-2, 8))
    return dmrg_steps(f"heisenberg{extent}", bond, listed((1, 1), (-1, 1)), channel)


def hubbard(extent: int) -> list[BlockCase]:
    charges: list[tuple[int, ...]] = [
        x for x in itertools.product(range(-8, 9), range(-9, 10)) if sum(x) % 2 == 0
    ]
    site = listed((-1, 0, 1), (0, 1, 1), (0, -1, 1), (1, 0, 1))
    channel = listed((0, 0, 2), (1, 1, 6), (1, -1, 6), (-1, 1, 6), (-1, -1, 6))
    return dmrg_steps(f"hubbard{extent}", bell(charges, [1.7, 2.2], extent), site, channel)


def peps(corner: int, *extents: int) -> BlockCase:
    bond = listed(*enumerate(extents, -(len(extents) // 2)))
    edge = bell([(charge,) for charge in range(-5, 6)], [1.5], corner)
    modes = {**dict.fromkeys("uUlLdr", bond), "x": edge, "y": edge, "s": listed((1, 1), (-1, 1))}
    return BlockCase(f"peps{sum(extents)}", "xuUlLy,suldr->xULysdr", modes, ("ULy", "ul"))


def benzene() -> list[BlockCase]:
    """Its point group is three copies of Z2."""

    def orbitals(*counts: int) -> Mode:
        irreps = itertools.product((0, 1), repeat=3)
        return listed(*((*irrep, count) for irrep, count in zip(irreps, counts, strict=True)))

    modes = dict.fromkeys("ijk", orbitals(6, 3, 1, 1, 0, 1, 5, 4))
    modes |= dict.fromkeys("abcd", orbitals(41, 34, 16, 24, 16, 24, 49, 39))
    return [
        BlockCase("benzene_ladder", "ijcd,acbd->ijab", modes, ("", ""), 2),
        BlockCase("benzene_ring", "ikac,kbcj->ijab", modes, ("", ""), 2),
    ]


CASES = [
    *heisenberg(1024),
    *heisenberg(4096),
    *hubbard(1024),
    *hubbard(4096),
    peps(147, 2, 3, 2),
    peps(300, 1, 2, 4, 2, 1),
    *benzene(),
]
