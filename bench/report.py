"""Rewrites the tables of docs/performance.md, and their plots, from the files in bench/results.

A back end without files keeps the text that it has.
"""

import argparse
import csv
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from results import Results, mean

ROOT = Path(__file__).parents[1]
LOSS = 1.05
PLOTTED = {"gpu": ["tccg.f64", "tccg.f16", "apps.f64"], "cpu": ["tccg.f64", "apps.f64"]}
TUNED = "einloom, autotuned"
LIST_NAMES = {"tccg": "48 contractions", "apps": "32 from applications", "ttc": "57 permutations"}


def table(lists: dict[str, Results]) -> str:
    names = list(dict.fromkeys(name for results in lists.values() for name in results.ratios()))
    names.sort(key=lambda name: ("einloom" not in name, name == "best peer"))
    lines = ["| list | type | " + " | ".join(names) + " |", "|---" * (len(names) + 2) + "|"]
    for stem, results in lists.items():
        means = {name: f"{mean(column):.2f}" for name, column in results.ratios().items()}
        means["einloom"] = f"**{means['einloom']}**"
        case_list, dtype = stem.rsplit(".", 1)
        cells = [means.get(name, "").replace("nan", "") for name in names]
        lines.append(f"| `{case_list}.tsv` | {dtype} | " + " | ".join(cells) + " |")
    return "\n".join(lines)


def lost_cases(results: Results) -> Iterator[str]:
    ratios = results.ratios()
    for index, name in enumerate(results.cases):
        best = ratios["best peer"][index]
        ours = [ratios[column][index] / best for column in ["einloom", TUNED] if column in ratios]
        if max(ours) > LOSS:
            yield f"`{name}` " + "/".join(f"{ratio:.2f}" for ratio in ours)


def losses(lists: dict[str, Results]) -> str:
    tuned = any(TUNED in results.times for results in lists.values())
    lines = [
        "Every case that takes over 5% longer than the best peer, with its time over that peer's"
        + (" (first choice/autotuned):" if tuned else ":"),
        "",
    ]
    for stem, results in lists.items():
        entry = f"- {stem.replace('.', ' in ')}: {', '.join(lost_cases(results)) or 'none'}"
        lines.append(textwrap.fill(entry, 140, subsequent_indent="  ", break_on_hyphens=False))
    return "\n".join(lines)


def growth(lists: dict[str, Results]) -> list[str]:
    """A sentence on the cases named NAME_x1 and NAME_x10, if there are any."""
    pairs = []
    for results in lists.values():
        times = dict(zip(results.cases, results.times["einloom"], strict=True))
        pairs += [
            f"`{name.removesuffix('_x1')}` {times[name + '0'] / seconds:.1f}"
            for name, seconds in times.items()
            if name.endswith("_x1") and name + "0" in times
        ]
    return [f"Time at ten times the size, over that at one: {', '.join(pairs)}."] if pairs else []


def plot(lists: dict[str, Results], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6 * len(lists)), layout="constrained")
    for (axes,), (stem, results) in zip(
        figure.subplots(len(lists), squeeze=False), lists.items(), strict=True
    ):
        names = [re.sub(r"_[a-z]+-.*", "", name) for name in results.cases]
        axes.axhline(1, color="gray", linewidth=1, label="floor")
        ratios = results.ratios()
        for name in results.times:
            marker = {"einloom": "o"}.get(name, "." if "einloom" in name else "x")
            axes.plot(ratios[name], marker, markersize=5, label=name)
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
        axes.set(ylabel="time / floor", title=f"{stem.replace('.', ' in ')}, {results.machine}")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    figure.savefig(path, dpi=90)


def cutensor_ratios(path: Path) -> dict[str, dict[str, list[float]]]:
    """By list, and then by column. Where it has no JIT, the other column stands for that."""
    ratios: dict[str, dict[str, list[float]]] = {}
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            columns = ratios.setdefault(f"{row['list']}.{row['dtype']}", {"no JIT": [], "JIT": []})
            columns["no JIT"].append(float(row["cutensor"]))
            columns["JIT"].append(float(row["cutensor_jit"] or row["cutensor"]))
    return ratios


