"""The result's type and place follow JAX's settings and the operands."""

import os
import subprocess
import sys

import numpy as np
import pytest
from libraries import Library, assert_matches, random_array

import einloom

jax = pytest.importorskip("jax")
A = random_array(np.random.default_rng(4), (300, 300))


@pytest.fixture(params=["cpu", "cuda"])
def on_jax(request):
    return Library(f"jax-{request.param}")


def test_runs_that_report_to_the_host_take_concrete_arrays():
    def function(x):
        return einloom.einsum("i,i", x, x, progress=lambda done, slices: None)

    assert function(jax.numpy.ones(3)) == 3
    with pytest.raises(TypeError, match="cannot be traced"):
        jax.jit(function)(jax.numpy.ones(3))


def test_x64_may_change_between_calls(on_jax):
    wide, narrow = on_jax.array(A), on_jax.array(A.astype("float32"))
    for allowed, dtype in [(True, "float64"), (False, "float32")] * 2:
        with jax.enable_x64(allowed):
            products = (
                einloom.einsum("ab,bc", wide, wide),
                einloom.einsum("ab,bc", narrow, narrow, dtype="float64"),
            )
            values = einloom.linalg.svd(wide).S
        for product, operand in zip(products, (wide, narrow), strict=True):
            assert_matches(on_jax.numpy(product), "ab,bc", *[np.asarray(operand)] * 2, dtype=dtype)
        assert values.dtype == dtype
        np.testing.assert_allclose(values, np.linalg.svdvals(A), atol=1e-3)


def test_types_promote_as_in_jax(on_jax):
    jnp = jax.numpy
    operands = [
        *(on_jax.array(np.ones(2)).astype(name) for name in ("int64", "bfloat16", "float32")),
        jnp.full(2, 0.5),
        *(3, 0.5, 2j, np.float64(2)),
    ]
    for left in operands[:4]:
        for right in operands:
            found = einloom.einsum("...,...", left, right)
            assert found.dtype == (left * right).dtype
            np.testing.assert_array_equal(found, left * right)


@pytest.mark.parametrize("setting", ["debug_nans", "debug_infs", "disable_jit"])
def test_debugging_settings_change_nothing(on_jax, setting):
    with getattr(jax, setting)(True):
        results = [einloom.einsum("ab,bc", on_jax.array(x), on_jax.array(A)) for x in (A, A.T)]
        values = einloom.linalg.svd(on_jax.array(A)).S
    assert_matches(on_jax.numpy(results[0]), "ab,bc", A, A)
    np.testing.assert_allclose(values, np.linalg.svdvals(A), atol=1e-11)


def test_arrays_in_pinned_host_memory(on_jax):
    a = on_jax.array(A)
    pinned = jax.device_put(a, a.sharding.with_memory_kind("pinned_host"))
    for operands in [(pinned, a), (pinned, pinned)]:
        assert_matches(on_jax.numpy(einloom.einsum("ab,bc", *operands)), "ab,bc", A, A)
    np.testing.assert_allclose(einloom.linalg.svd(pinned).S, np.linalg.svdvals(A), atol=1e-11)


def test_the_result_is_on_the_operands_device():
    program = """
import einloom, jax, pytest
first, second = jax.devices("cpu")
free = jax.numpy.ones((2, 2))
for device in (first, second, first):
    a = jax.device_put(free, device)
    for operands in [(a, a), (free, a), ([[1.0, 1.0]], a), (a.astype(int), a.astype(int))]:
        assert einloom.einsum("ab,bc", *operands).device == device
    assert einloom.linalg.qr(a).R.device == device
assert not einloom.einsum("ab,bc", free, free).committed
with pytest.raises(ValueError, match="incompatible devices"):
    einloom.einsum("ab,bc", a, jax.device_put(free, second))
"""
    variables = {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", program], env={**os.environ, **variables}, check=True)


def test_xla_captures_a_call_in_its_command_buffer():
    Library("jax-cuda")
    program = """
import einloom, jax, numpy as np
def steps(a):  # XLA makes a command buffer of five kernels or more.
    for _ in range(4):
        a = einloom.einsum("ab,bc", a + 1, a + 2) % 7
    return a
compiled = jax.jit(steps, donate_argnums=0)
expected = np.random.default_rng(0).integers(0, 7, (64, 64)).astype("float32")
a = jax.numpy.array(expected)
for _ in range(10):
    a, expected = compiled(a), steps(expected)
    np.testing.assert_array_equal(jax.device_get(a + 0), expected)
"""
    variables = {"EINLOOM_LOG_LEVEL": "trace"}
    done = subprocess.run(
        [sys.executable, "-c", program],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "into a graph" in done.stderr
