"""Autocast, tensors without values or of other classes, and exported programs."""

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


def chain(a, b):
    return einloom.einsum("ij,jk,lk->il", a, b, a)


def test_one_compilation_serves_all_extents(torch_device):
    compiled = torch.compile(chain, fullgraph=True, dynamic=True, backend="aot_eager")
    for stance, rows, columns in [("default", 3, 4), ("fail_on_recompile", 9, 5)]:
        a = torch.randn(rows, columns, dtype=torch.float64, device=torch_device, requires_grad=True)
        b = torch.randn(columns, columns, dtype=torch.float64, device=torch_device)
        with torch.compiler.set_stance(stance):
            found = compiled(a, b)
        torch.testing.assert_close(found, a @ b @ a.T)
        torch.testing.assert_close(*(torch.autograd.grad(x.sum(), a) for x in (found, a @ b @ a.T)))


def test_keywords_break_no_graph():
    def function(a):
        return einloom.einsum(
            "ij,jk,kl->li", a, a, a, effort=0.5, optimize="greedy", math="default"
        )

    a = torch.randn(3, 3)
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="eager")
    torch.testing.assert_close(compiled(a), (a @ a @ a).T)


def test_extents_may_depend_on_the_data(torch_device):
    class Model(torch.nn.Module):
        def forward(self, a, b):
            rows = a[a[:, 0] > 0]
            return chain(rows, b), einloom.linalg.svd(rows, compute_uv=False)

    torch.manual_seed(1)
    example, a, b = torch.randn(3, 6, 6, dtype=torch.float64, device=torch_device)
    exported = torch.export.export(Model(), (example, b)).module()
    compiled = torch.compile(Model(), fullgraph=True, backend="aot_eager")
    for count in (0, 1, 5):
        a[:, 0] = count - 0.5 - torch.arange(6)
        expected = a[:count] @ b @ a[:count].T, torch.linalg.svdvals(a[:count])
        torch.testing.assert_close([exported(a, b), compiled(a, b)], [expected] * 2)


def test_tensors_without_values_give_shapes():
    from torch._subclasses import FakeTensorMode

    for mode in (torch.device("meta"), FakeTensorMode()):
        with mode:
            product = chain(torch.empty(3, 4), torch.empty(4, 4, dtype=torch.complex64))
            left, values, *_ = einloom.linalg.decompose("ab->ax,xb", product, max_rank=2)
        assert (left.shape, left.dtype, values.dtype) == ((3, 2), torch.complex64, torch.float32)


def test_subclasses_get_their_own_kind_back():
    from torch.testing._internal.two_tensor import TwoTensor

    class Marked(torch.Tensor):
        pass

    a, other, b = (torch.randn(4, 4, dtype=torch.float64) for _ in range(3))
    for function in (lambda x: chain(x, b), lambda x: einloom.linalg.qr(x).R):
        marked, both = function(a.as_subclass(Marked)), function(TwoTensor(a, other))
        assert type(marked) is Marked
        expected = [function(a), function(a), function(other)]
        torch.testing.assert_close([marked.as_subclass(torch.Tensor), both.a, both.b], expected)


def test_an_ellipsis_that_the_output_lacks_is_summed(torch_device):
    a = torch.randn(2, 3, 4, dtype=torch.float64, device=torch_device)
    for arguments in [("...j,...k->kj", a, a[0]), (a, [..., 0], [0])]:
        torch.testing.assert_close(einloom.einsum(*arguments), torch.einsum(*arguments))


def test_a_traced_network_takes_other_extents():
    traced = torch.jit.trace(chain, (torch.randn(3, 4), torch.randn(4, 4)))
    a, b = torch.randn(2, 5), torch.randn(5, 5)
    torch.testing.assert_close(traced(a, b), a @ b @ a.T)
