"""Block-sparse results beside those of symmray and TeNPy."""

import itertools
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import einloom

symmray = pytest.importorskip("symmray")
tenpy = pytest.importorskip("tenpy")

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def manual():
    """With its conversions."""
    names = {}
    exec(
        re.findall(r"```python\n(.*?)```", (ROOT / "docs/blocks.md").read_text(), re.DOTALL)[1],
        names,
    )
    return names


def fermionic_signs(tensor, charges, order, flipped=()):
    """Of putting the modes into that order, with one more sign for each odd mode in `flipped`."""
    signs = []
    for coordinate in tensor.coordinates:
        odd = [mode for mode in order if np.sum(charges[mode][coordinate[mode]]) % 2]
        swaps = sum(first > second for first, second in itertools.combinations(odd, 2))
        signs.append((-1) ** (swaps + len(set(odd) & set(flipped))))
    return signs


@pytest.mark.parametrize("fermionic", [False, True])
@pytest.mark.parametrize("symmetry", ["Z2", "U1", "Z2Z2", "U1U1"])
@pytest.mark.parametrize("seed", range(4))
def test_tensordot_matches_symmray(manual, symmetry, fermionic, seed):
    rng = np.random.default_rng(seed)
    options = {"fermionic": fermionic, "dtype": "complex128", "seed": seed}
    x = symmray.utils.get_rand(
        symmetry, (7, 5, 8, 6), duals=rng.integers(0, 2, 4).tolist(), **options
    )
    x_axes, y_axes = (rng.permutation(4)[: 1 + seed % 3].tolist() for _ in range(2))
    indices = list(symmray.utils.get_rand(symmetry, (4, 9, 5, 6), **options).indices)
    for ours, theirs in zip(x_axes, y_axes, strict=True):
        indices[theirs] = x.indices[ours].conj()
    y = type(x).random(indices, seed=seed + 1, dtype="complex128")
    (a, a_charges), (b, b_charges) = map(manual["from_symmray"], (x, y))
    x_free, y_free = ([mode for mode in range(4) if mode not in axes] for axes in (x_axes, y_axes))
    if fermionic:
        kets = [mode for mode in x_axes if not x.indices[mode].dual]
        a = a.scale_blocks(fermionic_signs(a, a_charges, x_free + x_axes, kets))
        b = b.scale_blocks(fermionic_signs(b, b_charges, y_axes[::-1] + y_free))
    found = einloom.tensordot(a, b, (x_axes, y_axes))
    expected = symmray.tensordot(x, y, (x_axes, y_axes), mode="blockwise")
    expected = expected.phase_sync() if fermionic else expected
    charges = [a_charges[mode] for mode in x_free] + [b_charges[mode] for mode in y_free]
    assert len(found.coordinates) == len(expected.blocks) > 0
    for key, block in expected.blocks.items():
        np.testing.assert_allclose(found[tuple(map(list.index, charges, key))], block, atol=1e-13)


@pytest.mark.parametrize(
    ("name", "length", "model", "parameters"),
    [
        ("heisenberg", 16, "XXZChain", {"Jxx": 1, "Jz": 1}),
        ("hubbard", 8, "FermiHubbardChain", {"U": 4}),
    ],
)
def test_dmrg_matches_tenpy(name, length, model, parameters):
    chain = getattr(tenpy, model)({"L": length, "bc_MPS": "finite", **parameters})
    state = tenpy.MPS.from_lat_product_state(chain.lat, [["up"], ["down"]])
    options = {
        "trunc_params": {"chi_max": 256, "svd_min": 1e-9},
        "max_E_err": 1e-12,
        "diag_method": "lanczos",
    }
    expected, _ = tenpy.TwoSiteDMRGEngine(state, chain, options).run()
    example = runpy.run_path(str(ROOT / "examples/symmetric_dmrg.py"))
    found = example["ground_state_energy"](example[name](), length, example["Tools"]())
    assert found == pytest.approx(expected, abs=1e-8, rel=0)
