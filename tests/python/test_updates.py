"""alpha and beta."""

import tracemalloc

import numpy as np
import pytest
from libraries import random_array

import einloom
from einloom.blocks import BlockTensor

RNG = np.random.default_rng(3)
CASES = [
    ("ab,bc->ca", [(5, 4), (4, 3)]),
    ("ab->b", [(5, 4)]),
    ("ab,bc,cd->", [(5, 4), (4, 3), (3, 2)]),
]


def check_update(library, subscripts, arrays, old, alpha, beta, einsum=einloom.einsum):
    if library.name == "jax":
        pytest.skip("JAX arrays cannot be written")
    out = library.array(old.copy())
    assert einsum(subscripts, *map(library.array, arrays), out=out, alpha=alpha, beta=beta) is out
    wide = [array.astype(np.clongdouble) for array in arrays]
    exact = alpha * np.einsum(subscripts, *wide) + (
        beta * old.astype(np.clongdouble) if beta else 0
    )
    size = abs(alpha) * np.einsum(subscripts, *map(abs, wide)) + (abs(beta * old) if beta else 0)
    rounding = np.finfo(old.dtype).eps if old.dtype.kind in "fc" else 0
    assert (abs(library.numpy(out) - exact) <= 20 * rounding * size).all()


@pytest.mark.parametrize(("subscripts", "shapes"), CASES)
@pytest.mark.parametrize(
    ("dtype", "out_dtype", "alpha", "beta"),
    [
        ("float64", "float64", 1, 1),
        ("float32", "float32", np.float64(-0.3), 2),
        ("complex64", "complex64", 0.5j, 1 - 2j),
        ("float32", "float64", 3, 0.1),
        ("float64", "complex128", 1j, -1),
        ("int64", "int64", -2, 3),
    ],
)
def test_out_is_scaled_and_added_to(library, subscripts, shapes, dtype, out_dtype, alpha, beta):
    arrays = [random_array(RNG, shape, dtype) for shape in shapes]
    old = random_array(RNG, np.einsum(subscripts, *arrays).shape, out_dtype)
    check_update(library, subscripts, arrays, old, alpha, beta)

    def through_plan(text, *operands, **keywords):
        return einloom.plan(text, *operands)(*operands, **keywords)

    check_update(library, subscripts, arrays, old, alpha, beta, through_plan)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_what_has_the_factor_zero_is_not_read(dtype):
    ones, poison = np.ones((2, 2), dtype), np.full((2, 2), np.nan, dtype)
    out = poison.astype("float64")
    assert (einloom.einsum("ab,bc", ones, ones, out=out, alpha=3) == 6).all()
    assert (einloom.einsum("ab,bc", poison, ones, out=out, alpha=0, beta=2) == 12).all()


def test_out_may_be_an_operand():
    a = random_array(RNG, (40, 40))
    expected = 2 * a @ a.T - a
    np.testing.assert_allclose(
        einloom.einsum("ab,cb", a, a, out=a, alpha=2, beta=-1), expected, atol=1e-12
    )


def test_an_update_makes_no_copy():
    a, out = np.ones((1000, 2)), np.ones((1000, 1000))
    tracemalloc.start()
    einloom.einsum("ab,cb->ca", a, a, out=out, alpha=0.5, beta=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (out == 2).all()
    assert peak < out.nbytes / 10


def test_alpha_alone_needs_no_out():
    assert (einloom.einsum("a,b", np.ones(2), np.ones(3), alpha=2) == np.full((2, 3), 2)).all()


@pytest.mark.parametrize(
    ("keywords", "error", "text"),
    [
        ({"out": None, "beta": 1}, ValueError, "needs an out"),
        ({"alpha": "2"}, TypeError, "alpha is a number"),
        ({"beta": np.ones(3)}, TypeError, "beta is a number"),
        ({"alpha": 1j}, TypeError, "complex128"),
        ({"out": np.ones(4), "beta": 1}, ValueError, "shape|extent"),
        ({"out": BlockTensor([[3]], {(0,): np.ones(3)}), "beta": 1}, TypeError, "BlockTensor"),
    ],
)
def test_a_bad_update_writes_nothing(keywords, error, text):
    out = np.ones(3)
    with pytest.raises(error, match=text):
        einloom.einsum("ab->b", np.ones((2, 3)), **{"out": out, **keywords})
    assert (out == 1).all()
