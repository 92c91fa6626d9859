import subprocess
import sys
from pathlib import Path

REPORT = Path(__file__).parents[2] / "bench/report.py"
PAGE = "before\n<!-- gpu -->\nold\n<!-- /gpu -->\n<!-- cpu -->\nkept\n<!-- /cpu -->\n"
TIMES = """version 1: microseconds on a card\tfloor\teinloom\teinloom, no JIT\tfirst\tsecond
won\t10\t10\t5\t20\tnan
close\t10\t20\t5\t160\t19.5
lost\t10\t40\t5\t20\t78
"""


def report(folder, times):
    (folder / "gpu").mkdir()
    (folder / "gpu/few.f32.tsv").write_text(times)
    page = folder / "page.md"
    page.write_text(PAGE)
    command = [sys.executable, REPORT, "--results", folder, "--page", page]
    return subprocess.run(command, capture_output=True, text=True, check=False), page.read_text()


def test_means_and_lost_cases(tmp_path):
    done, page = report(tmp_path, TIMES)
    assert done.returncode == 0, done.stderr
    assert "| `few.tsv` | f32 | **2.00** | 0.50 | 4.00 | 3.90 | 1.98 |" in page
    assert "- few in f32: `lost` 2.00\n" in page
    assert page.startswith("before\n<!-- gpu -->\n\nOn a card.")
    assert page.endswith("<!-- /gpu -->\n<!-- cpu -->\nkept\n<!-- /cpu -->\n")


def test_autotuned_losses_and_growth(tmp_path):
    times = """version 1: microseconds on a card\tfloor\teinloom\teinloom, autotuned\tpeer
some_x1\t10\t30\t20\t20
some_x10\t100\t270\t270\t300
"""
    done, page = report(tmp_path, times)
    assert done.returncode == 0, done.stderr
    assert "- few in f32: `some_x1` 1.50/1.00\n" in page
    assert "over that at one: `some` 9.0." in page


def test_another_version_leaves_the_page(tmp_path):
    done, page = report(tmp_path, TIMES.replace("version 1", "version 2"))
    assert "few.f32.tsv does not start with" in done.stderr
    assert page == PAGE
