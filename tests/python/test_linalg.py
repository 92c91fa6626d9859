import concurrent.futures
import contextlib
import re

import numpy as np
import pytest
from libraries import Library, random_array

import einloom
from einloom import linalg

TYPES = ["float32", "float64", "complex64", "complex128"]


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def matrices(shape, dtype, hermitian=False):
    a = random_array(np.random.default_rng(11), shape, dtype)
    return a + adjoint(a) if hermitian else a


def assert_close(found, expected, dtype, roundings=200):
    scale = max(np.abs(expected).max(initial=0), 1)
    np.testing.assert_allclose(
        found, expected, rtol=0, atol=roundings * np.finfo(dtype).eps * scale
    )


def assert_like_numpys(library, name, a, *arguments):
    """Returns the factors, whose names, shapes and types are NumPy's."""
    found = getattr(linalg, name)(library.array(a), *arguments)
    expected = getattr(np.linalg, name)(a, *arguments)
    if not isinstance(expected, tuple):
        found, expected = [found], [expected]
    assert getattr(found, "_fields", None) == getattr(expected, "_fields", None)
    factors = [library.numpy(factor) for factor in found]
    assert [(x.shape, x.dtype) for x in factors] == [(x.shape, x.dtype) for x in expected]
    return factors


def assert_orthonormal(vectors):
    gram = adjoint(vectors) @ vectors
    assert_close(gram, np.broadcast_to(np.eye(gram.shape[-1]), gram.shape), vectors.dtype)


SHAPES = [(5, 5), (2, 3, 7, 4), (2, 3, 9), (1, 1), (0, 3), (2, 3, 0), (0, 4, 4), (140, 131)]


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int32"])
@pytest.mark.parametrize("shape", SHAPES)
def test_qr_and_svd_as_in_numpy(library, shape, dtype):
    a = matrices(shape[::-1], dtype).T[..., ::-1]
    for full in (False, True):
        q, r = assert_like_numpys(library, "qr", a, "complete" if full else "reduced")
        assert_orthonormal(q)
        assert_close(q @ np.triu(r), a, q.dtype)
        u, s, vh = assert_like_numpys(library, "svd", a, full)
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vh))
        rank = s.shape[-1]
        assert_close(u[..., :rank] * s[..., None, :] @ vh[..., :rank, :], a, s.dtype)
    assert_close(*assert_like_numpys(library, "qr", a, "r"), r[..., :rank, :], s.dtype)
    assert_close(*assert_like_numpys(library, "svd", a, True, False), s, s.dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(3, 6, 6), (2, 40, 40), (0, 0)])
def test_eigh_reads_one_triangle(library, shape, dtype):
    a = matrices(shape, dtype, hermitian=True)
    lower = np.where(np.tri(shape[-1], dtype=bool), a, np.nan).astype(dtype)
    for given, triangle in ((lower, "L"), (adjoint(lower), "U")):
        w, v = assert_like_numpys(library, "eigh", given, triangle)
        assert_close(w, np.linalg.eigvalsh(a), dtype)
        assert_close(v * w[..., None, :] @ adjoint(v), a, dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(3, 25, 25), (25, 25), (9, 70, 70), (300, 300)])
def test_equal_and_underflowing_entries(torch_device, shape, dtype):
    library = Library(f"torch-{torch_device}")
    grades = np.logspace(0, np.log10(np.finfo(dtype).tiny) * 0.4, shape[-1])
    graded = matrices(shape, dtype, hermitian=True) * grades * grades[:, None]
    for a in (np.ones(shape, dtype), graded.astype(dtype)):
        q, r = assert_like_numpys(library, "qr", a)
        u, s, vh = assert_like_numpys(library, "svd", a)
        w, v = assert_like_numpys(library, "eigh", a)
        for vectors in (q, u, vh, v):
            assert_close(
                adjoint(vectors) @ vectors - np.eye(shape[-1]), 0 * a, dtype, 64 + shape[-1]
            )
        for product in (q @ r, u * s[..., None, :] @ vh, v * w[..., None, :] @ adjoint(v)):
            assert np.linalg.norm(product - a) <= 200 * np.finfo(dtype).eps * np.linalg.norm(a)


