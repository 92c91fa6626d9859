"""einsum under JAX's transformations, against jax.numpy.einsum."""

import functools
import subprocess
import sys

import numpy as np
import pytest
from libraries import Library, assert_matches, random_array

import einloom

jax = pytest.importorskip("jax")
jnp = jax.numpy

NETWORKS = {
    "ij,jk->ik": [(3, 4), (4, 2)],
    "ii...,k->ik": [(3, 3, 2), (4,)],
    "...ab,...bc,cd,d->...a": [(1, 2, 3), (4, 3, 5), (5, 2), (2,)],
}


@pytest.fixture(params=["cpu", "cuda"])
def on_jax(request):
    return Library(f"jax-{request.param}")


def assert_trees_close(found, expected):
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-11, atol=1e-11, strict=True)


def loss(function):
    return lambda *operands: jnp.sin(function(*operands) / 4).sum().real


def scanned(function):
    def run(first, *rest):
        @jax.checkpoint
        def step(x, _):
            return x * jnp.cos(loss(function)(x, *rest)), None

        return jax.lax.scan(step, first, length=2)[0].sum().real

    return run


TRANSFORMS = {
    "grad": lambda f: jax.grad(loss(f), (0, 1)),
    "jvp": lambda f: lambda *xs: jax.jvp(f, xs, tuple(map(jnp.cos, xs))),
    "vmap": lambda f: lambda x, *rest: jax.vmap(lambda y: f(y, *rest), 1)(jnp.stack([x, x * x], 1)),
    "hessian": lambda f: jax.jacfwd(lambda *xs: jax.grad(loss(f), 1)(*xs).real),
    "grad of scan": lambda f: jax.grad(scanned(f), (0, 1)),
}


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("subscripts", NETWORKS)
def test_transformations_agree_with_jax(on_jax, subscripts, name):
    rng = np.random.default_rng(0)
    operands = [
        on_jax.array(random_array(rng, shape, "complex128" if i == 1 else "float64"))
        for i, shape in enumerate(NETWORKS[subscripts])
    ]
    ours, theirs = (
        TRANSFORMS[name](functools.partial(einsum, subscripts))
        for einsum in (einloom.einsum, jnp.einsum)
    )
    expected = jax.jit(theirs)(*operands)
    assert_trees_close(jax.jit(ours)(*operands), expected)
    if len(operands) == 2:
        assert_trees_close(ours(*operands), expected)


def test_a_sliced_network_has_gradients(on_jax):
    a = on_jax.array(random_array(np.random.default_rng(1), (24, 24)))
    ours, theirs = (
        jax.jit(jax.grad(loss(lambda x, einsum=einsum: einsum("ab,bc,cd,da->", x, x, x / 99, x))))(
            a
        )
        for einsum in (functools.partial(einloom.einsum, memory_limit=2048), jnp.einsum)
    )
    assert_trees_close(ours, theirs)


def test_keywords_and_weak_types_are_those_of_jax(on_jax):
    a = on_jax.array(random_array(np.random.default_rng(2), (4, 4), "float32"))
    half, weak = a.astype("bfloat16"), jnp.full((4, 4), 0.5)
    for operands, keywords in [
        ((half, half), {"preferred_element_type": jnp.float32}),
        ((a, a), {"precision": jax.lax.Precision.HIGHEST}),
        (((a * 99).astype("int8"),) * 2, {"preferred_element_type": jnp.int32}),
        ((half, weak), {}),
        ((weak, weak), {}),
    ]:
        found, expected = (f("ab,bc", *operands, **keywords) for f in (einloom.einsum, jnp.einsum))
        assert (found.dtype, found.weak_type) == (expected.dtype, expected.weak_type)
        np.testing.assert_allclose(found.astype(float), expected.astype(float), atol=1e-5)


def test_subnormal_numbers_are_kept():
    tiny = np.full((2, 2), 1e-40, "float32")
    assert_matches(
        np.asarray(einloom.einsum("ab->a", Library("jax-cpu").array(tiny))), "ab->a", tiny
    )


def test_a_network_is_one_call_on_each_platform():
    function = jax.jit(lambda x: einloom.einsum("ab,bc,cd->ad", x, x, x))
    for platform, calls in [("cpu", 1), ("cuda", 1), ("tpu", 0)]:
        lowered = function.trace(jnp.ones((8, 8))).lower(lowering_platforms=(platform,))
        assert lowered.as_text().count("@einloom_einsum") == calls


def test_an_exported_program_runs_after_one_import(tmp_path):
    pytest.importorskip("flatbuffers")
    a = random_array(np.random.default_rng(3), (5, 5))
    allowed = [jax.export.DisabledSafetyCheck.custom_call("einloom_einsum")]
    function = jax.jit(lambda x: einloom.einsum("ab,bc,cd->ad", x, x, x))
    exported = jax.export.export(function, platforms=["cpu"], disabled_checks=allowed)(a)
    (tmp_path / "program").write_bytes(exported.serialize())
    np.save(tmp_path / "a.npy", a)
    program = (
        "import einloom.jax, jax, numpy as np\n"
        "jax.config.update('jax_platforms', 'cpu')\n"
        "stored = jax.export.deserialize(bytearray(open('program', 'rb').read()))\n"
        "np.save('result.npy', stored.call(np.load('a.npy')))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert_matches(np.load(tmp_path / "result.npy"), "ab,bc,cd->ad", a, a, a)
