"""Progress and time left, on standard error: a bar in a terminal, and a line now and then in a log."""

import contextlib
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 10.0


@contextlib.contextmanager
def progress(label: str, done: float = 0.0, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function of the share that is done and, optionally, a remark."""
    console = Console(stderr=True, quiet=not shown)
    if console.is_terminal and shown:
        columns = TextColumn(label), BarColumn(24), TaskProgressColumn(), TimeRemainingColumn()
        with Progress(*columns, TextColumn("left  {task.description}"), console=console, refresh_per_second=2) as bar:
            row = bar.add_task("", total=1.0, completed=done)  # type: ignore[arg-type]
            yield lambda share, remark="": bar.update(row, completed=share, description=remark)
            bar.update(row, completed=1.0)
        return

    start = last = time.monotonic()

    def log(share: float, remark: str = "") -> None:
        nonlocal last
        now = time.monotonic()
        if now - last >= _SECONDS_BETWEEN_LINES and share > done:
            last, left = now, timedelta(seconds=round((now - start) * (1 - share) / (share - done)))
            console.out(f"{label} {share:4.0%}  {left} left  {remark}".rstrip(), highlight=False)

    yield log
