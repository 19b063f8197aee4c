"""The commands on entries: `submit`, `verify` and `leaderboard`."""

from argparse import Namespace
from pathlib import Path

from skillbench import files
from skillbench.commands import terminal
from skillbench.errors import InputError, SkillBenchError, whole_number
from skillbench.leaderboard import checks, marks, publishing, rules, submission, verification
from skillbench.leaderboard.entry import ENTRY_FILE, check_name
from skillbench.progress import progress
from skillbench.results import Result, result_files


def submit_command(arguments: Namespace) -> None:
    results = result_files(arguments.sources)
    name = arguments.name or arguments.entry
    if name is None:
        agents = {Result.read(path).agent for path in results}
        if len(agents) > 1 or ":" in min(agents):
            raise InputError(f"name the entry with --name; these results are of {', '.join(sorted(agents)):.200}")
        name = min(agents)
    target = arguments.to / marks.ENTRIES / check_name(arguments.entry or submission.folder_name(name))
    given = {
        "name": arguments.name,
        "authors": arguments.authors,
        "link": arguments.link,
        "command": arguments.trained_by,
    }
    fields = {key: value for key, value in given.items() if value is not None}
    declared = submission.Declared(arguments.steps, arguments.core_minutes)
    found = submission.submit(results, target, fields, declared, arguments.code, arguments.replace)
    _refuse(found.problems, "nothing was written")
    for task, own in found.by_task().items():
        short = f"; it needs {rules.LEAST_SEEDS} to rank" * (len(own) < rules.LEAST_SEEDS)
        terminal.say(f"{task}: {terminal.counted(len(own), 'seed')}{short}")
    terminal.say(f"The entry is in {target}.")
    _rebuild_tables(arguments.to)
    terminal.say(f"Commit {arguments.to} and open a pull request. It ranks once a maintainer has rerun it.")


def verify_command(arguments: Namespace) -> None:
    folders = [entry for path in arguments.entries for entry in _entries(path)]
    threads = whole_number("--threads", arguments.threads, 1, 4096)
    if (arguments.code or arguments.only_new) and not arguments.rerun:
        raise InputError("--code and --only-new go with --rerun")
    if arguments.code and len(folders) > 1:
        raise InputError("--code is for one entry at a time")
    failed, marked = 0, set()
    with progress("Verifying", shown=not arguments.rerun) as show:
        for index, folder in enumerate(folders, 1):
            found = checks.inspect(folder)
            if arguments.rerun and not found.problems:
                found.problems = verification.rerun_entry(found, arguments.code, arguments.only_new, threads)
                marked.add(marks.board_folder(folder))
            passed = f"{terminal.counted(len(found.results), 'result')} valid{' and rerun' * arguments.rerun}"
            terminal.say(*(f"{found.name}: {line}" for line in found.problems or [passed]))
            failed += bool(found.problems)
            show(index / len(folders))
    for boards in filter(None, marked):
        _rebuild_tables(boards)
    if failed:
        raise SkillBenchError(f"{terminal.counted(failed, 'entry', 'entries')} of {len(folders):,} refused")


def leaderboard_command(arguments: Namespace) -> None:
    folder = arguments.folder
    publishing.require_entries(folder)
    site = None if arguments.check else publishing.Site(arguments.site or folder / "site")
    with progress("Reading entries") as show:
        rows, problems = publishing.gather(folder, site.add if site else None, show)
    _refuse(problems, "the tables are as they were")
    stale = publishing.markdown_pages(folder, rows)
    if site is None:
        if stale:
            raise SkillBenchError(f"out of date: {', '.join(map(str, stale))}; run `skillbench leaderboard`")
        terminal.say("Every entry is valid, and the tables are up to date.")
        return
    _write(stale)
    terminal.say(f"Site: {site.finish(rows)}")


def _entries(path: Path) -> list[Path]:
    """An entry, or all those in a leaderboards folder or in its `entries`."""
    if path.name == ENTRY_FILE and path.exists():
        return [path.parent]
    if not path.is_dir():
        raise InputError(f"there is no entry at {path}")
    for folder in (path, path / marks.ENTRIES) * (not (path / ENTRY_FILE).exists()):
        if folder.is_dir() and folder.absolute().resolve().name == marks.ENTRIES:
            return publishing.entry_folders(folder)
    return [path]


def _rebuild_tables(folder: Path) -> None:
    rows, problems = publishing.gather(folder)
    if problems:
        terminal.say(f"The tables were not rebuilt, since an entry is not valid. {problems[0]}")
    else:
        _write(publishing.markdown_pages(folder, rows))


def _write(pages: dict[Path, str]) -> None:
    for path, text in pages.items():
        files.write(path, text)
        terminal.say(f"Wrote {path}")


def _refuse(problems: list[str], consequence: str) -> None:
    terminal.say(*problems)
    if problems:
        raise SkillBenchError(f"{terminal.counted(len(problems), 'problem')}; {consequence}")
