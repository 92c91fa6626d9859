import itertools
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from block_tensors import SECTIONS, densified, random_blocks
from libraries import assert_matches, random_array

import einloom
from einloom.blocks import BlockTensor
from einloom.linalg import decompose

EXPRESSIONS = [
    "ab,cb->ac",
    "adb,bcd->ca",
    "abd,adc->acb",
    "ad,ad->",
    "ad,d->ad",
    "a,d->da",
    "abc,be->a",
    "adc->cad",
    "aad->d",
    "dd->d",
    "ab,bc,cd,de->ae",
    "ad,ad,dc,->ac",
]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_einsum_matches_dense(library, dtype, rng):
    for subscripts in EXPRESSIONS:
        terms = subscripts.split("->")[0].split(",")
        tensors = [random_blocks(rng, term, dtype, array=library.array) for term in terms]
        tensors[-1] = tensors[-1].conj()
        dense = [densified(tensor, library.numpy) for tensor in tensors]
        for _ in range(2):
            result = einloom.einsum(subscripts, *tensors)
            assert_matches(densified(result, library.numpy), subscripts, *dense)
        assert list(result.coordinates) == sorted(result.coordinates)


def test_construction_and_access(library, rng):
    x, y = random_array(rng, (2, 4)), random_array(rng, (3, 1))
    a = BlockTensor([[2, 3], [4, 1]], {(1, 1): library.array(y), (0, 0): library.array(x)})
    assert (a.sections, a.coordinates, a.shape) == (((2, 3), (4, 1)), ((1, 1), (0, 0)), (5, 5))
    np.testing.assert_array_equal(library.numpy(a.data), [*y.ravel(), *x.ravel()])
    np.testing.assert_array_equal(library.numpy(a[0, 0]), x)
    np.testing.assert_array_equal(library.numpy(a[1, 0]), np.zeros((3, 4)))
    assert ((1, 1) in a, (1, 0) in a) == (True, False)
    dense = np.block([[x, np.zeros((2, 1))], [np.zeros((3, 4)), y]])
    np.testing.assert_array_equal(library.numpy(a.to_dense()), dense)
    again = BlockTensor.from_dense(library.array(np.asfortranarray(dense)), [[2, 0, 3], [4, 1]])
    assert again.coordinates == ((0, 0), (2, 1))
    np.testing.assert_array_equal(densified(again, library.numpy), dense)


def test_from_flat_shares_its_data_and_pickles():
    data = np.arange(8.0)
    a = BlockTensor.from_flat([[1, 3]], [1, 0], data[::2])
    data[0] = 9
    assert einloom.einsum("i->i", a).data.tolist() == [6, 9, 2, 4]
    assert pickle.loads(pickle.dumps(a)).to_dense().tolist() == [6, 9, 2, 4]
    assert float(einloom.einsum("i->", a)) == 21


def test_arithmetic(library, rng):
    a, b = (random_blocks(rng, "acd", array=library.array) for _ in range(2))
    x, y = (densified(tensor, library.numpy) for tensor in (a, b))
    for result, expected in [
        (a + b, x + y),
        (a - b, x - y),
        (a + a, 2 * x),
        (np.float64(4) * -a / 2, -2 * x),
        (a * 1j, 1j * x),
    ]:
        np.testing.assert_array_equal(densified(result, library.numpy), expected)
    assert set((a + b).coordinates) == {*a.coordinates, *b.coordinates}
    factors = rng.choice([1, -1, 0.5, 2j], len(a.coordinates))
    scaled = a.scale_blocks(factors)
    for coordinate, factor in zip(a.coordinates, factors, strict=True):
        np.testing.assert_array_equal(
            library.numpy(scaled[coordinate]), factor * library.numpy(a[coordinate])
        )


def test_dense_operands_and_mixed_types(library, rng):
    a = random_blocks(rng, "ad", "float32", array=library.array)
    x = random_array(rng, (7, 21), "complex128").T
    for _ in range(2):
        result = einloom.einsum("dz,ad->az", library.array(x), a)
        assert result.sections == ((2, 3), (7,))
        assert_matches(
            densified(result, library.numpy), "dz,ad->az", x, densified(a, library.numpy)
        )