def beside_cutensor(lists: dict[str, Results], theirs: dict[str, dict[str, list[float]]]) -> str:
    lines = [
        "| list | type | cuTENSOR | cases lost without JIT | with its JIT | cases lost with JIT |",
        "|---" * 6 + "|",
    ]
    for stem, columns in theirs.items():
        case_list, dtype = stem.split(".")
        cells = [f"`{case_list}.tsv`", dtype]
        for setting, own in (("no JIT", "einloom, no JIT"), ("JIT", "einloom")):
            pairs = list(zip(lists[stem].ratios()[own], columns[setting], strict=True))
            lost = sum(ours > LOSS * other for ours, other in pairs)
            cells += [f"{mean(columns[setting]):.2f}", f"{lost} of {len(pairs)}"]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def plot_means(
    lists: dict[str, Results], theirs: dict[str, dict[str, list[float]]], path: Path
) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    bars = {
        "einloom": [mean(lists[stem].ratios()["einloom"]) for stem in theirs],
        "einloom, no JIT": [mean(lists[stem].ratios()["einloom, no JIT"]) for stem in theirs],
        "cuTENSOR 2.9": [min(map(mean, columns.values())) for columns in theirs.values()],
        "best of PyTorch, CuPy, JAX": [mean(lists[x].ratios()["best peer"]) for x in theirs],
    }
    colours = ["#08519c", "#6baed6", "#74a82c", "#b0b0b0"]
    for number, (name, heights) in enumerate(bars.items()):
        places = [i + 0.21 * (number - 1.5) for i in range(len(theirs))]
        drawn = axes.bar(places, heights, 0.2, label=name, color=colours[number])
        axes.bar_label(drawn, fmt="%.2f", fontsize=8)
    axes.axhline(1, color="gray", linewidth=1, zorder=0)
    labels = [f"{LIST_NAMES[stem.split('.')[0]]}\n{stem.split('.')[1]}" for stem in theirs]
    axes.set_xticks(range(len(theirs)), labels, fontsize=9)
    axes.set(ylabel="time / floor (lower is better)", ylim=(0, 3.7))
    axes.legend(ncols=4, fontsize=8, frameon=False, loc="upper center")
    figure.savefig(path, dpi=100)


def with_section(page: str, name: str, parts: list[str]) -> str:
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    if start not in page or end not in page:
        raise ValueError(f"the page lacks {start} or {end}")
    text = "\n\n".join([start, *parts, end])
    return page[: page.index(start)] + text + page[page.index(end) + len(end) :]


def rewrite(page: str, back_end: str, lists: dict[str, Results]) -> str:
    machines = "; ".join(dict.fromkeys(results.machine for results in lists.values()))
    parts = [f"On {machines}.", table(lists), losses(lists), *growth(lists)]
    return with_section(page, back_end, parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=ROOT / "bench/results")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    arguments = parser.parse_args()
    page = arguments.page.read_text(encoding="utf-8")
    for back_end in ["gpu", "cpu"]:
        files = sorted((arguments.results / back_end).glob("*.tsv"))
        if lists := {path.stem: Results.load(path) for path in files}:
            page = rewrite(page, back_end, lists)
        if plotted := {stem: lists[stem] for stem in PLOTTED[back_end] if stem in lists}:
            plot(plotted, arguments.page.with_name(f"{back_end}.png"))
        if back_end == "gpu" and (path := arguments.results / "cutensor.tsv").exists():
            theirs = cutensor_ratios(path)
            page = with_section(page, "cutensor", [beside_cutensor(lists, theirs)])
            plot_means(lists, theirs, arguments.page.with_name("speed.png"))
    arguments.page.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
