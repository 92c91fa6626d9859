"""The lines of docs/packages.md, with the real packages."""

import numpy as np
import pytest

import einloom


@pytest.fixture
def calls(monkeypatch):
    """Counts the calls that reach einloom."""
    seen = []

    def counting(function):
        return lambda *arguments, **keywords: (
            seen.append(function) or function(*arguments, **keywords)
        )

    for name in ("einsum", "tensordot"):
        monkeypatch.setattr(einloom, name, counting(getattr(einloom, name)))
    return seen


def test_pyscf_finds_the_ccsd_energy(calls):
    import pyscf.lib
    from pyscf import cc, gto, scf

    def energies():
        water = gto.M(atom="O 0 0 0; H 0 0.757 0.587; H 0 -0.757 0.587", basis="6-31g", verbose=0)
        field = scf.RHF(water).run(conv_tol=1e-12)
        return [
            method(field).run(conv_tol=1e-11).e_corr
            for method in (cc.CCSD, cc.rccsd.RCCSD, cc.UCCSD, cc.GCCSD)
        ]

    expected = energies()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pyscf.lib, "einsum", einloom.einsum)
        np.testing.assert_allclose(energies(), expected, atol=1e-9)
    assert len(calls) > 100


def test_quimb_contracts_a_network(calls):
    import quimb.tensor as qtn

    network = qtn.TN2D_rand(4, 4, D=3, seed=1)
    expected = network.contract(all, optimize="greedy")
    with qtn.contract_backend("einloom"):
        assert network.contract(all, optimize="greedy") == pytest.approx(expected, rel=1e-11)
        mantissa, exponent = network.contract(all, optimize="greedy", strip_exponent=True)
    assert mantissa * 10**exponent == pytest.approx(expected, rel=1e-11)
    assert len(calls) >= 30


def test_tensorly_decomposes(calls):
    import tensorly as tl
    from tensorly.decomposition import parafac, tucker

    tensor = np.random.default_rng(0).normal(size=(6, 7, 8))

    def approximations():
        return [
            tl.cp_to_tensor(parafac(tensor, 3, n_iter_max=5, tol=0)),
            tl.tucker_to_tensor(tucker(tensor, (3, 3, 3), n_iter_max=5, tol=0)),
        ]

    expected = approximations()
    tl.tenalg.set_backend("einsum")
    tl.backend.BackendManager.register_backend_method("einsum", einloom.einsum)
    np.testing.assert_allclose(approximations(), expected, atol=1e-9)
    assert len(calls) > 10
