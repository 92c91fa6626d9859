"""Autocast, and programs that PyTorch has exported."""

import subprocess
import sys

import pytest

import einloom

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "subscripts", ["ij->ji", "ij->", "ij,ij->ij", "ij,jk->ik", "ij,ij->", "ij,jk,kl->il"]
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64, torch.bfloat16])
def test_autocast_acts_as_for_pytorchs_einsum(torch_device, subscripts, dtype):
    torch.manual_seed(0)
    operands = [torch.randn(8, 8, dtype=dtype, device=torch_device) for _ in subscripts.split(",")]
    for requires_grad in (False, True):
        operands[0].requires_grad_(requires_grad)
        assert einloom.einsum(subscripts, *operands).dtype == dtype
        with torch.autocast(torch_device, dtype=torch.bfloat16):
            found, expected = (f(subscripts, *operands) for f in (einloom.einsum, torch.einsum))
        assert found.dtype == expected.dtype
        size = torch.einsum(subscripts, *(x.detach().abs().double() for x in operands))
        assert ((found - expected).abs() <= 4 * torch.finfo(found.dtype).eps * size).all()
    assert torch.autograd.grad(found.abs().sum(), operands[0])[0].dtype == dtype


def test_autocast_yields_to_dtype_and_out(torch_device):
    a = torch.full((2, 2), 1.001, device=torch_device)
    with torch.autocast(torch_device, dtype=torch.bfloat16):
        results = [
            einloom.einsum("ij,jk", a, a, dtype=a.dtype),
            einloom.einsum("ij,jk", a, a, out=a.clone()),
        ]
    for result in results:
        torch.testing.assert_close(result, a @ a)


def test_autocast_is_compiled(torch_device):
    def function(a, b):
        with torch.autocast(torch_device, dtype=torch.bfloat16):
            return einloom.einsum("ij,jk->ik", a, b)

    a, b = torch.randn(2, 4, 4, device=torch_device)
    found = torch.compile(function, fullgraph=True, backend="aot_eager")(a, b)
    assert found.dtype == torch.bfloat16
    assert torch.equal(found, function(a, b))


def test_an_exported_program_loads_after_one_import(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, a):
            return einloom.linalg.qr(einloom.einsum("ij,kj->ik", a, a))[1]

    a = torch.randn(3, 4, dtype=torch.float64)
    torch.export.save(torch.export.export(Model(), (a,)), tmp_path / "model.pt2")
    torch.save((a, Model()(a)), tmp_path / "data.pt")
    program = (
        "import torch, einloom.torch\n"
        "a, expected = torch.load('data.pt')\n"
        "assert torch.equal(torch.export.load('model.pt2').module()(a), expected)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
