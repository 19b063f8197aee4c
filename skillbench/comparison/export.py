"""A comparison's files: a page, CSV, LaTeX, and each figure as a PDF."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from skillbench import files
from skillbench.comparison.figures import figures
from skillbench.comparison.groups import Groups
from skillbench.comparison.summary import Summary
from skillbench.report import pages, tables

PAGE_FILE = "comparison.html"
_SCORES = "task", "agent", "seeds", "score", "iqm", "low", "high"
_PAIRS = "task", "score", "a", "b", "probability_of_improvement", "low", "high", "u", "p"


def export(
    folder: Path, groups: Groups, listed: Sequence[Summary], drawn: Sequence[Summary], remarks: list[str]
) -> None:
    every = [table for summary in listed for table in summary.tables()]
    with files.claim(folder), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # of a name in a script that the figures' font lacks
        panels = figures(groups, drawn)
        written = {
            "scores.csv": tables.as_csv(_SCORES, [row for summary in listed for row in summary.score_records()]),
            "pairs.csv": tables.as_csv(_PAIRS, [row for summary in listed for row in summary.pair_records()]),
            "tables.tex": "\n".join([r"% Needs \usepackage{booktabs}.", *map(tables.latex, every)]),
            PAGE_FILE: pages.page(PAGE_FILE, remarks=remarks, tables=every, figures=pages.pictures(panels.values())),
        }
        for name, text in written.items():
            files.write(folder / name, text)
        for name, panel in panels.items():
            with files.replacing(folder / f"{name}.pdf") as path:
                panel.figure.savefig(path)
