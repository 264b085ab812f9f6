"""A progress bar for long work, shown only on a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY = 2.0

Report = Callable[[str, float], None]

_detour: str | None = None


def show_instead(step: str | None) -> None:
    """Have every bar name work that holds up its own, until this is called with None."""
    global _detour
    _detour = step


def silent(step: str, fraction: float) -> None:
    """The Report that shows nothing."""


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    """Yield a function that takes the current step and the fraction done."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield silent
        return
    latest = ("", 0.0)
    finished = threading.Event()

    def report(step: str, fraction: float) -> None:
        nonlocal latest
        latest = step, fraction

    def draw() -> None:
        if finished.wait(DELAY):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=1.0)
            while not finished.wait(0.1):
                bar.update(task, description=f"{title}: {_detour or latest[0]}", completed=min(latest[1], 0.999))

    painter = threading.Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield report
    finally:
        finished.set()
        painter.join()