@pytest.mark.parametrize("name", ["qr", "svd", "eigh"])
def test_a_batch_of_100000(library, name):
    a = matrices((100_000, 4, 4), "float64", hermitian=True)
    factors = [library.numpy(factor) for factor in getattr(linalg, name)(library.array(a))]
    left = factors[1 if name == "eigh" else 0]
    assert_orthonormal(left)
    if name == "qr":
        assert_close(left @ factors[1], a, "float64")
    else:
        values, right = (factors[0], adjoint(left)) if name == "eigh" else factors[1:]
        assert_close(left * values[:, None] @ right, a, "float64")


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(9, 9), (3, 60, 60), (30, 50), (150, 150), (200, 140)])
def test_the_gpu_agrees_with_the_cpu_in_signs_and_phases(shape, dtype):
    library = Library("torch-cuda")
    a = matrices(shape, dtype)
    hermitian = matrices((*shape[:-1], shape[-2]), dtype, hermitian=True)
    calls = [(linalg.qr, a), (lambda x: linalg.svd(x, False), a), (linalg.eigh, hermitian)]
    for function, given in calls:
        for on_gpu, on_cpu in zip(function(library.array(given)), function(given), strict=True):
            assert_close(library.numpy(on_gpu), on_cpu, dtype, 1e6)


@pytest.mark.parametrize("name", ["qr", "svd", "eigh"])
@pytest.mark.parametrize(("size", "dtype"), [(7, "float32"), (65, "complex128"), (131, "float64")])
def test_bits_depend_on_neither_stream_nor_place(torch_device, name, size, dtype):
    library = Library(f"torch-{torch_device}")
    torch = library.module
    a = matrices((3, size, size), dtype, hermitian=True)
    orders = [np.roll(range(3), shift) for shift in range(100 if torch_device == "cuda" else 6)]

    def factorize(order):
        on_gpu = torch_device == "cuda"
        with torch.cuda.stream(torch.cuda.Stream()) if on_gpu else contextlib.nullcontext():
            factors = getattr(linalg, name)(library.array(a[order]))
            return b"".join(library.numpy(x)[np.argsort(order)].tobytes() for x in factors)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(factorize, orders))) == 1


@pytest.mark.parametrize("absorb", [None, "left", "right", "both"])
def test_labelled_svd(library, absorb):
    a = matrices((3, 2, 4, 5, 2), "complex128")
    left, values, right, weight = linalg.decompose(
        "a...bcd->cx...a,d...bx", library.array(a), max_rank=5, absorb=absorb
    )
    u, s, vh = np.linalg.svd(a.transpose(1, 3, 0, 4, 2).reshape(2, 15, 8), full_matrices=False)
    assert_close(library.numpy(values), s[:, :5], "float64")
    assert_close(weight, (s[:, 5:] ** 2).sum(1) / (s**2).sum(1), "float64")
    between = s[:, :5] if absorb is None else np.ones((2, 5))
    product = np.einsum("cxka,kx,dkbx->kcadb", library.numpy(left), between, library.numpy(right))
    assert_close(product.reshape(2, 15, 8), u[..., :5] * s[:, None, :5] @ vh[:, :5], "float64")
    power = {"left": 1, "both": 0.5}.get(absorb, 0)
    norms = np.linalg.norm(library.numpy(left), axis=(0, 3))
    assert_close(norms, s[:, :5].T ** power, "float64")


def test_labelled_qr_and_eigh(library):
    a = matrices((6, 6), "complex128", hermitian=True)
    tensor = library.array(a.reshape(2, 3, 2, 3))
    q, nothing, r, _ = linalg.decompose("abcd->axb,cdx", tensor, "qr")
    assert nothing is None
    assert_close(library.numpy(einloom.einsum("axb,cdx", q, r)).reshape(6, 6), a, "float64")
    left, values, right, _ = linalg.decompose("abcd->abx,xcd", tensor, "eigh", absorb="left")
    assert_close(library.numpy(values), sorted(np.linalg.eigvalsh(a), key=abs)[::-1], "float64")
    assert_close(library.numpy(einloom.einsum("abx,xcd", left, right)).reshape(6, 6), a, "float64")


