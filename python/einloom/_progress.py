import contextlib
from collections.abc import Iterator
from typing import Any

from einloom._engine.call import ProgressCallback


@contextlib.contextmanager
def reporter(progress: bool | ProgressCallback) -> Iterator[ProgressCallback | None]:
    """For True, a bar that appears at the first report, which a short run never makes."""
    if not isinstance(progress, bool):
        if not callable(progress):
            raise TypeError(f"progress is a bool or a function of (done, slices), not {progress!r}")
        yield progress
        return
    with contextlib.ExitStack() as stack:
        bar: Any = None

        def advance(done: int, slices: int) -> None:
            nonlocal bar
            if bar is None:
                from tqdm.auto import tqdm

                bar = stack.enter_context(tqdm(total=slices, unit="slice", desc="einloom"))
            bar.update(done - bar.n)

        yield advance if progress else None
