"""What NumPy computes for einloom, and arrays that are more than their elements."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import einloom


class Metres:
    def __init__(self, values, power=1):
        self.values, self.power = np.asarray(values), power

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __array_function__(self, function, types, arguments, keywords):
        power = sum(x.power for x in arguments if isinstance(x, Metres))
        plain = [x.values if isinstance(x, Metres) else x for x in arguments]
        return Metres(function(*plain, **keywords), power)


def test_an_array_with_its_own_functions_keeps_its_units():
    a = Metres([[1.0, 2.0], [3.0, 4.0]])
    for found, values, power in [
        (einloom.einsum("ab,bc", a, a), a.values @ a.values, 2),
        (einloom.einsum(a, [70, ...], a.values, [70, 9], [9, ...]), a.values.T @ a.values, 1),
        (einloom.tensordot(a, a, 1), a.values @ a.values, 2),
        (einloom.transpose(a), a.values.T, 1),
        (einloom.linalg.svd(a, compute_uv=False), np.linalg.svdvals(a.values), 1),
    ]:
        assert found.power == power
        np.testing.assert_allclose(found.values, values)
    with pytest.raises(TypeError, match="__array_function__"):
        einloom.linalg.decompose("ab->ax,xb", a)


def test_masks_are_kept_or_refused():
    masked = np.ma.array([[1.0, 2.0, 100.0]], mask=[[0, 0, 1]])
    turned = einloom.transpose(masked)
    assert (turned.sum(), turned.shape, np.shares_memory(turned, masked)) == (3, (3, 1), False)
    for function in (einloom.linalg.svd, lambda x: einloom.tensordot(x, x)):
        with pytest.raises(TypeError, match="masked entries"):
            function(masked)
    assert einloom.einsum("ab->", masked[:, :2]) == 3


@pytest.mark.parametrize("dtype", ["int64", "bool", "longdouble", "object"])
@pytest.mark.parametrize("subscripts", ["a,b->ab", "a,b->ba", "a,b->a"])
def test_empty_extents_do_not_reach_numpy(monkeypatch, subscripts, dtype):
    monkeypatch.setattr("einloom._engine.numpy_steps.numpy_einsum", None)
    found = einloom.einsum(subscripts, np.ones(5000, dtype), np.ones(0, dtype))
    shape = [{"a": 5000, "b": 0}[label] for label in subscripts[5:]]
    np.testing.assert_array_equal(found, np.zeros(shape, dtype), strict=True)


def test_objects_multiply_in_the_order_of_the_operands():
    class Word(str):
        def __mul__(self, other):
            return Word(str(self) + other)

        def __radd__(self, other):
            return self if other == 0 else NotImplemented

    words = [
        np.array([Word(letter)] * count, object)
        for letter, count in zip("wxyz", (9, 1, 1, 1), strict=True)
    ]
    assert set(einloom.einsum("a,b,b,b->a", *words)) == {"wxyz"}
    thirds = np.full((3, 3), Fraction(1, 3))
    assert einloom.einsum("ab,bc,ca", thirds, thirds, thirds, optimize="greedy") == 1


def test_numpys_own_suite_passes_with_einloom_in_its_place(tmp_path):
    suite = Path(np.__file__).parent / "_core/tests/test_einsum.py"
    if not suite.exists():
        pytest.skip("this NumPy has no tests")
    (tmp_path / "replace_einsum.py").write_text(
        "import einloom, numpy\nnumpy.einsum = einloom.einsum\n"
    )
    # The first two want views, and the last wants the labels 52 and -1 refused.
    chosen = "not (test_einsum_views or test_output_order or test_subscript_range)"
    options = ["-q", "-p", "replace_einsum", "-p", "no:cacheprovider", "--noconftest", "-k", chosen]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, suite],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-4000:]
