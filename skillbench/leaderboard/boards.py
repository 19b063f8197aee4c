"""From checked entries to the tables of each board."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skillbench.leaderboard import rules
from skillbench.leaderboard.checks import Entry
from skillbench.leaderboard.rules import Board
from skillbench.metrics.statistics import estimate, iqm
from skillbench.report.tables import Cell, Table
from skillbench.results import comparable
from skillbench.tasks import TASKS, Task

INTRODUCTION = (
    "Each score is the interquartile mean over seeds, and the first one ranks. Brackets are a 95% bootstrap interval; "
    "with three seeds it really covers about 76%. Core-minutes are those of training one seed, as its entrant reports."
)


class Row(NamedTuple):
    """What a board needs of one entry on one task."""

    entry: str
    name: str
    rerun: bool
    board: Board
    task: str
    scores: np.ndarray
    """(columns, seeds)"""
    core_minutes: float | None
    on_gpu: bool
    reads_features: bool

    @property
    def seeds(self) -> int:
        return self.scores.shape[1]


class Section(NamedTuple):
    title: str
    caption: str
    tables: list[Table]


def rows_of(found: Entry, rerun: bool) -> list[Row]:
    assert found.metadata
    rows = []
    for task, results in found.by_task().items():
        scores = np.array([[result.scores[name] for result in results] for name in rules.COLUMNS[results[0].protocol]])
        spent = [r.seconds * r.threads / 60 for r in results if r.seconds is not None and r.threads]
        board = Board(TASKS[task].family, rules.budget_of(results[0]) or 0)
        minutes = round(float(np.mean(spent)), 1) if len(spent) == len(results) else None
        reads = any(result.reads_features for result in results)
        on_gpu = any(comparable(result.configuration)["settings"].get("device") == "cuda" for result in results)
        rows.append(Row(found.name, found.metadata.name, rerun, board, task, scores, minutes, on_gpu, reads))
    return rows


def sections(board: Board, rows: Sequence[Row], link: Callable[[str], str]) -> list[Section]:
    """The overall table, and one for each task that has a row. `link` gives an entry's address."""
    by_task = {task.name: [row for row in rows if (row.board, row.task) == (board, task.name)] for task in board.tasks}
    found = [_task_section(TASKS[name], own, link) for name, own in by_task.items() if own]
    return [_overall(board, by_task, link), *found] if found else []


def _task_section(task: Task, rows: list[Row], link: Callable[[str], str]) -> Section:
    columns, has_features = rules.COLUMNS[rules.protocol_of(task)], task.family != "exact"
    lines = []
    for row in rows:
        cells = [Cell.of(estimate(iqm, [row.scores[0]])), *map(Cell.of, iqm([row.scores[1:]]).tolist())]
        cells += [
            Cell.of(row.seeds),
            _cost([row]),
            *[Cell("yes" if row.reads_features else "no")] * has_features,
        ]
        lines.append((row, row.seeds, cells))
    caption = "Lower is better." if columns[0] in rules.LOWER_IS_BETTER else ""
    if task.family == "control":
        caption = f"The best constant behaviour would have a coverage of {rules.constant_coverage(task.name):.2g}."
    header = [*columns, "Seeds", "Core-minutes", *["Reads features"] * has_features]
    return Section(task.name, caption, _tables(header, lines, columns[0] in rules.LOWER_IS_BETTER, link))


def _overall(board: Board, by_task: dict[str, list[Row]], link: Callable[[str], str]) -> Section:
    tasks, lines = board.required, []
    by_entry = [{row.entry: row for row in by_task[task.name]} for task in tasks]
    for entry in set.intersection(*map(set, by_entry)):
        rows = [rows_by_entry[entry] for rows_by_entry in by_entry]
        runs = [rules.across_tasks(row.task, row.scores[0]) for row in rows]
        seeds = min(row.seeds for row in rows)
        lines.append((rows[0], seeds, [Cell.of(estimate(iqm, runs)), Cell.of(seeds), _cost(rows)]))
    scales = "; ".join("{} {:,} to {:,}".format(task.name, *rules.SCALES[task.name]) for task in tasks)
    caption = f"The ranking scores of all these tasks, scaled so that these ranges become 0 to 1: {scales}."
    caption += " No entry has them all yet." * (not lines)
    return Section("Overall", caption, _tables(["score", "Seeds", "Core-minutes"], lines, False, link))


def _cost(rows: list[Row]) -> Cell:
    """Their core-minutes together, if all are known."""
    minutes = [row.core_minutes for row in rows if row.core_minutes is not None]
    if len(minutes) < len(rows):
        return Cell.of(None)
    cell = Cell.of(round(sum(minutes), 1))
    return cell._replace(text=cell.text + " + GPU" * any(row.on_gpu for row in rows))


def _tables(
    header: list[str], lines: list[tuple[Row, int, list[Cell]]], lower_is_better: bool, link: Callable[[str], str]
) -> list[Table]:
    """The ranked rows, where equal scores share a rank; and apart from them, the rest."""

    def badness(cells: list[Cell]) -> float:
        return round((cells[0].value or 0) * (1 if lower_is_better else -1), 7)

    ranked: list[list[Cell]] = []
    apart, ranks = [], dict[float, int]()
    for row, seeds, cells in sorted(lines, key=lambda line: (badness(line[2]), line[0].entry)):
        named = [Cell(row.name, link=link(row.entry)), *cells]
        reasons = ["self-reported"] * (not row.rerun) + [f"under {rules.LEAST_SEEDS} seeds"] * (
            seeds < rules.LEAST_SEEDS
        )
        if reasons:
            apart.append([*named, Cell(", ".join(reasons))])
        else:
            ranked.append([Cell.of(ranks.setdefault(badness(cells), len(ranked) + 1)), *named])
    tables = Table("", ["Rank", "Entry", *header], ranked), Table("Not ranked", ["Entry", *header, "Why"], apart)
    return [table for table in tables if table.rows]
