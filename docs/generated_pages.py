"""MkDocs calls these to make the pages that come from the source: examples and references."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
LANGUAGES = {".py": "python", ".c": "c", ".cpp": "cpp", ".hpp": "cpp"}
PYTHON_NAMES = ("einsum", "plan", "Plan", "find_path", "tensordot", "transpose", "linalg", "blocks")


def _listing(title: str, paths: list[Path]) -> str:
    sections = (
        f"## {path.name}\n\n```{LANGUAGES[path.suffix]}\n{path.read_text()}```\n"
        for path in sorted(paths)
        if path.suffix in LANGUAGES
    )
    return "\n".join([f"# {title}\n", *sections])


def on_files(files: Any, config: Any) -> None:
    pages = {
        "examples.md": _listing("Examples", list(ROOT.glob("examples/*"))),
        "reference/cpp.md": _listing("C++ reference", list(ROOT.glob("include/einloom/*"))),
        "reference/python.md": "# Python reference\n"
        + "".join(f"\n::: einloom.{name}\n" for name in PYTHON_NAMES),
    }
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """A link into examples/ works in the repository. On the site it leads to the listing."""
    up = "../" * page.file.src_uri.count("/")
    return re.sub(
        r"\]\((?:\.\./)+examples/?([\w.]*)\)",
        lambda link: f"]({up}examples.md{'#' if link[1] else ''}{link[1].replace('.', '')})",
        markdown,
    )
