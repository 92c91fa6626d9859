"""The times of several libraries on one list of cases: their file, and their ratios."""

import csv
import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

HEADING = "version 1: microseconds on "


def mean(ratios: Iterable[float]) -> float:
    """Geometric, over the cases that were timed."""
    return statistics.geometric_mean([r for r in ratios if not math.isnan(r)] or [math.nan])


@dataclass
class Results:
    machine: str
    cases: list[str]
    floors: list[float]
    # Seconds, or NaN where a library was left out. Any name without "einloom" is a peer's.
    times: dict[str, list[float]]

    def ratios(self) -> dict[str, list[float]]:
        """Time over floor, with the best peer of each case last."""
        peers = [column for name, column in self.times.items() if "einloom" not in name]
        best = [
            min((seconds for seconds in row if not math.isnan(seconds)), default=math.nan)
            for row in zip(*peers, strict=True)
        ]
        return {
            name: [seconds / floor for seconds, floor in zip(column, self.floors, strict=True)]
            for name, column in {**self.times, "best peer": best}.items()
        }

    def table(self) -> str:
        ratios = self.ratios()
        rows = [*zip(self.cases, *ratios.values(), strict=True)]
        rows.append(("geometric mean", *map(mean, ratios.values())))
        width = max(len(row[0]) for row in rows)
        lines = [self.machine, f"{'time / floor':{width}}" + "".join(f"{n:>17}" for n in ratios)]
        lines += [f"{name:{width}}" + "".join(f"{r:17.2f}" for r in row) for name, *row in rows]
        return "\n".join(lines)

    def take_peers(self, earlier: "Results") -> None:
        """At their ratios to that run's floors."""
        if (earlier.machine, earlier.cases) != (self.machine, self.cases):
            raise ValueError(f"the peers were timed on other cases, or on {earlier.machine}")
        for name, ratios in earlier.ratios().items():
            if "einloom" not in name and name != "best peer":
                self.times[name] = [x * floor for x, floor in zip(ratios, self.floors, strict=True)]

    @staticmethod
    def path_in(folder: Path, case_list: str, dtype: str) -> Path:
        return folder / f"{Path(case_list).stem}.{dtype}.tsv"

    def save(self, folder: Path, case_list: str, dtype: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with self.path_in(folder, case_list, dtype).open("w", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerow([HEADING + self.machine, "floor", *self.times])
            for name, *row in zip(self.cases, self.floors, *self.times.values(), strict=True):
                writer.writerow([name, *(f"{seconds * 1e6:.2f}" for seconds in row)])

    @staticmethod
    def load(path: Path) -> "Results":
        with path.open(encoding="utf-8") as file:
            (heading, *cases), *columns = zip(*csv.reader(file, delimiter="\t"), strict=True)
        if not heading.startswith(HEADING):
            raise ValueError(f"{path} does not start with {HEADING!r}")
        times = {name: [float(cell) * 1e-6 for cell in cells] for name, *cells in columns}
        return Results(heading.removeprefix(HEADING), cases, times.pop("floor"), times)
