import io
import pickle
import resource

import numpy as np
import pytest

RUN = ("run", "ab,bc->ac", "a.npy", "b.npy", "-o", "c.npy")


def random_array(shape, dtype):
    rng = np.random.default_rng(len(shape))
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def npy_bytes(array, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, **options)
    return stream.getvalue()


def npz_bytes(**arrays):
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


@pytest.fixture
def check(einloom, tmp_path, device):
    def run(subscripts, a, b, version=None):
        (tmp_path / "a.npy").write_bytes(npy_bytes(a, version=version))
        (tmp_path / "b.npy").write_bytes(npy_bytes(b, version=version))
        einloom("run", subscripts, *RUN[2:], "--device", device)
        result = np.load(tmp_path / "c.npy")
        exact = np.einsum(subscripts, a.astype(np.clongdouble), b.astype(np.clongdouble))
        size = np.einsum(subscripts, np.abs(a).astype(float), np.abs(b).astype(float))
        assert result.dtype == np.result_type(a.dtype, b.dtype)
        assert result.shape == np.shape(exact)
        assert np.all(np.abs(result - exact) <= 8 * np.finfo(result.dtype).eps * size)

    return run


@pytest.mark.parametrize(
    ("a_type", "b_type", "version"),
    [
        ("<f8", ">f8", (1, 0)),
        (">f4", "<f4", (2, 0)),
        (">f2", "<f2", (3, 0)),
        (">c8", ">c16", None),
        ("<f2", "<f4", None),
        ("<f8", "<c8", None),
        ("|i1", "<f2", None),
        (">i2", "<f2", None),
        ("<f4", "<i8", None),
        ("|b1", "<c8", None),
    ],
)
def test_types_byte_orders_and_versions(check, a_type, b_type, version):
    a = np.asfortranarray(random_array((5, 7, 9), a_type))
    check("akb,ck->cba", a, random_array((11, 7), b_type), version)


@pytest.mark.parametrize(
    ("subscripts", "a_shape", "b_shape"),
    [
        (" c b , b a ", (3, 4), (4, 5)),
        (",ab->ba", (), (2, 3)),
        ("a,a", (6,), (6,)),
        ("iij,jk->k", (3, 3, 2), (2, 4)),
        ("ti,ti->t", (3, 2), (1, 2)),
        ("ik,kj", (2, 0), (0, 3)),
        ("ik,kj", (0, 2), (2, 3)),
    ],
)
def test_expressions(check, subscripts, a_shape, b_shape):
    check(subscripts, random_array(a_shape, "f8"), random_array(b_shape, "f8"))