@pytest.mark.parametrize(
    ("mode", "cutoff", "rank"), [("absolute", 0.5, 3), ("relative", 0.5, 1), ("weight", 0.02, 2)]
)
def test_cutoffs(mode, cutoff, rank):
    found = linalg.decompose("ab->ax,xb", np.diag([1, 10, 0.1, 3]), cutoff=cutoff, cutoff_mode=mode)
    assert len(found.values) == rank
    assert found.discarded_weight == pytest.approx(sum([100, 9, 1, 0.01][rank:]) / 110.01)
    assert (
        len(linalg.decompose("ab->ax,xb", np.zeros((3, 3)), cutoff=cutoff, cutoff_mode=mode)[1])
        == 1
    )


@pytest.mark.parametrize("name", ["qr", "svd", "eigh"])
@pytest.mark.parametrize("size", [3, 140])
def test_the_entry_that_is_not_finite_is_named(library, name, size):
    a = matrices((4, size, size), "complex64")
    a[2, 2, 1] = complex(0, np.inf)
    with pytest.raises(np.linalg.LinAlgError, match="batch entry 2 has a NaN or an infinity"):
        getattr(linalg, name)(library.array(a))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (linalg.LinAlgError, "at least 2 modes", lambda a: linalg.svd(a[0])),
        (linalg.LinAlgError, "square", lambda a: linalg.eigh(a[:1])),
        (TypeError, "not float16", lambda a: linalg.qr(a.astype("float16"))),
        (ValueError, "not 'raw'", lambda a: linalg.qr(a, "raw")),
        (ValueError, "eigh (2)", lambda a: linalg.decompose("ab->ax,xb", a, "lu")),
        (ValueError, "a QR has no", lambda a: linalg.decompose("ab->ax,xb", a, "qr", max_rank=1)),
        (ValueError, "at least 0", lambda a: linalg.decompose("ab->ax,xb", a, cutoff=-1)),
    ],
)
def test_errors(error, message, call):
    with pytest.raises(error, match=re.escape(message)):
        call(np.eye(2))


@pytest.mark.parametrize(
    ("method", "size", "dtype"),
    [("svd", 27000, "float64"), ("svd", 20724, "complex64"), ("eigh", 32768, "float32")],
)
def test_sizes_that_would_wrap_in_lapack_are_refused_at_once(method, size, dtype):
    with pytest.raises(ValueError, match=f"{size} by {size} is too large for the CPU.*32-bit"):
        getattr(linalg, method)(np.broadcast_to(np.ones((), dtype), (size, size)))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_bits_do_not_depend_on_what_else_the_gpu_does(dtype):
    """cuSOLVER's deterministic mode does not list its batched eigh, or the routine that forms Q."""
    torch = Library("torch-cuda").module
    load, busy = torch.randn(3000, 3000, device="cuda"), torch.cuda.Stream()
    for function, shape in [
        (linalg.eigh, (300, 32, 32)),
        (linalg.eigh, (40, 100, 100)),
        (linalg.eigh, (9, 300, 300)),
        (linalg.qr, (1500, 700)),
        (linalg.qr, (20000, 200)),
        (linalg.svd, (600, 600)),
    ]:
        a = torch.randn(shape, dtype=getattr(torch, dtype), device="cuda")
        alone = function(a)
        for repetition in range(12):
            with torch.cuda.stream(busy):
                for size in range(100, 3000, 100 + 20 * repetition):
                    load[:size] @ load
            assert all(map(torch.equal, function(a), alone)), (function.__name__, shape)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize(("decades", "rank"), [(0, 50), (1, 200), (20, 200), (20, 400)])
def test_the_leading_part_of_a_large_svd(torch_device, decades, rank, dtype):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(rank)
    left, right = (np.linalg.qr(random_array(rng, (n, 800), dtype))[0] for n in (800, 900))
    values = np.logspace(0, -decades, 800)
    a = torch.tensor((left * values @ right.conj().T).astype(dtype), device=torch_device)
    u, s, vh, discarded = linalg.decompose("ab->ax,xb", a, max_rank=rank)
    bound = 200 * np.finfo(dtype).eps
    np.testing.assert_allclose(s.cpu(), values[:rank], atol=bound, rtol=0)
    assert (a @ vh.mH - u * s).abs().max() <= bound
    assert (u.mH @ a - s[:, None] * vh).abs().max() <= bound
    share = np.linalg.norm(values[rank:]) / np.linalg.norm(values)
    assert abs(np.sqrt(discarded) - share) <= bound
