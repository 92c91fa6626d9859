"""Networks whose steps run in groups."""

import numpy as np
import pytest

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