def test_out_gives_the_pattern(library, rng):
    if library.name == "jax":
        pytest.skip("JAX arrays cannot be written")
    a = random_blocks(rng, "dd", share=1, array=library.array)
    dense = densified(a, library.numpy)
    corner = BlockTensor([[19, 2], [19, 2]], {(1, 0): library.array(np.full((2, 19), np.nan))})
    for _ in range(2):
        assert einloom.einsum("ik,kj->ij", a, a, out=corner) is corner
        assert_matches(library.numpy(corner[1, 0]), "ik,kj->ij", dense[19:], dense[:, :19])
    einloom.einsum("ik,kj->ij", a, a, out=a)
    assert_matches(densified(a, library.numpy), "ik,kj->ij", dense, dense)


def test_no_blocks_and_the_other_functions(rng):
    none, a = BlockTensor([SECTIONS["a"], SECTIONS["b"]], {}), random_blocks(rng, "bd")
    assert einloom.einsum("ab,bd->ad", none, a).coordinates == ()
    assert float(einloom.einsum("ab,ab", none, none)) == 0
    np.testing.assert_array_equal(none.to_dense(), np.zeros((5, 5)))
    assert decompose("ab->ax,xb", none, max_rank=3).left.shape == (5, 0)
    dense = densified(a)
    np.testing.assert_array_equal(einloom.transpose(a).to_dense(), dense.T)
    assert_matches(einloom.tensordot(a, a, (1, 1)).to_dense(), "bd,cd->bc", dense, dense)
    chain = einloom.einsum("...d,cd,ce->...e", a, a, a, optimize=[(1, 2), (0, 1)])
    assert_matches(chain.to_dense(), "bd,cd,ce->be", dense, dense, dense)


@pytest.mark.parametrize(
    ("error", "message", "action"),
    [
        (
            ValueError,
            r"block \(0, 1\) has shape \(2, 2\), but its sections give \(2, 1\)",
            lambda a: BlockTensor(a.sections, {(0, 1): np.ones((2, 2))}),
        ),
        (
            ValueError,
            r"block \(0, 2\) names section 2 of mode 1",
            lambda a: BlockTensor(a.sections, {(0, 2): np.ones((2, 2))}),
        ),
        (
            ValueError,
            "names section 4294967296 of mode 0",
            lambda a: BlockTensor.from_flat(a.sections, [(2**32, 0)], np.ones(8)),
        ),
        (
            ValueError,
            r"the same coordinate \(0, 0\)",
            lambda a: BlockTensor.from_flat(a.sections, [(0, 0)] * 2, np.ones(16)),
        ),
        (
            ValueError,
            r"block \(0,\) names 1 sections",
            lambda a: BlockTensor(a.sections, {0: np.ones(2)}),
        ),
        (ValueError, "the blocks have 8 elements", lambda a: a.with_data(np.ones(9))),
        (
            ValueError,
            "the sections add up to",
            lambda a: BlockTensor.from_dense(np.ones((5, 6)), a.sections),
        ),
        (
            ValueError,
            "mode 'b' has extent 4 in input 1 but 2 in input 2",
            lambda a: einloom.einsum("ab,bc", a, a),
        ),
        (ValueError, "mode 0 has the sections", lambda a: a + einloom.transpose(a)),
        (ValueError, "there are 1 blocks", lambda a: a.scale_blocks([1, 2])),
        (ValueError, "row-major", lambda a: einloom.einsum("ab->ba", a, order="F")),
        (ValueError, "pedantic", lambda a: einloom.einsum("ab,cb", a, a, math="pedantic")),
        (ValueError, "same sections", lambda a: decompose("ab->ax,xb", a, "eigh")),
        (ValueError, "no batch modes", lambda a: decompose("ab->ax,abx", a)),
        (
            MemoryError,
            "memory limit",
            lambda a: einloom.einsum("ab,cb,cd", a, a, a, memory_limit=8),
        ),
        (TypeError, "single or double precision", lambda a: a.with_data(np.ones(8, "float16"))),
        (
            TypeError,
            "out must be a BlockTensor",
            lambda a: einloom.einsum("ab", a, out=np.ones((5, 5))),
        ),
        (TypeError, "to_dense", lambda a: einloom.linalg.svd(a)),
        (IndexError, "mode 1 has 2 sections", lambda a: a[0, 2]),
    ],
)
def test_bad_input_is_named(error, message, action):
    with pytest.raises(error, match=message):
        action(BlockTensor([[2, 3], [4, 1]], {(0, 0): np.ones((2, 4))}))