GOOD = npy_bytes(np.ones((2, 2)))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (GOOD[:-1], "a.npy: it is truncated: shape (2, 2) needs 32 bytes"),
        (GOOD[:20], "truncated within its header"),
        (b"", "it is empty"),
        (b"1,2\n3,4\n", "not a .npy file"),
        (b"PK\x03\x04" + GOOD, ".npz"),
        (pickle.dumps([1.0]), "pickle"),
        (npy_bytes(np.array([[None]]), allow_pickle=True), "pickled"),
        (npy_bytes(np.ones((2, 2), "M8[s]")), "'<M8[s]'"),
        (npz_bytes(x=np.ones((2, 2)), y=np.ones((2, 2))), "3 arrays were given: a.npy:x, a.npy:y"),
        (npz_bytes(x=np.ones((2, 2))).replace(b"\xf0?", b"\xf1?", 1), "array x: it is no .npz"),
        (npy_bytes(np.zeros(2, "f8,f8")), "structured"),
        (GOOD.replace(b"(2, 2), }" + b" " * 20, b"(99999999999, 99999999999), }"), "overflow"),
        (GOOD.replace(b"shape", b"shope"), "damaged"),
        (npy_bytes(np.ones((2, 3))), "mode 'b' has extent 3 in input 1 but 2 in input 2"),
        (npy_bytes(np.ones(2)), "input 1 has 1 modes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_leaves_the_old_output(einloom, tmp_path, contents, message):
    (tmp_path / "a.npy").write_bytes(contents)
    (tmp_path / "b.npy").write_bytes(GOOD)
    (tmp_path / "c.npy").write_bytes(b"old")
    assert message in einloom(*RUN, code=2).stderr
    assert (tmp_path / "c.npy").read_bytes() == b"old"


def test_failed_write_leaves_no_partial_file(einloom, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((100, 1)))
    np.save(tmp_path / "b.npy", np.ones((1, 100)))
    (tmp_path / "c.npy").write_bytes(b"old")
    done = einloom(
        *RUN,
        "--device=cpu",
        code=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert "cannot write c.npy" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "b.npy", "c.npy"]
    assert (tmp_path / "c.npy").read_bytes() == b"old"


def test_output_may_be_an_input_behind_a_link(einloom, tmp_path):
    (tmp_path / "a.npy").write_bytes(GOOD)
    (tmp_path / "b.npy").write_bytes(GOOD)
    (tmp_path / "a.npy").chmod(0o640)
    (tmp_path / "c.npy").symlink_to("a.npy")
    einloom(*RUN)
    assert np.array_equal(np.load(tmp_path / "a.npy"), np.full((2, 2), 2))
    assert (tmp_path / "a.npy").stat().st_mode & 0o777 == 0o640


def test_other_errors_name_their_cause(einloom, tmp_path):
    assert "a.npy: No such file" in einloom(*RUN, code=2).stderr
    assert "cannot write no/c.npy" in einloom(*RUN[:-1], "no/c.npy", code=2).stderr
    assert "is no MathMode" in einloom(*RUN, "--math", "sloppy", code=2).stderr
    np.save(tmp_path / "a.npy", np.ones((2_000_000, 1), "f4"))
    np.save(tmp_path / "b.npy", np.ones((1, 2_000_000), "f4"))
    assert "out of host memory" in einloom(*RUN, code=2).stderr
    assert not (tmp_path / "c.npy").exists()


@pytest.mark.parametrize("subscripts", ["abc->cab", "abc->b", "aba", "abc->"])
def test_one_input(einloom, tmp_path, device, subscripts):
    a = np.asfortranarray(np.round(random_array((5, 7, 5), "f8") * 100))
    np.save(tmp_path / "a.npy", a)
    einloom("run", subscripts, "a.npy", "-o", "c.npy", "--device", device)
    assert np.array_equal(np.load(tmp_path / "c.npy"), np.einsum(subscripts, a))


@pytest.mark.parametrize(
    "types", ["i8 i8", "i1 u1", "u2 >u4", "? ?", "? i2", ">i4 i1", "u1 u1", "u8 i1"]
)
def test_integers_give_what_numpy_gives(einloom, tmp_path, device, types):
    rng = np.random.default_rng(0)
    a, b = (
        (
            rng.integers(0 if "u8" in name else -(10**6), 10**6, (7, 7))
            * (rng.random((7, 7)) < 0.4)
        ).astype(name)
        for name in types.split()
    )
    np.save(tmp_path / "a.npy", np.asfortranarray(a))
    np.save(tmp_path / "b.npy", b)
    einloom(*RUN, "--device", device)
    np.testing.assert_array_equal(
        np.load(tmp_path / "c.npy"), np.einsum("ab,bc", a, b), strict=True
    )


def test_integers_are_exact_and_wrap_around(einloom, tmp_path):
    np.save(tmp_path / "a.npy", [[2**61 + 1, 1]])
    np.save(tmp_path / "b.npy", [[3, 9], [2**50, 1]])
    einloom(*RUN)
    assert np.load(tmp_path / "c.npy").tolist() == [[3 * 2**61 + 2**50 + 3, 2**61 + 10]]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(einloom, tmp_path, save):
    z, a = random_array((300, 400), "f8"), np.arange(800).reshape(400, 2)
    save(tmp_path / "both.npz", z=z, a=a)
    for subscripts, inputs in [("ab,bc", ["both.npz"]), ("bc,ab", ["both.npz:a", "both.npz:z"])]:
        einloom("run", subscripts, *inputs, "-o", "c.npy")
        np.testing.assert_allclose(np.load(tmp_path / "c.npy"), z @ a, atol=1e-9)
    assert "but these: z, a" in einloom("run", "ab", "both.npz:x", "-o", "c.npy", code=2).stderr


@pytest.mark.parametrize("limit", ["1.5GiB", "1GB", "2 mb", "1e6"])
def test_arguments_that_look_like_options_or_lists(einloom, tmp_path, limit):
    (tmp_path / "[a]").write_bytes(npy_bytes(np.array(2.5)))
    einloom("run", "->", "[a]", "-o", "[b,c]", "--memory-limit", limit)
    assert np.load(tmp_path / "[b,c]") == 2.5


def test_output_to_a_descriptor_or_a_dangling_link(einloom, tmp_path):
    (tmp_path / "a.npy").write_bytes(GOOD)
    (tmp_path / "log").write_bytes(b"earlier\n")
    with (tmp_path / "log").open("ab") as log:
        einloom("run", "ab", "a.npy", "-o", "/dev/stdout", stdout=log)
    assert (tmp_path / "log").read_bytes() == b"earlier\n" + GOOD
    (tmp_path / "link").symlink_to("target")
    einloom("run", "ab", "a.npy", "-o", "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_bytes() == GOOD


def test_a_large_file_is_read_in_place(einloom, tmp_path, device):
    a = np.asfortranarray(random_array((3000, 1000), "f8"))
    np.save(tmp_path / "a.npy", a)
    einloom("run", "ab->ba", "a.npy", "-o", "a.npy", "--device", device, "--memory-limit", "0")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), a.T)
