"""Run by test_sharding.py with several CPU devices."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as Spec
from libraries import assert_matches, random_array

import einloom

COUNT = jax.device_count()
RNG = np.random.default_rng(0)
# The operands' sharded labels, and the collectives that are needed.
CASES = [
    ("bij,bjk->bik", "b", set()),
    ("ij,jk->ik", "i", set()),
    ("ij,jk->ki", "k", set()),
    ("ij,jk->ik", "j", {"all-reduce"}),
    ("ij,jk,kl->il", "j", {"all-reduce"}),
    ("iij,jk->ik", "k", set()),
]


def collectives(function, *operands):
    text = jax.jit(function).lower(*operands).compile().as_text()
    return set(re.findall(r" (all-gather|all-reduce|all-to-all|collective-permute)", text))


def sharded(mesh, subscripts, axes):
    terms = subscripts.split("->")[0].split(",")
    arrays = [random_array(RNG, [8] * len(term)) for term in terms]
    shardings = [NamedSharding(mesh, Spec(*map(axes.get, term))) for term in terms]
    return arrays, jax.device_put(arrays, shardings)


for axis_type in (AxisType.Auto, AxisType.Explicit):
    mesh = jax.make_mesh((COUNT,), ("x",), axis_types=(axis_type,))
    for subscripts, label, needed in CASES:
        arrays, operands = sharded(mesh, subscripts, {label: "x"})
        function = functools.partial(einloom.einsum, subscripts)
        assert collectives(function, *operands) == needed, (subscripts, label)
        result = function(*operands)
        assert_matches(np.asarray(result), subscripts, *arrays)
        assert result.sharding.is_fully_replicated == bool(needed)

    (a, b), operands = sharded(mesh, "ij,jk->ik", {"i": "x"})
    with jax.set_mesh(mesh):
        gradient = jax.grad(lambda x, y: jnp.sin(einloom.einsum("ij,jk->ik", x, y)).sum(), (0, 1))
        assert collectives(gradient, *operands) == {"all-reduce"}
        slope = np.cos(a @ b)
        np.testing.assert_allclose(
            jax.jit(gradient)(*operands), [slope @ b.T, a.T @ slope], atol=1e-12
        )

        @jax.shard_map(in_specs=(Spec("x"), Spec()), out_specs=Spec("x"))
        def by_hand(x, y):
            return einloom.linalg.svd(einloom.einsum("ij,jk->ik", x, y), compute_uv=False)

        expected = np.linalg.svdvals((a @ b).reshape(COUNT, -1, 8)).ravel()
        np.testing.assert_allclose(jax.jit(by_hand)(*operands), expected)
        np.testing.assert_allclose(einloom.linalg.svd(operands[0]).S, np.linalg.svdvals(a))

grid = jax.make_mesh((2, COUNT // 2), ("x", "y"), axis_types=(AxisType.Explicit,) * 2)
arrays, operands = sharded(grid, "ij,jk->ik", {"i": "x", "j": "y"})
with jax.set_mesh(grid):
    result = einloom.einsum("ij,jk->ik", *operands, out_sharding=Spec("x", "y"))
assert result.sharding.spec == Spec("x", "y")
assert_matches(np.asarray(result), "ij,jk->ik", *arrays)
