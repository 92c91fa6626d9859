"""Networks whose steps run in groups."""

import pickle

import numpy as np
import pytest
from libraries import assert_matches, random_array

import einloom

ELEMENTS = "eijk,ai,bj,ck,eabc,al,bm,cn->elmn"
SHAPES = [(9001, 4, 4, 4), *[(5, 4)] * 3, (9001, 5, 5, 5), *[(5, 4)] * 3]


def random_operands():
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in SHAPES]


def test_a_plan_shows_its_groups_and_needs_no_room_for_them():
    operands = random_operands()
    plan = einloom.plan(ELEMENTS, *operands)
    assert "fused with the next" in plan.explain()
    assert plan.required_workspace < operands[0].nbytes / 10
    unfused = einloom.einsum(ELEMENTS, *operands, math="pedantic")
    bound = 100 * 2.0**-53 * einloom.einsum(ELEMENTS, *map(abs, operands), math="pedantic")
    assert (abs(plan(*operands) - unfused) <= bound).all()


@pytest.mark.parametrize("wanted", [(0,), (0, 4), (2,), tuple(range(8))])
def test_gradients_match_pytorchs(torch_device, wanted):
    torch = pytest.importorskip("torch")
    tensors = [
        torch.tensor(x, device=torch_device, requires_grad=i in wanted)
        for i, x in enumerate(random_operands())
    ]
    seed = torch.randn(SHAPES[0], dtype=torch.float64, device=torch_device)
    found, expected = (
        torch.autograd.grad(einsum(ELEMENTS, *tensors), [tensors[i] for i in wanted], seed)
        for einsum in (einloom.einsum, torch.einsum)
    )
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-12 * theirs.abs().max().item())


def test_one_wanted_gradient_keeps_no_intermediate(torch_device):
    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(x, device=torch_device) for x in random_operands()]
    tensors[0].requires_grad_()
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        result = einloom.einsum(ELEMENTS, *tensors)
    assert {x.data_ptr() for x in saved} == {x.data_ptr() for x in tensors[1:]}
    assert any(
        getattr(node, "variable", None) is tensors[0] for node, _ in result.grad_fn.next_functions
    )


def coupling(rng, shape, dtype="float64"):
    return random_array(rng, shape, dtype) * (rng.random(shape) < 0.02)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("zi,ijkl,zj,zk->zl", [(3001, 12), (12, 11, 10, 9), (3001, 11), (3001, 10)]),
        ("iz,ij->jz", [(100, 5000), (100, 90)]),
    ],
)
def test_a_plan_keeps_its_constants(library, subscripts, shapes, dtype):
    rng = np.random.default_rng(5)
    arrays = [random_array(rng, shape, dtype) for shape in shapes]
    arrays[1] = coupling(rng, shapes[1], dtype)
    first, constant, *others = (library.array(x.copy()) for x in arrays)
    plan = einloom.plan(subscripts, first, constant, *others, constants=[1])
    constant += 1
    for each in (plan, pickle.loads(pickle.dumps(plan))):
        assert_matches(library.numpy(each(first, *others)), subscripts, *arrays)
    with pytest.raises(ValueError, match="pass only the others"):
        plan(first, constant, *others)


def test_gradients_pass_a_sparse_constant(torch_device):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(6)
    constant = torch.tensor(coupling(rng, (16, 16, 16, 9), "complex128"), device=torch_device)
    x = torch.randn(20000, 16, dtype=constant.dtype, device=torch_device, requires_grad=True)
    plan = einloom.plan("ijkl,zi,zj,zk->zl", constant, x, x, x, constants=[0])
    assert ("coupling" in plan.explain()) == (torch_device == "cuda")
    found, dense = plan(x, x, x), einloom.einsum("ijkl,zi,zj,zk->zl", constant, x, x, x)
    seed = torch.randn_like(found)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, seed) for y in (found, dense)))
