"""Operands on the host that pass through a GPU."""

import numpy as np
import pytest
from libraries import Library, assert_matches, random_array

import einloom
from einloom.blocks import BlockTensor

RNG = np.random.default_rng(8)


@pytest.fixture
def torch():
    return Library("torch-cuda").module


@pytest.mark.parametrize("limit", [None, 1e5, 20e6])
@pytest.mark.parametrize(
    ("subscripts", "shapes", "dtype"),
    [
        ("abcd,ijcd->ijab", [(45, 45, 45, 45), (3, 3, 45, 45)], "float64"),
        ("ab,ab->", [(3001, 2000)] * 2, "float32"),
        ("ab,bc,cd->da", [(3, 900), (900, 1001), (1001, 5)], "complex128"),
        ("abc->cab", [(301, 200, 100)], "int16"),
        ("ab,b->a", [(7, 1 << 20), (1 << 20,)], "float16"),
    ],
)
def test_results_match(torch, subscripts, shapes, dtype, limit):
    arrays = [random_array(RNG, shape, dtype) for shape in shapes]
    arrays[0] = arrays[0][::-1]
    result = einloom.einsum(subscripts, *arrays, device="cuda", memory_limit=limit)
    assert isinstance(result, np.ndarray | np.generic)
    assert_matches(result, subscripts, *arrays)


def test_a_mapped_file_is_read_and_written(torch_device, tmp_path):
    device = str(torch_device)
    np.save(tmp_path / "a.npy", a := random_array(RNG, (2000, 1500)))
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", a.dtype, (1500, 2000))
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    assert einloom.einsum("ab->ba", mapped, out=out, device=device, memory_limit=1e6) is out
    einloom.einsum("ab->ba", mapped, out=out, beta=1, device=device)
    np.testing.assert_array_equal(out, 2 * a.T)


def test_pedantic_keeps_its_bits(torch):
    a, b = random_array(RNG, (900, 2000)), random_array(RNG, (2000, 300))
    found = einloom.einsum("ab,bc", a, b, math="pedantic", device="cuda", memory_limit=0)
    np.testing.assert_array_equal(found, einloom.einsum("ab,bc", a, b, math="pedantic"))


def test_tensors_on_the_host_have_gradients(torch):
    a, b = (torch.randn(50, 50, dtype=torch.float64, requires_grad=True) for _ in range(2))
    found = einloom.einsum("ab,bc,ca->", a, b, b, device=torch.device("cuda", 0))
    assert found.device.type == "cpu"
    torch.testing.assert_close(
        torch.autograd.grad(found, (a, b)), torch.autograd.grad((a @ b @ b).trace(), (a, b))
    )


def test_long_runs_keep_their_operands_whole(torch, tmp_path):
    a = np.full((64, 64), 1e100)
    mantissa, exponent = einloom.einsum(
        "ab,bc,cd,da->", a, a, a, a, device="cuda", strip_exponent=True, memory_limit=8192,
        checkpoint=tmp_path / "state",
    )  # fmt: skip
    assert np.isclose(mantissa * 10 ** (exponent - 400), 64**4)


def test_operands_on_a_gpu_stay_there(torch):
    a = torch.ones(3, device="cuda")
    assert einloom.einsum("a,a", a, a, device="cuda").device == a.device
    with pytest.raises(ValueError, match="lie on cuda:0"):
        einloom.einsum("a,a", a, a, device="cpu")


def test_bad_calls_are_refused():
    a = np.ones((2, 2))
    assert einloom.einsum("ab,ab", a, a, device="cpu") == 4
    with pytest.raises(ValueError, match="device is"):
        einloom.einsum("ab,ab", a, a, device="gpu")
    with pytest.raises(TypeError, match="plain, dense arrays"):
        einloom.einsum("ab,ab", BlockTensor.from_dense(a, [[2], [2]]), a, device="cuda")
    with pytest.raises((ValueError, RuntimeError), match=r"GPU|NVIDIA|CUDA"):
        einloom.einsum("ab,ab", a, a, device="cuda:999")
