"""The Markdown tables and the static site. Entries are read one at a time, so memory does not grow with their size."""

from collections.abc import Callable
from pathlib import Path

from skillbench import files
from skillbench.errors import InputError
from skillbench.leaderboard import boards, checks, marks, rules
from skillbench.leaderboard.boards import Row
from skillbench.leaderboard.checks import Entry
from skillbench.report import tables
from skillbench.report.pages import page
from skillbench.report.tables import Cell, Table

_MADE_BY = "<!-- Made by `skillbench leaderboard`. Edit the entries, not this file. -->"
_OURS = b'<meta name="generator" content="SkillBench">'


def entry_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not (path.is_file() or path.name.startswith(".")))


def require_entries(folder: Path) -> None:
    if not (folder / marks.ENTRIES).is_dir():
        raise InputError(f"there is no {folder / marks.ENTRIES}; run this in a clone of SkillBench, or give the folder")


def gather(
    folder: Path, each: Callable[[Entry, bool], None] | None = None, show: Callable[[float], None] | None = None
) -> tuple[list[Row], list[str]]:
    """The rows of every valid entry, and the problems of the rest. `each` is given the valid ones, with their marks."""
    rows, problems, names = [], [], dict[str, str]()
    for index, path in enumerate(paths := entry_folders(folder / marks.ENTRIES)):
        if show:
            show(index / len(paths))
        found = checks.inspect(path)
        if found.metadata and (other := names.setdefault(found.metadata.name.casefold(), path.name)) != path.name:
            found.problems.append(f"its name is that of the entry {other}")
        problems += [f"{path.name}: {problem}" for problem in found.problems]
        if not found.problems:
            rerun = marks.is_rerun(found)
            rows += boards.rows_of(found, rerun)
            if each:
                each(found, rerun)
    return rows, problems


def markdown_pages(folder: Path, rows: list[Row]) -> dict[Path, str]:
    """Those that are out of date, as they should be."""
    pages = {}
    for board in rules.BOARDS:
        parts = [_MADE_BY, f"# {board.title}", f"{boards.INTRODUCTION} See the [rules](README.md)."]
        sections = boards.sections(board, rows, f"{marks.ENTRIES}/{{}}".format)
        for section in sections:
            parts += [f"## {section.title}", section.caption]
            for table in section.tables:
                parts += [table.title and f"{table.title}:", tables.markdown(table).rstrip()]
        path, text = (
            folder / f"{board.name}.md",
            "\n\n".join(filter(None, [*parts, "No entries yet." * (not sections)])),
        )
        if not path.exists() or path.read_text(encoding="utf-8-sig", errors="replace") != f"{text}\n":
            pages[path] = f"{text}\n"
    return pages


class Site:
    """`add` each entry, and then `finish`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._written = folder, set[Path]()
        if (index := folder / "index.html").exists() and not _ours(index):
            raise InputError(f"{folder} holds another site; choose another --site")
        (folder / marks.ENTRIES).mkdir(parents=True, exist_ok=True)

    def add(self, found: Entry, rerun: bool) -> None:
        from skillbench.report.sketches import sketches  # the tables alone need no Matplotlib

        tasks = []
        for task, results in found.by_task().items():
            names = rules.COLUMNS[results[0].protocol]
            rows = [[Cell.of(x) for x in (r.seed, *map(r.scores.get, names), r.steps)] for r in results]
            tasks.append((Table(task, ["Seed", *names, "Steps"], rows), sketches(results)))
        self._write(f"{marks.ENTRIES}/{found.name}", "entry.html", metadata=found.metadata, rerun=rerun, tasks=tasks)

    def finish(self, rows: list[Row]) -> Path:
        summary = []
        for board in rules.BOARDS:
            sections = boards.sections(board, rows, f"{marks.ENTRIES}/{{}}.html".format)
            self._board(board.name, board.title, boards.INTRODUCTION, board, sections)
            entries = {row.entry for row in rows if row.board == board}
            ranked = [table for section in sections[:1] for table in section.tables if not table.title]
            first = [row[1] for table in ranked for row in table.rows if row[0].value == 1]
            leader = first[0] if len(first) == 1 else Cell(", ".join(cell.text for cell in first))
            summary.append([Cell(board.title, link=f"{board.name}.html"), Cell.of(len(entries)), leader])
        listing = boards.Section("Boards", "", [Table("", ["Board", "Entries", "First overall"], summary)])
        about = (
            "An entry ranks once its policies have been rerun on new seeds. Until then it is listed as self-reported."
        )
        self._board("index", "SkillBench leaderboards", about, None, [listing])
        for path in {*(self._folder / marks.ENTRIES).glob("*.html")} - self._written:
            if _ours(path):
                path.unlink()
        return self._folder / "index.html"

    def _board(self, name: str, title: str, introduction: str, board: rules.Board | None, sections: list) -> None:
        self._write(name, "board.html", title=title, introduction=introduction, board=board, sections=sections)

    def _write(self, name: str, template: str, **values: object) -> None:
        self._written.add(path := self._folder / f"{name}.html")
        files.write(path, page(template, boards=rules.BOARDS, **values))


def _ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _OURS in file.read(1000)
