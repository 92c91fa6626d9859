import contextlib
from collections.abc import Iterator
from typing import Any

from einloom._engine.call import ProgressCallback, Run


@contextlib.contextmanager
def reporting(progress: bool | ProgressCallback) -> Iterator[Run]:
    """For True, bars that appear at their first report, which short work never makes."""
    if not isinstance(progress, bool):
        if not callable(progress):
            raise TypeError(f"progress is a bool or a function of (done, slices), not {progress!r}")
        yield Run(progress)
        return
    with contextlib.ExitStack() as stack:
        bars: dict[str, Any] = {}

        def advance(done: int, total: int, name: str = "einloom", unit: str = "slice") -> None:
            if name not in bars:
                from tqdm.auto import tqdm

                bars[name] = stack.enter_context(tqdm(total=total, unit=unit, desc=name))
            bars[name].update(done - bars[name].n)
            if done == total:
                bars[name].close()

        def search(done: float) -> None:
            advance(int(100 * done), 100, "einloom search", "%")

        yield Run(advance, on_search=search) if progress else Run()
