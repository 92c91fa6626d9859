"""Run by test_sharding.py as one rank of several."""

import sys

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode

import einloom

rank, count, store = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=count)
mesh = init_device_mesh("cpu", (count,))
torch.manual_seed(0)

for subscripts, label, placement in [
    ("bij,bjk->bik", "b", Shard(0)),
    ("ij,jk->ki", "i", Shard(1)),
    ("ij,jk->ik", "i", Shard(0)),
    ("ij,jk->ik", "j", Partial()),
    ("iij,jk->ik", "k", Shard(1)),
    ("ij,jk,kl->il", "i", Shard(0)),
]:
    terms = subscripts.split("->")[0].split(",")
    # The shards are uneven.
    whole = [
        torch.randn([7] * len(term), dtype=torch.float64, requires_grad=True) for term in terms
    ]
    operands = [
        distribute_tensor(
            x.detach(), mesh, [Shard(term.index(label)) if label in term else Replicate()]
        ).requires_grad_()
        for x, term in zip(whole, terms, strict=True)
    ]
    with CommDebugMode() as communication:
        result = einloom.einsum(subscripts, *operands)
    assert (result.placements, communication.get_total_counts()) == ((placement,), 0), subscripts
    expected = torch.einsum(subscripts, *whole)
    torch.testing.assert_close(result.full_tensor(), expected)
    found = torch.autograd.grad(result.full_tensor().sin().sum(), operands)
    torch.testing.assert_close(
        [x.full_tensor() for x in found], torch.autograd.grad(expected.sin().sum(), whole)
    )

torch.distributed.destroy_process_group()
