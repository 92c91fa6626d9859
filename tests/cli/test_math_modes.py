import json
from fractions import Fraction

import numpy as np
import pytest

CUBE = ("plan", "ab,bc->ac", "--extents", "a=256,b=256,c=256", "--arch", "90", "--json")
EAGER = ("--emulation-strategy", "eager")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--dtype", "f32", *EAGER), "fp16x3"),
        (("--dtype", "c64", "--math", "tf32_tensor_op", *EAGER), "tf32"),
        (("--math", "fp64_emulated_fixed_point"), "fp64 "),
        (("--math", "fp64_emulated_fixed_point", "--mantissa-bits", "30", *EAGER), "30 bits"),
        (("--math", "pedantic+disallow_reduced_precision_reduction"), "pedantic"),
    ],
)
def test_a_plan_names_its_arithmetic(einloom, flags, named):
    assert named in json.loads(einloom(*CUBE, *flags).stdout)["arithmetic"]


@pytest.mark.parametrize("order", "CF")
def test_pedantic_is_a_chain_of_fma(einloom, tmp_path, device, order):
    rng = np.random.default_rng(1)
    a, b = rng.standard_normal((9, 5, 7)), rng.standard_normal((7, 8, 5))
    np.save(tmp_path / "a.npy", np.asarray(a, order=order))
    np.save(tmp_path / "b.npy", b)
    flags = ("--math", "pedantic", "--device", device)
    einloom("run", "ilk,kjl->ij", "a.npy", "b.npy", "-o", "c.npy", *flags)
    expected = np.zeros((9, 8))
    for i, j, k, el in np.ndindex(9, 8, 7, 5):
        expected[i, j] = Fraction(a[i, el, k]) * Fraction(b[k, j, el]) + Fraction(expected[i, j])
    assert np.load(tmp_path / "c.npy").tobytes() == expected.tobytes()
