"""The commands on many runs: `sweep` and `compare`."""

import collections
from argparse import Namespace
from pathlib import Path
from typing import Any

from skillbench import files
from skillbench.commands import single, terminal
from skillbench.errors import InputError, SkillBenchError, whole_number
from skillbench.report.tables import show_number
from skillbench.tasks import TASKS


def sweep_command(arguments: Namespace) -> None:
    from skillbench.runs import RUNS
    from skillbench.sweeps import plan
    from skillbench.sweeps.sweep import sweep

    if not (arguments.file or (arguments.agents and arguments.tasks)):
        raise InputError("give a TOML file, or both --agents and --tasks")
    options = {name: getattr(arguments, name) for name in ("agents", "tasks", "seeds", "steps", "quick")}
    options |= {"set": dict(arguments.set), "env": single.env_options(arguments)}
    workers = whole_number("--workers", arguments.workers, 1, 4096)
    threads = arguments.threads if arguments.threads is None else whole_number("--threads", arguments.threads, 1, 4096)
    planned = plan.plan(plan.grids(arguments.file, {name: value for name, value in options.items() if value}))
    root = arguments.out or RUNS / (arguments.file.stem if arguments.file else "sweep")
    tally: collections.Counter[str] = collections.Counter()
    failures = []

    def tell(run: plan.Run, outcome: Any, skipped: bool) -> None:
        if isinstance(outcome, str):
            state, detail = "failed", outcome
            failures.append(f"{run.folder}: {outcome}")
        else:
            state, (name, value) = "skipped" if skipped else "done", next(iter(outcome.scores.items()))
            detail = f"{name} {show_number(value)}"
        tally[state] += 1
        terminal.say(f"[{tally.total()}/{len(planned)}] {run.folder} {state}: {detail}")

    sweep(planned, root, workers, threads, arguments.scheduler, tell)
    terminal.say(f"{root}: {tally['done']} done, {tally['skipped']} skipped, {tally['failed']} failed.", *failures)
    if failures:
        raise SkillBenchError(f"{terminal.counted(len(failures), 'run')} failed; the same command tries those again")


def compare_command(arguments: Namespace) -> None:
    from skillbench.comparison import groups, summary

    found, remarks = groups.read_groups(arguments.sources)
    listed, families = summary.by_task(found, arguments.score), summary.scaled(found, arguments.score)
    listed += [family for family in families if family.name not in TASKS]
    for table in (table for one in listed for table in one.tables()):
        terminal.say(f"{table.title}. {table.caption}")
        terminal.table(table.header, ([cell.text for cell in row] for row in table.rows))
        print()
    terminal.say(*remarks)

    from skillbench.comparison.export import PAGE_FILE, export

    folder = arguments.out or files.free(Path("runs", "comparisons", "comparison"))
    export(folder, found, listed, families, remarks)
    terminal.say(f"Figures: {folder / PAGE_FILE}. CSV, LaTeX and PDF files are beside it.")
