"""The factorizations under JAX's transformations."""

import numpy as np
import pytest
from libraries import Library, random_array

from einloom import linalg

jax = pytest.importorskip("jax")
jnp = jax.numpy

FUNCTIONS = {
    "qr": linalg.qr,
    "values": lambda a: [linalg.svd(a, compute_uv=False)],
    "svd": lambda a: linalg.svd(a, full_matrices=False),
    "eigh": lambda a: linalg.decompose(
        "kab->kax,kxb", a @ a.conj().mT, "eigh", max_rank=2, absorb="left"
    )[:3],
    "absorbed": lambda a: linalg.decompose("kab->xak,kbx", a, max_rank=2, absorb="both")[:3],
}


@pytest.fixture(params=["cpu", "cuda"])
def on_jax(request):
    return Library(f"jax-{request.param}")


@pytest.mark.parametrize(("dtype", "shape"), [("float64", (2, 3, 4)), ("complex128", (1, 4, 3))])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_agree_with_differences(on_jax, name, dtype, shape):
    rng = np.random.default_rng(0)
    a, change = (random_array(rng, shape, dtype) for _ in range(2))

    def loss(x):
        return sum(jnp.sin(factor).sum().real for factor in FUNCTIONS[name](x))

    def along(function):
        return lambda x: jax.jvp(function, (x,), (change,))[1]

    def against(function):
        return lambda x: (jax.grad(function)(x) * change).sum().real

    @jax.jit
    def derivatives(x):
        second = [along(against(loss)), against(against(loss)), against(along(loss))]
        return FUNCTIONS[name](x), along(loss)(x), against(loss)(x), [f(x) for f in second]

    factors, forward, backward, second = derivatives(on_jax.array(a))
    for found, expected in zip(factors, FUNCTIONS[name](a), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12, strict=True)
    step = 1e-4
    before, here, after = (
        sum(np.sin(factor).sum().real for factor in FUNCTIONS[name](a + i * step * change))
        for i in (-1, 0, 1)
    )
    np.testing.assert_allclose([forward, backward], (after - before) / (2 * step), rtol=1e-4)
    np.testing.assert_allclose(second, (after - 2 * here + before) / step**2, rtol=1e-4)


def test_at_repeated_values_a_derivative_is_right_or_nan(on_jax):
    rng = np.random.default_rng(1)
    u, v = (np.linalg.qr(random_array(rng, (4, 4))).Q for _ in range(2))
    a, weights = on_jax.array(u * [3, 3, 2, 1] @ v), random_array(rng, (4, 4))

    def absorbed(x):
        left, _, right, _ = linalg.decompose("ab->ax,xb", x, absorb="left")
        return (left @ right * weights).sum()

    def by_hand(x):
        left, values, right = linalg.svd(x)
        return (left * values @ right * weights).sum()

    for function in (absorbed, by_hand):
        np.testing.assert_allclose(jax.jit(jax.grad(function))(a), weights, atol=1e-12)
    assert np.isnan(jax.jit(jax.grad(lambda x: linalg.svd(x).U[1, 0]))(a)).all()
    of_u = jax.jit(lambda x: jax.jvp(linalg.svd, (x,), (weights,))[1].U)(a)
    assert np.isnan(of_u).all(0).tolist() == [True, True, False, False]


def test_a_matrix_that_is_not_finite_raises_or_gives_nan_under_a_trace(on_jax):
    a = on_jax.array(np.stack([np.eye(2), np.full((2, 2), np.inf)]))
    with pytest.raises(linalg.LinAlgError, match="1"):
        linalg.svd(a)
    np.testing.assert_array_equal(jax.jit(jax.vmap(linalg.svd))(a).S, [[1, 1], [np.nan] * 2])


def test_a_cutoff_needs_concrete_values(on_jax):
    a = on_jax.array(np.diag([7.0, 5, 1]))

    def truncate(x, **options):
        return linalg.decompose("ab->ax,xb", x, **options)

    assert truncate(a, cutoff=0.5).discarded_weight == pytest.approx(1 / 75)
    assert jax.jit(lambda x: truncate(x, max_rank=2))(a).discarded_weight == pytest.approx(1 / 75)
    gradient = jax.grad(lambda x: truncate(x, cutoff=0.5).values.sum())(a)
    np.testing.assert_allclose(gradient, np.diag([1, 1, 0]), atol=1e-15)
    with pytest.raises(TypeError, match="max_rank"):
        jax.jit(lambda x: truncate(x, cutoff=0.5))(a)
