"""Runs the Python snippets of the manual, and compiles those in C++."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def snippets(language):
    return [
        (page.name, code)
        for page in PAGES
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


@pytest.mark.parametrize(("page", "code"), snippets("python"), ids=lambda text: text.split()[0])
def test_python_runs(page, code):
    exec(compile(code, page, "exec"), {})


def test_cpp_compiles():
    names = "void *a, void *b, void *c, void *d, void *a_data, void *d_data, const Context& context"
    source = "#include <array>\n#include <einloom/einloom.hpp>\nusing namespace einloom;\n"
    assert snippets("cpp")
    for number, (page, code) in enumerate(snippets("cpp")):
        body = re.sub(r"#include .*", "", code)
        source += f'#line 1 "{page}"\nvoid snippet_{number}({names}) {{ {{ {body} }} }}\n'
    command = ["g++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
