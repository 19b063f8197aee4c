"""A maintainer's rerun of a whole entry, and the record of it."""

import contextlib
import secrets
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from skillbench import sources, storage, typed
from skillbench.errors import SkillBenchError
from skillbench.evaluation.episodes import Trial
from skillbench.leaderboard import marks, rerun
from skillbench.leaderboard.checks import Entry
from skillbench.leaderboard.entry import CODE_FOLDER
from skillbench.progress import progress
from skillbench.tasks import TASKS


def rerun_entry(found: Entry, named_code: Collection[str], only_new: bool, threads: int | None) -> list[str]:
    """The problems of an entry that passed its other checks. Each run's outcome is recorded as soon as it is known.

    `named_code` is the `module` or `module:attribute` names that the user allows to run.
    """
    on_record = marks.passed(found)
    due = {run: result for run, result in found.results.items() if not (only_new and run in on_record)}
    code = {result.agent for result in due.values() if result.policy_sha256 is None}
    unnamed = sorted(name for name in code if not {name, name.partition(":")[0]} & {*named_code})
    if unnamed:
        modules = " ".join(f"--code {module}" for module in sorted({name.partition(":")[0] for name in unnamed}))
        return [f"rerunning it would run its own code, {', '.join(unnamed)}. Read that, and then add {modules}"]

    problems = []
    with progress(f"Rerunning {found.name}") as show, _importing(found) if code else contextlib.nullcontext():
        whole = Trial(TASKS["TreeMaze"], threads=threads, progress=show)
        for index, (run, result) in enumerate(due.items()):
            seed = secrets.randbelow(typed.MAX_SEED)
            trial = replace(whole, task=TASKS[result.task], seed=seed, progress=whole.part(index, len(due)))
            try:
                policy: Any = storage.load(found.folder / run) if result.policy_sha256 else None
                faults = list(rerun.problems(result, policy or sources.import_named(result.agent), trial))
            except SkillBenchError as error:
                faults = [f"it cannot be rerun: {error}"]
            except Exception as error:
                if result.policy_sha256:
                    raise
                faults = [f"its code failed: {type(error).__name__}: {error}"]
            problems += [f"{run}: {fault}" for fault in faults]
            if faults:
                on_record.pop(run, None)
            else:
                on_record.setdefault(run, marks.Rerun(sha256=marks.run_hash(found, run), seed=seed))
            marks.write(found, on_record)
    marks.write(found, on_record)
    return problems


@contextlib.contextmanager
def _importing(found: Entry) -> Iterator[None]:
    """The entry's own modules come first, and leave no compiled files in it."""
    before = sys.path[:], sys.dont_write_bytecode
    sys.path[:0], sys.dont_write_bytecode = [str((found.folder / CODE_FOLDER).absolute()), ""], True
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = before
