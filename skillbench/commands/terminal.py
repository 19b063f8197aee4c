"""Printing. Names come from files that strangers send, so nothing in them is markup or a control sequence."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from skillbench.typed import printable


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), flush=True)


def table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    shown = Table(box=None, pad_edge=False)
    for title in header:
        shown.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        shown.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(shown)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"
