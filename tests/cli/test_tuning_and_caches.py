import json
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

PLAN = ("plan", "akb,kc->cba", "--extents", "a=96,b=80,c=200,k=300", "--dtype", "f64")
CASES = "one\tab,bc->ac\ta=400,b=300,c=200\ntwo\tabc->ca\ta=90,b=80,c=70\n"


def with_variables(**variables):
    return {**os.environ, **variables}


def test_each_preference_has_a_flag(einloom):
    chosen = {
        "autotune_mode": "incremental",
        "cache_mode": "none",
        "incremental_count": 7,
        "algorithm": "default_patient",
        "kernel_rank": 2,
        "gpu_arch": 80,
        "deterministic_mode": "allow_non_deterministic",
        "emulation_strategy": "eager",
        "mantissa_bits": 40,
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in chosen.items()]
    plan = json.loads(einloom(*PLAN, *flags, "--no-jit", "--json").stdout)
    assert plan["preference"] == {**chosen, "jit_mode": "none", "math_mode": "default"}
    assert plan["kernel"].startswith(plan["candidates"][2]["kernel"])
    assert plan["kernel_rank"] == 2


def test_plan_explains_itself(einloom):
    text = einloom(*PLAN, "--arch", "90").stdout
    assert all(word in text for word in ("tile:", "loader:", "arithmetic:", "predicted us"))


def test_workspace_limit_holds(einloom):
    long_sum = ("plan", "ak,bk->ab", "--extents", "a=64,b=64,k=900000", "--arch", "90", "--json")
    free, limited = (
        json.loads(einloom(*long_sum, *flags).stdout)["required_workspace"]
        for flags in ((), ("--workspace-limit", "100KiB"))
    )
    assert 0 < limited <= 102400 < free


def test_nvrtc_is_loaded_only_to_compile(einloom, device):
    def loads_nvrtc(*flags):
        target = ("--arch", "90") if device == "cpu" else ()
        done = einloom(*PLAN, *target, *flags, env=with_variables(LD_DEBUG="files"))
        return "libnvrtc" in done.stderr

    assert [loads_nvrtc("--no-jit"), loads_nvrtc("--jit")] == [False, True]


@pytest.mark.parametrize("arch", ["80", "90", "100"])
def test_kernels_compile_once_and_travel(einloom, arch):
    def compiles():
        log = einloom(*PLAN, "--arch", arch, "--jit", env=with_variables(EINLOOM_LOG_LEVEL="info"))
        assert ("compiled a kernel" in log.stderr) != ("from the disk cache" in log.stderr)
        return f"compiled a kernel for sm_{arch}" in log.stderr

    assert [compiles(), compiles()] == [True, False]
    einloom("cache", "export", "kernels.bin")
    einloom("cache", "clear")
    assert "kernels: 0" in einloom("cache", "info").stdout
    einloom("cache", "import", "kernels.bin")
    assert not compiles()


def test_log_goes_to_the_named_file(einloom, tmp_path):
    done = einloom(*PLAN, env=with_variables(EINLOOM_LOG_LEVEL="3", EINLOOM_LOG_FILE="log.txt"))
    assert done.stderr == ""
    assert "einloom info: planned contraction" in (tmp_path / "log.txt").read_text()


def test_tune_extends_its_file_and_bench_reads_it(einloom, tmp_path, device):
    (tmp_path / "cases.tsv").write_text(CASES)
    for dtype in ("f32", "f64"):
        done = einloom("tune", "cases.tsv", "--dtype", dtype, "--device", device, "--no-jit")
        assert "[2/2] two" in done.stderr
    entries = json.loads((tmp_path / "einloom-plans.json").read_text())["entries"]
    assert [entry["tuned"] for entry in entries] == [device == "cuda"] * 4
    done = einloom(
        *("bench", "cases.tsv", "--dtype", "f64", "--device", device, "--no-jit"),
        *("--plan-cache", "einloom-plans.json"),
        env=with_variables(EINLOOM_LOG_LEVEL="info"),
    )
    assert "read 4 plans" in done.stderr
    assert "info: tuned" not in done.stderr


def test_tune_does_not_overwrite_another_file(einloom, tmp_path):
    (tmp_path / "cases.tsv").write_text(CASES)
    assert "no plan cache" in einloom("tune", "cases.tsv", "-o", "cases.tsv", code=2).stderr
    assert (tmp_path / "cases.tsv").read_text() == CASES


def test_runs_of_tune_may_share_a_file(einloom, tmp_path, device):
    def tune(number):
        lines = (f"case\tab,bc->ac\ta={100 * number + i},b=9,c=9\n" for i in range(2, 6))
        (tmp_path / f"{number}.tsv").write_text("".join(lines))
        einloom("tune", f"{number}.tsv", "-o", "plans.json", "--device", device, "--no-jit")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(tune, range(6)))
    assert len(json.loads((tmp_path / "plans.json").read_text())["entries"]) == 24


def test_a_limit_on_file_sizes_leaves_no_partial_file(einloom, tmp_path):
    (tmp_path / "cases.tsv").write_text(CASES)
    done = einloom(
        *("tune", "cases.tsv", "--device", "cpu"),
        code=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert "File too large" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cases.tsv", "einloom-plans.json"]
    assert json.loads((tmp_path / "einloom-plans.json").read_text())["entries"] == []
