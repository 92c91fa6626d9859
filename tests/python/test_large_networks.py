"""Searches under a memory limit, and results that take long or lie beyond their type's range."""

import itertools
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from libraries import assert_matches, random_array

import einloom


def lattice(side, bond):
    """In the interleaved form, with positive tensors."""
    rng = np.random.default_rng(side)
    arguments = []
    for row, column in itertools.product(range(side), repeat=2):
        labels = [("down", r, column) for r in (row - 1, row) if 0 <= r < side - 1]
        labels += [("right", row, c) for c in (column - 1, column) if 0 <= c < side - 1]
        arguments += [rng.uniform(0, 2 / bond**2, [bond] * len(labels)), labels]
    return arguments


def in_a_process(program):
    imports = "import einloom, os, resource; from test_large_networks import *\n"
    done = subprocess.run(
        [sys.executable, "-c", imports + program],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_plan_keeps_the_cuts_that_were_searched_with_its_path():
    arguments = lattice(6, 3)
    plan = einloom.plan(*arguments, memory_limit=4000)
    copy = pickle.loads(pickle.dumps(plan))
    assert (copy.slice_count, copy.flops) == (plan.slice_count, plan.flops)
    assert copy(*arguments[::2]) == einloom.einsum(*arguments, memory_limit=4000)
    assert plan(*arguments[::2]) == pytest.approx(einloom.einsum(*arguments), rel=1e-12, abs=0)


def test_the_search_is_the_same_on_one_core():
    program = (
        "print(einloom.plan(*lattice(8, 4), memory_limit=1e5, optimize='thorough', effort=0.2))"
    )
    one_core = f"os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\n"
    assert in_a_process(one_core + program) == in_a_process(program)


def test_a_long_search_shows_a_bar_and_can_be_interrupted(capsys):
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.7, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        einloom.plan(*lattice(10, 2), optimize="thorough", effort=1e4, progress=True)
    signal.signal(signal.SIGINT, former)
    assert "search" in capsys.readouterr().err


def test_a_network_is_sliced_to_the_memory_that_is_left():
    program = """
a = np.random.default_rng(0).uniform(size=(5000, 2))
arguments = "ax,bx,ay,by->", a, a, a, a
einloom.einsum(*arguments, optimize=[(0, 1), (0, 1), (0, 1)], memory_limit=1e7)
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 10**8, -1))
found = einloom.einsum(*arguments, optimize=[(0, 1), (0, 1), (0, 1)], math="pedantic")
print(found / ((a.T @ a) ** 2).sum())
"""
    assert float(in_a_process(program)) == pytest.approx(1, rel=1e-9)


def test_a_run_of_hours_is_announced():
    a = np.broadcast_to(np.ones((2000, 2000)), (10**7, 2000, 2000))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(RuntimeWarning, match="hours"):
            einloom.einsum("xab,xbc->ac", a, a)


@pytest.mark.parametrize("limit", [None, 1400])
def test_a_result_beyond_the_range_has_an_exponent(library, limit):
    rng = np.random.default_rng(0)
    step = rng.uniform(1, 2, (6, 6)) * (1 + 0.1j)
    arguments = [x for i in range(40) for x in (library.array(1e30 * step), [i, i + 1])]
    mantissa, exponent = einloom.einsum(
        *arguments, [0, 40], strip_exponent=True, memory_limit=limit
    )
    found = library.numpy(mantissa) * 10 ** (exponent - 1200)
    np.testing.assert_allclose(found, np.linalg.matrix_power(step, 40), rtol=1e-11)


def test_a_slice_that_is_zero_does_not_set_the_exponent():
    a, b = np.zeros((2, 2, 2))
    a[0, 0], b[0, 1], a[1, 0], b[1, 0] = 1e150, 1e150, 1e-150, 3e-150
    mantissa, exponent = einloom.einsum(
        "ab,ab,ac,ac->", a, a, b, b * [1, 0], strip_exponent=True, memory_limit=48
    )
    assert math.log10(mantissa) + exponent == pytest.approx(math.log10(9) - 600, abs=1e-12)


def test_a_checkpoint_serves_only_its_own_operands(library, tmp_path):
    a = random_array(np.random.default_rng(1), (12, 12))
    options = {"memory_limit": 600, "checkpoint": tmp_path / "run"}
    for _ in range(2):
        found = einloom.einsum("ab,bc,cd->da", *[library.array(a)] * 3, **options)
        assert_matches(library.numpy(found), "ab,bc,cd->da", a, a, a)
    with pytest.raises(ValueError, match="other inputs"):
        einloom.einsum("ab,bc,cd->da", *[library.array(2 * a)] * 3, **options)


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [(("\u03b1b,bc,cd", *np.ones((3, 2, 2))), 2), (lattice(8, 2), 48)],
    ids=["chain", "lattice"],
)
def test_a_plan_draws_its_tree(arguments, rows):
    picture = ElementTree.fromstring(einloom.plan(*arguments)._repr_svg_())
    assert [len(picture.findall("{*}" + shape)) for shape in ("circle", "path")] == [rows, rows - 1]
