"""One table, as Markdown, LaTeX or CSV. Whatever a cell's text holds, it stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from skillbench.metrics.statistics import Estimate
from skillbench.typed import printable

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {special: f"\\{special}" for special in "&%$#_{}"}


class Cell(NamedTuple):
    text: str
    value: float | None = None
    """The number that it shows, if it shows one."""
    link: str | None = None

    @classmethod
    def of(cls, value: float | Estimate | None) -> Cell:
        if value is None:
            return cls("")
        if not isinstance(value, Estimate):
            return cls(show_number(value), value)
        if value.low is None or value.high is None:
            return cls.of(value.value)
        shown = f"{show_number(value.value)} [{show_number(value.low)}, {show_number(value.high)}]"
        return cls(shown, value.value)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""

    @property
    def numeric(self) -> list[bool]:
        return [any(row[column].value is not None for row in self.rows) for column in range(len(self.header))]


def show_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 9) + 0:.4g}"


def markdown_text(text: str) -> str:
    # A word joiner keeps GitHub from making a link of an address, or an emoji of :name:.
    escaped = re.sub(r"[\\`*_\[\]<>|~&$#!]", r"\\\g<0>", printable(text))
    return re.sub(r"(?i)[:@](?=\S)|\bwww(?=\.)", r"\g<0>&NoBreak;", escaped)


def markdown(table: Table) -> str:
    def shown(cell: Cell) -> str:
        text = markdown_text(cell.text) if cell.value is None else cell.text
        return f"[{text}]({quote(cell.link, safe='/:?#=%+,;@')})" if cell.link else text

    rule = ["--:" if numeric else "---" for numeric in table.numeric]
    lines = [table.header, rule, *([shown(cell) for cell in row] for row in table.rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex(table: Table) -> str:
    """It needs the booktabs package."""

    def text(plain: str) -> str:
        return "".join(_LATEX.get(char, char) for char in printable(plain))

    def shown(cell: Cell) -> str:
        if cell.value is None:
            return text(cell.text)
        number = re.sub(r"e([+-])0*(\d+)", r"{\\times}10^{\1\2}", re.sub(r",(?=\d)", "{,}", cell.text))
        return "$" + number.replace("inf", r"\infty").replace(" [", r"\ [") + "$"

    lines = [map(text, table.header), *(map(shown, row) for row in table.rows)]
    header, *rows = (" & ".join(line) + r" \\" for line in lines)
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    opening = [r"\begin{table}", r"\centering", rf"\caption{{{text(f'{table.title}. {table.caption}')}}}"]
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*opening, *body, r"\end{tabular}", r"\end{table}", ""])


def as_csv(header: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def safe(value: str | float | None) -> str | float | None:
        return re.sub(r"^(?=[=+\-@])", "'", printable(value)) if isinstance(value, str) else value

    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_NONNUMERIC).writerows([header, *(map(safe, row) for row in rows)])
    return written.getvalue()
