"""Carrying out a sweep: skip what is finished, start the rest, and go on past a failure."""

import collections
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from pathlib import Path

from skillbench import files, runs
from skillbench.errors import InputError
from skillbench.progress import progress
from skillbench.results import RESULT_FILE, Result
from skillbench.sweeps.places import ThisMachine, place
from skillbench.sweeps.plan import Run
from skillbench.sweeps.worker import LOG_FILE

Outcome = Result | str
"""A run's result, or why it has none."""


def sweep(
    planned: list[Run], root: Path, workers: int, threads: int | None, scheduler: str | None, tell: Callable[..., None]
) -> None:
    """Calls `tell(run, outcome, skipped)` once for each run. With no `threads`, runs share out the idle workers."""
    done: dict[str, Result | None] = {}

    def settle(run: Run, outcome: Outcome, skipped: bool = False) -> None:
        done[run.folder] = None if isinstance(outcome, str) else outcome.model_copy(update={"measurements": {}})
        tell(run, outcome, skipped)

    due = []
    for run in planned:
        if (root / run.folder / RESULT_FILE).exists() and (run.base is None or run.base in done):
            settle(run, _finished(run, root, done), True)
        else:
            due.append(run)
    if due:
        threads = threads or (1 if scheduler else max(workers // len(due), 1))
        with place(root, scheduler, workers, threads) as where:
            _carry_out(due, root, where, done, settle)


def _carry_out(due: list[Run], root: Path, where: ThisMachine, done: dict, settle: Callable[..., None]) -> None:
    running: dict[Future, Run] = {}
    waiting: dict[str | None, list[Run]] = collections.defaultdict(list)

    def start(run: Run) -> None:
        if run.base and run.base not in done:
            waiting[run.base].append(run)
        elif run.base and done[run.base] is None:
            settle(run, f"it needs the policy of {run.base}, which failed")
        elif (root / run.folder / RESULT_FILE).exists():
            settle(run, _finished(run, root, done), True)
        else:
            running[where.start(run)] = run

    for run in due:
        start(run)
    settled_before = len(done)
    total = len(running) + sum(map(len, waiting.values()))
    with progress("Sweeping") as show:
        while running:
            for future in wait(running, 1, FIRST_COMPLETED).done:
                run = running.pop(future)
                settle(run, _collect(run, root, where, future) or _finished(run, root, done))
                where.shares.pop(run.folder, None)
                for scoring in waiting.pop(run.folder, ()):
                    start(scoring)
            finished = len(done) - settled_before
            show((finished + sum(list(where.shares.values()))) / total, f"{finished} of {total} runs")


def _collect(run: Run, root: Path, where: ThisMachine, future: Future) -> str | None:
    """Why the run failed, if it did. All that it said goes in its folder."""
    log = root / run.folder / LOG_FILE
    try:
        said = where.collect(run, future.result())
    except (Exception, CancelledError) as error:  # a cluster has many ways to lose a run, and none ends the sweep
        said = f"{type(error).__name__}: {error}"
    if said is None:
        log.unlink(missing_ok=True)
        return None
    *earlier, last = said.strip().splitlines()
    if not earlier:
        return last
    log.parent.mkdir(parents=True, exist_ok=True)
    files.write(log, said)
    return f"{last} (see {log})"


def _finished(run: Run, root: Path, done: dict[str, Result | None]) -> Outcome:
    """The result in the run's folder, provided that it is this run's."""
    folder = root / run.folder
    try:
        if run.base is None:
            return runs.finished(*run.resolve(), run.settings, run.quick, folder)
        result, base = runs.current(Result.read(folder / RESULT_FILE), folder), done[run.base]
    except (InputError, OSError) as error:
        return str(error)
    if base is None:
        return f"it needs the policy of {run.base}, which failed"
    found = result.policy_sha256, result.task, result.quick, result.env_options
    if found != (base.policy_sha256, run.task, run.quick, run.env_options):
        return f"{folder} holds an evaluation of another policy or kind; choose another --out or delete it"
    return result
