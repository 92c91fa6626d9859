"""Integer and bool operands, which the kernels take as they lie."""

import tracemalloc

import numpy as np
import pytest
from libraries import assert_matches, random_array

import einloom


def test_sums_wrap_around_in_every_library(library):
    rng = np.random.default_rng(0)
    for dtype in ("int8", "uint8", "int32", "int64", "bool"):
        arrays = [random_array(rng, (9, 9), dtype) for _ in range(3)]
        found = einloom.einsum("ab,cb,cd->da", *map(library.array, arrays))
        assert_matches(library.numpy(found), "ab,cb,cd->da", *arrays)


def test_pytorch_counts_a_mask_in_64_bits(torch_device):
    torch = pytest.importorskip("torch")
    for dtype in (torch.bool, torch.uint8):
        found = einloom.einsum("ab->a", torch.ones(2, 300, dtype=dtype, device=torch_device))
        assert (found.dtype, found.tolist()) == (torch.int64, [300, 300])


def test_a_memory_limit_slices_them():
    a = np.random.default_rng(1).integers(-(2**62), 2**62, (40, 40))
    plan = einloom.plan("ab,bc,cd,da->", a, a, a, a, memory_limit=4000)
    assert plan.slice_count > 1
    assert plan(a, a, a, a) == np.trace(a @ a @ a @ a)


def test_labels_may_outnumber_the_letters():
    step = np.array([[1, 1], [1, 0]])
    arguments = [x for i in range(80) for x in (step, [i, i + 1])]
    assert einloom.einsum(*arguments, [0, 80])[0, 1] == 23416728348467685


def test_a_broadcast_mask_is_not_expanded():
    rng = np.random.default_rng(2)
    row, x = rng.integers(0, 2, 3000).astype(bool), random_array(rng, (3000,))
    mask = np.broadcast_to(row, (3000, 3000))
    tracemalloc.start()
    found = einloom.einsum("ab,b->a", mask, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mask.size / 10
    assert_matches(found[:5], "ab,b->a", mask[:5], x)


@pytest.mark.parametrize("dtype", ["int16", "uint32", "int64"])
@pytest.mark.parametrize("subscripts", ["abc->cab", "abc->abc", "aba->ba"])
def test_permutations_keep_every_pattern_of_bits(library, subscripts, dtype):
    a = np.frombuffer(np.random.default_rng(3).bytes(67 * 70 * 67 * 8), dtype)[: 67 * 70 * 67]
    # As floats, these are subnormals, signalling NaNs and a negative zero.
    limits = np.iinfo(dtype)
    a = np.where(a % 5 == 0, a // 2**13 | limits.max // 256 * 256, np.where(a % 7, a, a % 9))
    a[::11] = limits.min
    a = a.astype(dtype).reshape(67, 70, 67)
    assert_matches(library.numpy(einloom.einsum(subscripts, library.array(a))), subscripts, a)
