"""Progress and notes, on standard error so that standard output holds data alone."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
LOG_EVERY = 30  # seconds between progress lines where there is no terminal to redraw


def note(text: str) -> None:
    console.print(text)


@contextmanager
def progress(job: str, total: int | None, done: int = 0) -> Iterator[Callable[[], None]]:
    """Show a bar with the time left. The block calls what it is given after each finished item."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(job, total=total, completed=done)
        started = logged = time.monotonic()

        def advance() -> None:
            nonlocal logged
            bar.advance(task)
            if bar.disable and time.monotonic() - logged > LOG_EVERY:
                logged, count = time.monotonic(), int(bar.tasks[0].completed)
                left = ((total or count) - count) * (logged - started) / (count - done)
                note(f"{job}: {count} of {total}, {left / 60:.1f} min left" if total else f"{job}: {count}")

        yield advance