def conserving(rng, dtype, array):
    """Its sectors are the values of (a + d) % 3."""
    sections = [SECTIONS[label] for label in "acda"]
    blocks = {
        x: array(random_array(rng, [own[i] for own, i in zip(sections, x, strict=True)], dtype))
        for x in np.ndindex(2, 3, 2, 2)
        if (x[0] + x[2] + x[1] + x[3]) % 3 == 0
    }
    return BlockTensor(sections, blocks)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("absorb", [None, "left", "right", "both"])
def test_truncated_svd_matches_dense(library, dtype, absorb, rng):
    a = conserving(rng, dtype, library.array)
    dense = densified(a, library.numpy)
    found = decompose("acde->dxa,ecx", a, max_rank=9, absorb=absorb)
    u, s, vh, weight = decompose("acde->dxa,ecx", dense, max_rank=9)
    left, values, right = (densified(x, library.numpy) for x in found[:3])
    np.testing.assert_allclose(np.sort(values)[::-1], s, rtol=1e-13)
    rebuilt = np.einsum("dxa,x,ecx->acde", left, values if absorb is None else np.ones(9), right)
    np.testing.assert_allclose(rebuilt, np.einsum("dxa,x,ecx->acde", u, s, vh), atol=1e-11)
    assert found.discarded_weight == pytest.approx(weight, rel=1e-12)
    assert len(decompose("acde->dxa,ecx", a, max_rank=1).values.sections[0]) == 1


def test_qr_and_eigh(library, rng):
    a = conserving(rng, "complex128", library.array)
    q, values, r, _ = decompose("acde->acx,xde", a, "qr")
    assert values is None
    assert len(q.sections[2]) == 3
    rebuilt = einloom.einsum("acx,xde->acde", q, r)
    np.testing.assert_allclose(*(densified(x, library.numpy) for x in (rebuilt, a)), atol=1e-13)
    gram = einloom.einsum("acde,ACde->acAC", a, a.conj())
    u, values, uh, _ = decompose("acAC->acx,xAC", gram, "eigh")
    rebuilt = einloom.einsum("acx,x,xAC->acAC", u, values, uh)
    np.testing.assert_allclose(*(densified(x, library.numpy) for x in (rebuilt, gram)), atol=1e-11)


def test_eigh_joins_a_row_with_its_column():
    swap = BlockTensor([[1, 1]] * 2, {(0, 1): np.full((1, 1), 2.0), (1, 0): np.full((1, 1), 2.0)})
    assert sorted(decompose("ab->ax,xb", swap, "eigh").values.data) == pytest.approx([-2, 2])


def test_dmrg_finds_the_exact_energy(library):
    """Of four Hubbard sites, by a dense matrix of the same MPO."""
    if library.name == "jax":
        pytest.skip("JAX arrays cannot be written")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/symmetric_dmrg.py"))
    model = example["hubbard"]()
    mpo = model.mpo
    matrix = np.einsum("xAa,xyBb,yzCc,zDd->ABCDabcd", mpo[0], mpo, mpo, mpo[:, 1], optimize=True)
    kept = [all(sum(charges) == 2) for charges in itertools.product(model.charges, repeat=4)]
    exact = np.linalg.eigvalsh(matrix.reshape(256, 256)[kept][:, kept])[0]
    found = example["ground_state_energy"](model, 4, example["Tools"](library.array))
    assert found == pytest.approx(exact, abs=1e-9)
