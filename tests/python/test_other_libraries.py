import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from libraries import Library, assert_matches, random_array

import einloom

RNG = np.random.default_rng(7)
SUBSCRIPTS = "abx,bcx,cde,ef,fa->dx"
ARRAYS = [random_array(RNG, s) for s in [(3, 4, 2), (4, 5, 2), (5, 6, 7), (7, 8), (8, 3)]]


def test_opt_einsum(library):
    opt_einsum = pytest.importorskip("opt_einsum")
    operands = [library.array(array) for array in ARRAYS]
    result = opt_einsum.contract(SUBSCRIPTS, *operands, backend="einloom")
    assert_matches(library.numpy(result), SUBSCRIPTS, *ARRAYS)
    path, info = opt_einsum.contract_path(SUBSCRIPTS, *ARRAYS)
    plan = einloom.plan(SUBSCRIPTS, *operands, optimize=info)
    assert plan.path == [tuple(sorted(entry)) for entry in path]
    assert plan.flops == info.opt_cost


def test_cotengra():
    cotengra = pytest.importorskip("cotengra")
    assert_matches(cotengra.einsum(SUBSCRIPTS, *ARRAYS, backend="einloom"), SUBSCRIPTS, *ARRAYS)
    tree = cotengra.einsum_tree(SUBSCRIPTS, *(array.shape for array in ARRAYS))
    assert_matches(einloom.einsum(SUBSCRIPTS, *ARRAYS, optimize=tree), SUBSCRIPTS, *ARRAYS)
    for label in "bd":
        tree.remove_ind_(tree.inputs[2][1] if label == "d" else tree.inputs[0][1])
        assert_matches(tree.contract(ARRAYS, backend="einloom"), SUBSCRIPTS, *ARRAYS)


def test_a_sliced_tree_keeps_its_slices():
    cotengra = pytest.importorskip("cotengra")
    arrays = [random_array(RNG, shape) for shape in [(300, 2), (2, 300), (300, 300)]]
    tree = cotengra.einsum_tree("ab,bc,ca->", *(x.shape for x in arrays), optimize=[(0, 1), (0, 1)])
    whole = einloom.plan("xy,yz,zx->", *arrays, optimize=tree)
    tree.remove_ind_(tree.inputs[0][0])
    plan = einloom.plan("xy,yz,zx->", *arrays, optimize=tree)
    assert plan.slice_count == tree.nslices == 300
    assert plan.required_workspace < whole.required_workspace / 100
    assert einloom.plan("xy,yz,zx->", *arrays, optimize=tree, memory_limit=999).slice_count > 300
    assert_matches(plan(*arrays), "ab,bc,ca->", *arrays)

    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    results = (
        einloom.einsum("ab,bc,ca->", *tensors, optimize=tree),
        torch.einsum("ab,bc,ca->", *tensors),
    )
    torch.testing.assert_close(*(torch.autograd.grad(result, tensors) for result in results))

    tree.remove_ind_(tree.inputs[0][1], project=0)
    with pytest.raises(ValueError, match="fixes index"):
        einloom.einsum("ab,bc,ca->", *arrays, optimize=tree)


def test_cupy_views_aligned_like_their_parts():
    library = Library("cupy-cuda")
    values = random_array(RNG, (9,))
    view = library.array(values)[1:].view("complex128")
    for _ in range(2):
        assert_matches(
            library.numpy(einloom.einsum("a,a", view, view)), "a,a", *[values[1:].view(complex)] * 2
        )


def test_numpy_paths():
    for optimize in ("greedy", ("optimal", 1), False):
        path = np.einsum_path(SUBSCRIPTS, *ARRAYS, optimize=optimize)[0]
        assert_matches(einloom.einsum(SUBSCRIPTS, *ARRAYS, optimize=path), SUBSCRIPTS, *ARRAYS)


def test_libraries_and_devices_do_not_mix():
    with pytest.raises(TypeError, match="operand 1 is a NumPy array, but another is PyTorch"):
        einloom.einsum("ab,ab", ARRAYS[3], Library("torch-cpu").array(ARRAYS[3]))
    on_gpu, on_cpu = (Library(f"torch-{device}").array(ARRAYS[3]) for device in ("cuda", "cpu"))
    with pytest.raises(ValueError, match="array 1 is on GPU 0, but array 2 is on the CPU"):
        einloom.einsum("ab,ab", on_gpu, on_cpu)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_work_is_ordered_on_the_current_stream(name):
    library = Library(f"{name}-cuda")
    module = library.module
    stream = module.cuda.Stream() if name == "torch" else module.cuda.Stream(non_blocking=True)
    for _ in range(3):
        with module.cuda.stream(stream) if name == "torch" else stream:
            slow = library.array(np.full((4096, 4096), 1 / 4096))
            corner = (slow @ slow @ slow @ slow)[:64, :64] * 4096
            result = library.numpy(einloom.einsum("ab,bc,cd", corner, corner, corner) + 1)
        np.testing.assert_array_equal(result, np.full((64, 64), 4097.0))


@pytest.mark.parametrize("name", ["dmrg", "dmrg_lanczos", "ccsd_term", "circuit_amplitude"])
def test_examples_check_themselves(name, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / f"examples/{name}.py"), run_name="__main__")
    assert capsys.readouterr().out


def test_optimizers_find_the_path():
    opt_einsum, cotengra = pytest.importorskip("opt_einsum"), pytest.importorskip("cotengra")
    for optimizer in (
        opt_einsum.DynamicProgramming(),
        opt_einsum.RandomGreedy(),
        opt_einsum.BranchBound(),
        opt_einsum.paths.optimal,
        cotengra.OptimalOptimizer(),
        cotengra.HyperOptimizer(methods="greedy", max_repeats=2, optlib="random", parallel=False),
    ):
        assert_matches(einloom.einsum(SUBSCRIPTS, *ARRAYS, optimize=optimizer), SUBSCRIPTS, *ARRAYS)
    path = opt_einsum.contract_path(SUBSCRIPTS, *ARRAYS, optimize="optimal")[0]
    plan = einloom.plan(SUBSCRIPTS, *ARRAYS, optimize=opt_einsum.paths.optimal)
    assert plan.path == [tuple(sorted(entry)) for entry in path]
    assert einloom.plan(SUBSCRIPTS, *ARRAYS, optimize=plan).path == plan.path


def test_cotengra_strips_exponents(library):
    cotengra = pytest.importorskip("cotengra")
    tree = cotengra.einsum_tree(SUBSCRIPTS, *(array.shape for array in ARRAYS))
    operands = [library.array(array * 1e100) for array in ARRAYS]
    mantissa, exponent = tree.contract(operands, backend="einloom", strip_exponent=True)
    found = library.numpy(mantissa) * 10 ** (float(exponent) - 500)
    np.testing.assert_allclose(found, np.einsum(SUBSCRIPTS, *ARRAYS), rtol=1e-9)


def test_a_plan_pickles(library):
    operands = [library.array(array) for array in ARRAYS]
    plan = einloom.plan(SUBSCRIPTS, *operands, optimize=False, memory_limit=2000, math="pedantic")
    copy = pickle.loads(pickle.dumps(plan))
    assert (library.numpy(copy(*operands)) == library.numpy(plan(*operands))).all()
    assert (copy.path, copy.explain()) == (plan.path, plan.explain())
