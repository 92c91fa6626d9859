import numpy as np
import pytest
import torch
from block_tensors import random_blocks
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx

import einloom
from einloom.blocks import BlockTensor
from einloom.linalg import decompose


@pytest.fixture
def make(torch_device):
    rng = np.random.default_rng(8)

    def on_device(values):
        return torch.tensor(values, device=torch_device, requires_grad=True)

    return lambda labels, dtype="complex128", share=0.7: random_blocks(
        rng, labels, dtype, share, on_device
    )


def check_gradients(function, *tensors, second=True):
    def of_data(*data):
        return function(
            *(
                x.with_data(y) if isinstance(x, BlockTensor) else y
                for x, y in zip(tensors, data, strict=True)
            )
        )

    data = [x.data if isinstance(x, BlockTensor) else x for x in tensors]
    assert gradcheck(of_data, data, fast_mode=True)
    assert not second or gradgradcheck(of_data, data, fast_mode=True)


@pytest.mark.parametrize(
    "subscripts",
    ["ab,cb->ac", "abc,ac->ab", "abc,be->a", "aac->c", "cc,ca->a", "ac->", "ab,bc,ca->", "cac->ca"],
)
def test_gradients_of_einsum(make, subscripts):
    tensors = [make(term) for term in subscripts.split("->")[0].split(",")]
    check_gradients(lambda x, *rest: einloom.einsum(subscripts, x.conj(), *rest).data, *tensors)


def test_gradients_of_dense_operands_and_of_methods(make, torch_device):
    a, b = make("ac", "float64"), make("ac")
    dense = torch.randn(6, 2, 3, dtype=torch.float64, device=torch_device, requires_grad=True)
    check_gradients(lambda x, y: einloom.einsum("ac,cyz->ay", x, y).to_dense(), a, dense)
    factors = np.arange(len(a.coordinates)) * 1j + 2
    check_gradients(lambda x, y: (x.scale_blocks(factors) - 2 * y).data, a, b)
    check_gradients(lambda x: BlockTensor.from_dense(x, [[1, 5], [2], [2, 1]]).data, dense)
    expected = torch.func.grad(lambda x: (x * x).sum())(a.data)
    found = torch.func.grad(lambda x: einloom.einsum("ac,ac", *[a.with_data(x)] * 2).data.sum())(
        a.data
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("svd", {"max_rank": 4, "absorb": "left"}),
        ("qr", {}),
        ("eigh", {"max_rank": 3, "absorb": "right"}),
    ],
)
def test_gradients_of_decompose(make, method, options):
    a = make("ac", share=0.5)

    def rebuilt(x):
        if method == "eigh":
            x = einloom.einsum("ab,cb->ac", x, x.conj())
        left, values, right, _ = decompose("ab->xa,xb", x, method, **options)
        product = einloom.einsum("xa,xb->ab", left, right).data
        return (product, right.data) if values is None else (product, values.data)

    check_gradients(rebuilt, a, second=False)
    torch.testing.assert_close(rebuilt(a), rebuilt(a.with_data(a.data.detach())))


def test_what_cannot_be_recorded_is_refused(make):
    a = make("ac", "float64")

    def square(data):
        return einloom.einsum("ac,ac", a.with_data(data), a.with_data(data)).data

    with pytest.raises(TypeError, match="cannot be traced"):
        make_fx(square)(a.data.detach())
    with pytest.raises(NotImplementedError, match="jvp"):
        torch.func.jvp(square, (a.data,), (a.data,))
    with pytest.raises(RuntimeError, match="out="):
        einloom.einsum("ac->ac", a, out=a.with_data(torch.empty_like(a.data)))


def test_compiled_functions_break_their_graphs(make):
    a, b = make("ac"), make("ac")

    def function(data):
        total = a.with_data(2 * data) + b.scale_blocks([2] * len(b.coordinates))
        return einloom.einsum("ac,bc->ab", total, total.conj()).to_dense().sum()

    torch.testing.assert_close(torch.compile(function, backend="eager")(a.data), function(a.data))


def test_a_graph_outlives_its_plan(make, torch_device):
    if torch_device == "cpu":
        pytest.skip("needs a GPU")
    a = make("dd", "float64", 1)
    a = a.with_data(a.data.detach())
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = einloom.einsum("ab,bc,cd->da", a, a, a)
    einloom._engine.blocks._RUNNERS.clear()
    a.data.normal_()
    expected = einloom.einsum("ab,bc,cd->da", a, a, a)
    graph.replay()
    assert torch.equal(result.data, expected.data)
