import operator
import re
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
from libraries import assert_matches, random_array

import einloom

CHAIN = "ab,bc,cd,de->ae"
RNG = np.random.default_rng(5)
MATRICES = [random_array(RNG, (37, 37)) for _ in range(4)]
A, B = MATRICES[:2]


def test_import_loads_no_framework_and_no_driver():
    program = """
import sys, einloom
assert not {"torch", "cupy", "jax", "mpi4py", "tqdm"} & set(sys.modules)
assert einloom.einsum("i,i", [1.0, 2.0], [3, 4]) == 11
assert "libcuda" not in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_forms_of_the_call():
    expected = einloom.einsum("ab,bc->ac", A, B)
    assert_matches(expected, "ab,bc", A, B)
    for call in [
        (A, [0, 1], B, [1, 2]),
        (A, [-7, 900], B, (900, np.int64(5)), [-7, 5]),
        (A, [..., "bond"], B, ["bond", ("site", 1)], [..., ("site", 1)]),
        ("ÀΩ,Ω字", A, B),
        ("ab,bc", [A, B]),
    ]:
        np.testing.assert_array_equal(einloom.einsum(*call), expected)


def test_lists_and_scalars(library):
    vector = np.arange(3, dtype=np.float32)
    result = einloom.einsum(",i,ij,", 2, library.array(vector), [[1], [2], [3]], np.float32(0.5))
    # NumPy makes arrays of numbers and lists. The others keep the precision of the vector.
    dtype = "float64" if library.name in ("numpy", "cupy") else "float32"
    np.testing.assert_array_equal(library.numpy(result), np.array([8], dtype), strict=True)


def test_numpy_scalars_come_back():
    assert type(einloom.einsum("i,i", [1, 2], [3, 4])) is np.int64
    assert type(einloom.einsum("ii", A)) is np.float64


def test_arrays_that_dlpack_cannot_describe():
    records = np.zeros((37, 37), "u1,c16")
    records["f1"] = A + 1j * B
    unaligned = np.zeros(2 * 37 * 37 + 1)[1:].view(complex).reshape(37, 37)
    unaligned[:] = B
    fixed = np.broadcast_to(A[0], (37, 37))
    arrays = [records["f1"], A.astype(">f8"), unaligned, fixed]
    assert_matches(einloom.einsum(CHAIN, *arrays), CHAIN, *arrays)


def test_out(library):
    a, b = (library.array(matrix.copy()) for matrix in (A, B))
    if library.name == "jax":
        with pytest.raises(TypeError, match="cannot be written"):
            einloom.einsum("ab,bc", a, b, out=a)
        return
    for dtype in ("float64", "float64", "complex128"):
        whole = library.array(np.full((37, 74), np.nan, dtype))
        out = whole[:, ::2].T
        assert einloom.einsum("ab,bc", a, b, out=out) is out
        assert_matches(library.numpy(out), "ab,bc", A, B, dtype=dtype)
        assert np.isnan(library.numpy(whole[:, 1::2])).all()
    einloom.einsum("ab,bc", a, b, out=library.array(A.copy()))
    einloom.einsum("ab,bc", a, b, out=a)
    assert_matches(library.numpy(a), "ab,bc", A, B)


def test_dtype(library):
    half = A.astype(np.float16)
    result = einloom.einsum("ab,bc,cd", *[library.array(half)] * 3, dtype=np.float32)
    assert_matches(library.numpy(result), "ab,bc,cd", half, half, half, dtype="float32")
    result = einloom.einsum("ab->a", library.array(A), dtype="float32", casting="same_kind")
    assert_matches(library.numpy(result), "ab->a", A, dtype="float32")


def test_order(library):
    result = einloom.einsum("ab,bc", library.array(A), library.array(B), order="F")
    assert_matches(library.numpy(result), "ab,bc", A, B)
    assert einloom.einsum("ab,bc", A, B, order="F", optimize=("greedy", 10)).flags.f_contiguous
    assert einloom.einsum("ab,bc", A.T, B.T, order="a").flags.f_contiguous
    assert einloom.einsum("ab,bc", A.T, B, order="A").flags.c_contiguous


def test_out_may_interleave_with_an_operand(library):
    if library.name == "jax":
        pytest.skip("JAX arrays cannot be written")
    values = random_array(RNG, (600, 1200))
    whole = library.array(values.copy())
    left, right = whole[:, :600], whole[:, 600:]
    for _ in range(2):
        einloom.einsum("ab,ab->ab", left, left, out=right, memory_limit=2**20)
    np.testing.assert_array_equal(library.numpy(right), values[:, :600] ** 2)
    einloom.einsum("ab,ab->ba", left, left, out=whole[:, 1:601])
    np.testing.assert_array_equal(library.numpy(whole[:, 1:601]), values[:, :600].T ** 2)


def test_axes_may_be_any_iterables():
    pairs = [(0, 1), (1, 0)]
    assert_matches(einloom.tensordot(A, B, zip(*pairs, strict=True)), "ab,ba", A, B)
    np.testing.assert_array_equal(einloom.transpose(A, reversed(range(2))), A.T)


def test_math_modes_that_do_not_combine_are_refused():
    mode = einloom.MathMode
    for join in (operator.or_, operator.add, operator.xor):
        for left, right in [
            (mode.PEDANTIC, mode.TENSOR_OP),
            (2, mode.TENSOR_OP),
            (mode.TF32_TENSOR_OP, mode.PEDANTIC),
            (mode.PEDANTIC | mode.DISALLOW_REDUCED_PRECISION_REDUCTION, mode.FP32_EMULATED_BF16X9),
        ]:
            with pytest.raises(ValueError, match="do not combine"):
                join(left, right)
    assert mode.FP32_EMULATED_BF16X9 | mode.FP64_EMULATED_FIXED_POINT | 16 == 28
    assert mode.DEFAULT | mode.PEDANTIC | mode.PEDANTIC is mode.PEDANTIC


def test_results_share_no_memory(library):
    ones = library.array(np.ones(3))
    first = einloom.einsum("i,i", ones, ones)
    second = einloom.einsum("i,i", ones * 2, ones)
    assert (library.numpy(first), library.numpy(second)) == (3, 6)


@pytest.mark.parametrize(
    ("error", "message", "call", "keywords"),
    [
        (ValueError, "'b' has extent 37 in input 1 but 2 in input 2", ("ab,b", A, B[0, :2]), {}),
        (ValueError, "has 2 inputs, but 3", ("ab,bc", A, B, B), {}),
        (ValueError, "mode '7' of", (A, [0, 1], [7]), {}),
        (ValueError, "at least one operand", ("ab",), {}),
        (ValueError, "pedantic (2)", ("ab", A), {"math": "exact"}),
        (ValueError, "position 5", ("ab,bc", A, B), {"optimize": [(0, 5)]}),
        (ValueError, "cannot be -1", ("ab", A), {"memory_limit": -1}),
        (ValueError, "out has shape", ("ab", A), {"out": np.empty(3)}),
        (ValueError, "read-only", ("ab", A), {"out": np.broadcast_to(0.0, A.shape)}),
        (TypeError, "masked entries", ("a->", np.ma.array([1, 100], mask=[0, 1])), {}),
        (RuntimeError, "2 operands left", ("a,a,a", *A[:3]), {"optimize": [(0, 1)]}),
        (TypeError, "7.5 cannot be cast", ("a->", [7.5]), {"out": np.array(0)}),
        (TypeError, "not str", ("a", ["x"]), {}),
        (TypeError, "from float64 to float32", ("ab", A), {"dtype": "float32"}),
        (TypeError, "from float64 to float32", ("ab", A), {"out": A.astype("float32")}),
        (TypeError, "out must be a NumPy array", ("ab", A), {"out": []}),
        (TypeError, "sequence of its labels", (A, 3), {}),
        (TypeError, "number of bytes", ("ab", A), {"memory_limit": "1GB"}),
        (MemoryError, "needs at least 32 bytes", (CHAIN, *MATRICES), {"memory_limit": 8}),
        (MemoryError, "Unable to allocate", ("a,b,c->abc", *[np.ones(10**5)] * 3), {}),
    ],
)
def test_errors(error, message, call, keywords):
    with pytest.raises(error, match=re.escape(message)):
        einloom.einsum(*call, **keywords)


@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_memory_limit_bounds_what_numpy_allocates(dtype):
    tall, wide = random_array(RNG, (900, 8), dtype), random_array(RNG, (8, 900), dtype)
    square = random_array(RNG, (900, 900), dtype)
    call, path = ("ab,bc,ca->a", tall, wide, square), [(0, 1), (0, 1)]
    # The kernels fuse these steps, and NumPy cannot.
    whole = einloom.plan(*call, optimize=path).required_workspace
    assert whole == pytest.approx(square.nbytes if dtype == "int64" else 0, 0.01)
    tracemalloc.start()
    result = einloom.einsum(*call, optimize=path, memory_limit=200_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The result and Python's own objects come on top.
    assert peak < 200_000 + 30_000
    assert_matches(result, *call)


SLOW = (CHAIN, *[np.ones((600, 600))] * 4)


@pytest.fixture
def interrupts():
    # A shell's background job starts with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_a_long_run_shows_a_bar_and_can_be_interrupted(capsys, interrupts):
    threading.Timer(0.7, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        einloom.einsum(*SLOW, memory_limit=64, progress=True)
    assert "slice" in capsys.readouterr().err


def _repeated(*shape, dtype="float64"):
    """Huge, in little memory."""
    return np.broadcast_to(random_array(RNG, shape[-2:], dtype), shape)


@pytest.mark.parametrize(
    "work",
    [
        lambda: einloom.einsum("xab,xbc->ac", *[_repeated(10**5, 700, 700)] * 2),
        lambda: einloom.einsum("xab,xab->", *[_repeated(10**7, 700, 700)] * 2),
        lambda: einloom.einsum("xab,xab->", *[_repeated(10**7, 700, 700)] * 2, math="pedantic"),
        lambda: einloom.einsum("xab->b", _repeated(10**7, 700, 700)),
        lambda: einloom.einsum("xab,xbc->ac", *[_repeated(1000, 500, 500, dtype="int64")] * 2),
        lambda: einloom.linalg.svd(_repeated(10**4, 90, 90), compute_uv=False),
    ],
    ids=["product", "dot", "pedantic", "sum", "integers", "batch of SVDs"],
)
@pytest.mark.filterwarnings("ignore:this einsum is predicted")
def test_one_long_operation_can_be_interrupted(interrupts, work):
    """But for the last, each would run for hours."""
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert_matches(einloom.einsum("ab,bc", A, B), "ab,bc", A, B)


def test_a_progress_function_may_call_einsum():
    a = np.broadcast_to(random_array(RNG, (300, 300), "int8").astype(float), (800, 300, 300))
    other = np.ones((900, 900))
    inner = []

    def report(done, slices):
        inner.append(einloom.einsum("ab,bc", other, other)[0, 0])

    result = einloom.einsum("xab,xbc->ac", a, a, progress=report)
    np.testing.assert_array_equal(result, 800 * a[0] @ a[0])
    assert set(inner) == {900}


def test_progress_ends_at_the_last_slice():
    reports = []

    def report(done, slices):
        reports.append((done, slices))

    extent = 100
    while not reports:
        extent *= 2
        einloom.einsum(CHAIN, *[np.ones((extent, extent))] * 4, memory_limit=9000, progress=report)
    assert reports == sorted(reports)
    assert reports[-1][0] == reports[-1][1] > 1


def test_other_threads_run_meanwhile():
    worker = threading.Thread(target=einloom.einsum, args=("ab,bc", *[np.ones((2500, 2500))] * 2))
    ticks = 0
    worker.start()
    while worker.is_alive():
        time.sleep(1e-4)
        ticks += 1
    assert ticks > 20


def test_plan(library):
    operands = [library.array(matrix) for matrix in MATRICES]
    plan = einloom.plan(CHAIN, *operands, memory_limit=3000, math=einloom.MathMode.PEDANTIC)
    assert plan.slice_count > 1
    assert plan.required_workspace <= 3000
    assert f"slices: {plan.slice_count}" in str(plan)
    result = library.numpy(plan(*operands))
    assert_matches(result, CHAIN, *MATRICES)
    # Pedantic has the same bits on any device and in any strides.
    np.testing.assert_array_equal(plan(*map(np.asfortranarray, MATRICES)), result)
    with pytest.raises(ValueError, match="the plan is for shapes"):
        plan(*operands[:3])


def test_plan_takes_every_preference_and_needs_no_gpu():
    plan = einloom.plan(
        "ab,bc->ac",
        *[(4096, 4096)] * 2,
        shapes=True,
        dtype="float64",
        gpu_arch=90,
        math="fp64_emulated_fixed_point",
        emulation_strategy=einloom.EmulationStrategy.EAGER,
        mantissa_bits=40,
        deterministic=True,
        algorithm=-1,
        kernel_rank=0,
        jit_mode=False,
        autotune_mode="none",
        incremental_count=2,
        cache_mode="none",
    )
    assert "sliced" in plan.explain()
    assert plan.flops == 2 * 4096**3
