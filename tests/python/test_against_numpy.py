import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from libraries import assert_matches, random_array

import einloom

FLOATS = ["float32", "float64", "complex64", "complex128"]
TYPES = [*FLOATS, "bool", "int8", "uint8", "int32", "int64"]
SEEDED = settings(
    max_examples=int(os.environ.get("EINLOOM_TEST_EXAMPLES", "150")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def problems(draw):
    letters = draw(st.sampled_from(["ab", "abC", "abcDE"]))
    extents = {letter: draw(st.sampled_from([3, 2, 5, 1, 4, 7, 2, 3, 0])) for letter in letters}
    unnamed = draw(st.lists(st.integers(1, 3), max_size=2))
    types = draw(st.sampled_from([["float64"], ["float16"], FLOATS, TYPES, TYPES[4:]]))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    terms, arrays = [], []
    for _ in range(draw(st.integers(1, 5))):
        labels = draw(st.lists(st.sampled_from(letters), max_size=4))
        broadcast = draw(st.sampled_from([*"    ", *letters]))
        shape = [1 if label == broadcast else extents[label] for label in labels]
        if draw(st.integers(0, 3)) == 3:
            at = draw(st.integers(0, len(labels)))
            labels.insert(at, "...")
            own = unnamed[draw(st.integers(0, len(unnamed))) :]
            shape[at:at] = [draw(st.sampled_from([extent, 1])) for extent in own]
        order = rng.permutation(len(shape))
        stored = random_array(
            rng, [2 * shape[axis] for axis in order], draw(st.sampled_from(types))
        )
        steps = [slice(None, None, rng.choice([2, -2])) for _ in order]
        if draw(st.booleans()):
            steps = [slice(shape[axis]) for axis in order]
        arrays.append(stored[(*steps, ...)].transpose(np.argsort(order)))
        terms.append("".join(labels))
    subscripts = ",".join(terms)
    if draw(st.booleans()):
        output = draw(st.permutations([letter for letter in letters if letter in subscripts]))
        output = output[: draw(st.integers(0, len(output)))]
        output.insert(draw(st.integers(0, len(output))), "...")
        subscripts += "->" + "".join(output)
    return subscripts, arrays


@SEEDED
@given(problem=problems(), optimize=st.sampled_from(["auto", "greedy", "optimal", False]))
def test_any_expression(library, problem, optimize):
    subscripts, arrays = problem
    operands = [library.array(array) for array in arrays]
    dtype = library.result_type(operands)
    if dtype != np.result_type(*arrays):
        arrays = [array if array.dtype.kind in "fc" else array.astype(dtype) for array in arrays]
    # PyTorch widens some sums of integers, which test_integers.py covers.
    given = dtype if library.name == "torch" and dtype.kind in "biu" else None
    for _ in range(2):  # the second call takes the short way
        result = einloom.einsum(subscripts, *operands, optimize=optimize, dtype=given)
        assert_matches(library.numpy(result), subscripts, *arrays, dtype=dtype)


@SEEDED
@given(problem=problems(), limit=st.integers(0, 400))
def test_any_memory_limit_is_met_or_the_need_is_named(problem, limit):
    subscripts, arrays = problem
    try:
        result = einloom.einsum(subscripts, *arrays, memory_limit=limit)
    except MemoryError as error:
        needed = int(str(error).split("at least ")[1].split()[0])
        assert needed > limit
        if "converting" in str(error):
            return
        result = einloom.einsum(subscripts, *arrays, memory_limit=needed)
    assert_matches(np.asarray(result), subscripts, *arrays)


@SEEDED
@given(subscripts=st.text("ab.,-> 1", max_size=9), ranks=st.lists(st.integers(0, 2), max_size=3))
def test_text_is_refused_where_numpy_refuses_it(subscripts, ranks):
    arrays = [np.ones((2,) * rank) for rank in ranks]
    try:
        expected = np.einsum(subscripts, *arrays)
    except ValueError:
        with pytest.raises(ValueError):  # noqa: PT011
            einloom.einsum(subscripts, *arrays)
    else:
        np.testing.assert_array_equal(einloom.einsum(subscripts, *arrays), expected)


@SEEDED
@given(data=st.data())
def test_tensordot_and_transpose(library, data):
    rng = np.random.default_rng(0)
    a = random_array(rng, data.draw(st.lists(st.integers(1, 4), max_size=4)))
    order = data.draw(st.permutations(range(a.ndim)))
    turned = einloom.transpose(library.array(a), [axis - a.ndim for axis in order])
    np.testing.assert_array_equal(library.numpy(turned), a.transpose(order), strict=True)
    count = data.draw(st.integers(0, a.ndim))
    axes = (order[:count], range(count))
    result = einloom.tensordot(library.array(a), turned, axes)
    expected = np.tensordot(a, a.transpose(order), axes)
    np.testing.assert_allclose(library.numpy(result), expected, atol=1e-13, strict=True)
