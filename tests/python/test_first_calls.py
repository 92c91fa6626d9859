"""Calls on plain arrays take a short way, from their first time on."""

import subprocess
import sys

import numpy as np
import pytest

import einloom


def test_a_call_on_torch_tensors_registers_the_operator_and_leaves_the_compiler_alone():
    pytest.importorskip("torch")
    program = """
import sys, torch, einloom
x = torch.ones(2, 2, requires_grad=True)
assert einloom.einsum("ab,bc->", x.detach(), x.detach()) == 8
assert einloom.einsum("ab,bc->", x, x).grad_fn is not None
assert torch.ops.einloom.einsum.default
assert "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
def test_the_short_way_and_the_long_one_give_the_same_bits(dtype):
    rng = np.random.default_rng(1)
    for _ in range(40):
        a, b, c = rng.integers(0, 9, 3)
        left = rng.normal(size=(a, 2 * b)).astype(dtype)[::-1, ::2]
        right = rng.normal(size=(c, b)).astype(dtype).T
        short = einloom.einsum("ab,bc->ca", left, right)
        long = einloom.einsum("ab,bc->ca", left, right, progress=lambda *_: None, order="C")
        np.testing.assert_array_equal(short, long, strict=True)
        exact = (left.astype(np.clongdouble) @ right).T
        bound = (b + 2) * np.finfo(dtype).eps * (abs(left).astype(float) @ abs(right) + 1e-4).T
        assert (abs(short - exact) <= bound).all()


def test_results_stay_right_while_old_plans_are_dropped():
    matrix = np.random.default_rng(2).integers(-9, 9, (140, 140)).astype(float)
    sums = matrix.cumsum(0).cumsum(1)
    for rows, columns in [*np.ndindex(140, 140), *np.ndindex(5, 140)]:
        corner = matrix[: rows + 1, : columns + 1]
        assert einloom.einsum("ab->", corner) == sums[rows, columns]
