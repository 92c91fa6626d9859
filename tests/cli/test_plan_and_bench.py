import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

PLAN = ("plan", "ab,bc->ac", "--extents", "a=64,b=65536,c=64", "--dtype", "f64")


@pytest.mark.parametrize("arch", [80, 90, 100])
def test_plan_needs_no_gpu(einloom, arch):
    plans = [
        json.loads(einloom(*PLAN, "--arch", str(arch), "--kernel-rank", rank, "--json").stdout)
        for rank in "01"
    ]
    assert (plans[0]["algorithm"], plans[0]["arch"]) == ("gett", arch)
    assert plans[0]["arithmetic"] == "fp64 tensor cores"
    assert plans[0]["required_workspace"] == plans[1]["required_workspace"] > 0
    assert plans[0]["kernel"] != plans[1]["kernel"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*PLAN[:-1], "f8"), "f32 (0), f64 (1)"),
        ((*PLAN, "--arch", "90", "--kernel-rank", "9999"), "ranks 0 to"),
        ((*PLAN, "--incremental-count", "0"), "count"),
        ((*PLAN, "--algorithm", "ttgt", "--device", "cpu"), "only to contractions on a GPU"),
        ((*PLAN[:3], "a=1,b=2"), "mode 'c' has no extent"),
        ((*PLAN[:3], "a=1,b=2,c=x"), '"c=x" is no extent'),
        ((*PLAN[:3], f"a={2**40},b={2**40},c=1"), "size overflow"),
        (("plan", "...b,bc", "--extents", "b=2,c=2"), "give plan --shapes"),
        (("plan", "ab,bc", "--shapes", "2x3,3y4"), '"3y4" is no shape'),
        (("plan", "a,a,a", "--shapes", "2,2,2", "--optimize", "[(0, 1.5)]"), "is no path"),
        (("plan", "a,a,a", "--shapes", "2,2,2", "--optimize", "best"), "thorough (3)"),
        (("bench", "missing.tsv"), "cannot read missing.tsv"),
        ((), "subcommand"),
    ],
)
def test_bad_arguments(einloom, arguments, message):
    assert message in einloom(*arguments, code=2).stderr


def test_bench_reports_each_case_and_the_mean(einloom, tmp_path, device):
    (tmp_path / "cases.tsv").write_bytes(
        b'\xef\xbb\xbfname\texpr\textents\r\none\t"ab,bc->ac"\t"a=40, b=30, c=20"\r\n\t\t\r\n'
        b"two\tiij,jk\ti=5,j=6,k=7\tsource\r\nthree\tabc->ca\ta=9,b=8,c=7\r\n"
    )
    done = einloom("bench", "cases.tsv", "--dtype", "f32", "--device", device, "--json")
    report = json.loads(done.stdout)
    assert [case["name"] for case in report["cases"]] == ["one", "two", "three"]
    assert {case["algorithm"] for case in report["cases"]} == {"gett"}
    ratios = [case["seconds"] / case["floor_seconds"] for case in report["cases"]]
    assert report["mean_ratio"] == pytest.approx(math.prod(ratios) ** (1 / 3))
    assert "[2/3] two" in done.stderr


@pytest.mark.parametrize("algorithm", ["gett", "tgett", "ttgt"])
def test_plan_takes_each_algorithm(einloom, algorithm):
    plan = json.loads(einloom(*PLAN, "--arch", "90", "--algorithm", algorithm, "--json").stdout)
    assert plan["algorithm"] == algorithm
    assert (";" in plan["kernel"]) == (algorithm != "gett")


def test_odd_cases_are_seeded_and_of_the_stated_size():
    def generate(seed):
        script = Path(__file__).parents[2] / "bench/odd_cases.py"
        return subprocess.check_output([sys.executable, script, "--seed", seed], text=True)

    assert generate("1") == generate("1") != generate("2")
    for line in generate("1").splitlines()[1:]:
        _, expression, sizes = line.split("\t")
        extents = {size[0]: int(size[2:]) for size in sizes.split(",")}
        tensors = expression.replace("->", ",").split(",")
        assert all(extent % 2 == 1 for extent in extents.values())
        assert 1e8 <= 8 * max(math.prod(map(extents.get, labels)) for labels in tensors) <= 5e8


def test_bench_names_the_bad_line(einloom, tmp_path):
    (tmp_path / "cases.tsv").write_text("one\ta,a\ta=4\ntwo\ta,a->b\ta=4\n")
    assert "line 2: output mode 'b'" in einloom("bench", "cases.tsv", code=2).stderr


@pytest.mark.parametrize("arguments", [PLAN, (*PLAN, "--json"), ("info",), ("--version",)])
def test_output_that_is_lost_is_an_error(einloom, arguments):
    with open("/dev/full", "w") as full:
        assert "cannot write the standard output" in einloom(*arguments, code=2, stdout=full).stderr


def test_plan_draws_a_picture(einloom):
    picture = einloom(*PLAN, "--svg").stdout
    assert picture.startswith("<svg")
    assert picture.count("<circle") == 1


def test_info_says_where_lapack_is(einloom):
    assert "\nLAPACK: /" in einloom("info").stdout


@pytest.mark.parametrize("dtype", ["f32", "c128"])
def test_bench_times_another_library_beside_einloom(einloom, program, tmp_path, dtype):
    (tmp_path / "cases.tsv").write_text(
        "product\tab,bc->ca\ta=40,b=30,c=20\nsum\tabc->ca\ta=9,b=8,c=7\nturn\tab->ba\ta=9,b=8\n"
    )
    stand_in = program.parents[1] / "lib/einloom-cutensor/libcutensor.so.2"
    report = json.loads(
        einloom("bench", "cases.tsv", "--dtype", dtype, "--against", stand_in, "--json").stdout
    )
    ratios = [case["against_seconds"] / case["seconds"] for case in report["cases"]]
    assert report["mean_speedup"] == pytest.approx(math.prod(ratios) ** (1 / 3))
    assert "as cuTENSOR" in einloom("bench", "cases.tsv", "--against", "libm.so.6", code=2).stderr
