"""Includes and imports go one way. docs/architecture.md describes the layers."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src"
PACKAGE = ROOT / "python/einloom"

FAMILIES = sorted(path.parent.name for path in SOURCE.glob("planner/*/family.cpp"))
KERNEL_BASE = {"kernels/common", "kernels/ptx"}
RECORDS = {"support", "problem", "launch", "kernels/common"}

# What a folder may include beside itself and the public headers.
MAY_INCLUDE = {
    "support": set(),
    "problem": {"support", "kernels/common"},
    "sparse": {"support", "problem"},
    "launch": RECORDS,
    "cpu": {"support", "problem", "sparse"},
    "cuda": RECORDS,
    "planner/common": RECORDS,
    "planner": RECORDS | {"planner/common"},
    "plan": RECORDS | {"planner", "planner/common", "cpu", "cuda"},
    "tensor_map": {"support", "cuda"},
    "network": RECORDS | {"plan", "planner", "planner/common", "cpu", "cuda"},
    "streaming": RECORDS | {"network", "cuda"},
    "linalg": RECORDS | {"kernels/matrix", "cuda", "cpu"},
    "blocks": RECORDS | {"sparse", "cpu", "cuda", "planner/ragged", "network", "linalg"},
    "tools": RECORDS | {"planner", "cuda", "linalg"},
    "kernels/common": KERNEL_BASE,
    "kernels/ptx": KERNEL_BASE,
    "kernels/matrix": KERNEL_BASE,
    **{f"kernels/{name}": KERNEL_BASE for name in FAMILIES},
    **{f"planner/{name}": RECORDS | {"planner/common", f"kernels/{name}"} for name in FAMILIES},
}
MAY_INCLUDE["planner/ragged"].add("sparse")


def includes_of(path):
    return re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE)


def sources():
    return sorted(path for path in SOURCE.rglob("*") if path.suffix in (".cpp", ".hpp", ".cuh"))


def test_folders_include_only_what_lies_below_them():
    faults = []
    for path in sources():
        folder = str(path.parent.relative_to(SOURCE))
        for name in includes_of(path):
            allowed = str(Path(name).parent) in {folder, *MAY_INCLUDE[folder]}
            # NVRTC has nothing but the kernels' own files.
            if not allowed and (folder.startswith("kernels") or (SOURCE / name).exists()):
                faults.append(f"{path.relative_to(SOURCE)} includes {name}")
    assert not faults


def test_every_family_is_in_the_table():
    table = (SOURCE / "planner/families.cpp").read_text()
    assert sorted(re.findall(r"^  FAMILY\((\w+)\)", table, re.MULTILINE)) == FAMILIES


def python_imports():
    """By module, the modules of the package that it imports, also within functions."""
    paths = {
        ".".join(("einloom", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                names = {f"{node.module}.{alias.name}" for alias in node.names} - {"einloom._core"}
                imports[module] |= {name if name in paths else node.module for name in names}
    return {module: names & set(paths) for module, names in imports.items()}


def test_python_modules_have_no_cycle():
    assert "einloom._dispatch" in graphlib.TopologicalSorter(python_imports()).static_order()


@pytest.mark.parametrize(
    ("layer", "below"),
    [("_parse", ()), ("_engine", ("_parse",)), ("_libraries", ("_parse", "_engine"))],
)
def test_python_layers_import_only_what_lies_below_them(layer, below):
    prefixes = tuple(f"einloom.{name}" for name in (layer, *below))
    used = {
        name
        for module, names in python_imports().items()
        if module.startswith(prefixes[0])
        for name in names
    }
    assert used
    assert not [name for name in used if not name.startswith(prefixes)]
