"""Making an entry from run and evaluation folders. It is checked aside first, so a refusal changes nothing."""

import re
import shutil
import tempfile
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from skillbench import files
from skillbench.errors import InputError
from skillbench.leaderboard import checks, entry
from skillbench.leaderboard.entry import CODE_FOLDER, ENTRY_FILE, Metadata
from skillbench.results import RESULT_FILE, Result
from skillbench.storage import POLICY_FILE
from skillbench.tasks import AdaptationTask, ExactTask, get_task


class Declared(NamedTuple):
    """What only its author knows of an agent that was trained outside SkillBench. Both are for each run."""

    steps: int | None = None
    core_minutes: float | None = None


def folder_name(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    slug = re.sub(r"[^a-z0-9._]+", "-", plain).strip("-._")[:64].rstrip("-._")
    if not slug:
        raise InputError(f"{name!r} gives no name for the entry's folder; choose one with --entry")
    return slug


def submit(
    results: Sequence[Path], target: Path, fields: dict[str, Any], declared: Declared, code: Sequence[Path], force: bool
) -> checks.Entry:
    """Add the result files to the entry at `target`, unless the outcome has problems. Only `force` overwrites."""
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, target.name)
        staged.mkdir()
        _stage_metadata(staged, target, fields, force)
        for path in results:
            _stage_run(staged, path, declared)
        for path in code:
            _stage_code(staged / CODE_FOLDER / path.absolute().resolve().name, path)
        new = [path.relative_to(staged) for path in sorted(staged.rglob("*")) if path.is_file()]
        new = [name for name in new if not ((target / name).is_file() and _same(staged / name, target / name))]
        taken = [name for name in new if (target / name).exists() and name != Path(ENTRY_FILE)]
        if taken and not force:
            raise InputError(f"{target} already has another {taken[0]}; --replace overwrites it")

        # A run that is replaced loses its old policy too, even if the new one has none.
        runs = {name.parent for name in new if name.name == RESULT_FILE}
        dropped = [run / POLICY_FILE for run in runs if not (staged / run / POLICY_FILE).exists()]
        if target.exists():
            held = entry.contents(target)
            if held.refused or target.is_symlink():
                return checks.inspect(target)
            for name in {*map(Path, held.files)} - {*new, *dropped}:
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(target / name, staged / name)
        found = checks.inspect(staged)
        if not found.problems:
            for name in new:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                files.write(target / name, (staged / name).read_bytes())
            for name in dropped:
                (target / name).unlink(missing_ok=True)
    found.folder = target
    return found


def _stage_metadata(staged: Path, target: Path, fields: dict[str, Any], force: bool) -> None:
    """An unchanged file is left as its authors wrote it."""
    before = Metadata.read(target).model_dump() if (target / ENTRY_FILE).is_file() else {}
    if "authors" not in before | fields:
        raise InputError("a new entry needs --authors")
    after = Metadata.checked({"name": target.name} | before | fields, "the entry").model_dump()
    for key, value in before.items():
        if value and value != after[key] and not force:
            raise InputError(f"{target} has the {key} {value!r:.80}; choose another --name, or add --replace")
    for other in target.parent.glob(f"*/{ENTRY_FILE}"):
        if other.parent != target and Metadata.read(other.parent).name.casefold() == after["name"].casefold():
            raise InputError(f"its name is that of the entry {other.parent.name}; choose another --name")
    if after != before:
        files.write(staged / ENTRY_FILE, tomli_w.dumps(after))


def _stage_run(staged: Path, path: Path, declared: Declared) -> None:
    result, policy = Result.read(path), path.with_name(POLICY_FILE)
    task = get_task(result.task)
    if result.steps is None:
        steps = 0 if isinstance(task, ExactTask) else declared.steps
        if steps is None:
            raise InputError(f"{result.agent} was trained outside SkillBench: declare each run's steps with --steps")
        training = {
            "trained_on": task.base if isinstance(task, AdaptationTask) else task.name,
            "seed": result.evaluation_seed,
            "steps": steps,
            "configuration": {"budget": steps},
        }
        if declared.core_minutes is not None:
            training |= {"seconds": 60.0 * declared.core_minutes, "threads": 1}
        result = result.model_copy(update=training)
    folder = staged / task.name / f"seed-{result.seed}"
    if folder.exists():
        if Result.read(folder / RESULT_FILE) == result:
            return
        raise InputError(
            f"{path.parent} is a second result of {task.name} with seed {result.seed}. Submit one agent at a time, "
            "and evaluate each of its policies with a --seed of its own"
        )
    folder.mkdir(parents=True)
    result.write(folder / RESULT_FILE)
    if result.policy_sha256 and policy.exists():
        shutil.copyfile(policy, folder / POLICY_FILE)


def _stage_code(destination: Path, source: Path) -> None:
    """Hidden files stay behind, since they hold histories and keys. A link is copied as one, and then refused."""
    destination.parent.mkdir(exist_ok=True)
    if not source.is_dir():
        shutil.copyfile(source, destination)
        return
    hidden = shutil.ignore_patterns(".*", "__pycache__", "*.pyc")
    paths = (path for path in source.rglob("*") if not hidden("", list(path.relative_to(source).parts)))
    size = 0
    for count, path in enumerate(paths):
        size += path.lstat().st_size
        if count > entry.MAX_PATHS or size > entry.MAX_ENTRY_BYTES:
            raise InputError(
                f"{source} is past the limit of {entry.MAX_PATHS:,} files or {entry.MAX_ENTRY_BYTES >> 20} MB"
            )
    shutil.copytree(source, destination, symlinks=True, ignore=hidden, dirs_exist_ok=True)


def _same(first: Path, second: Path) -> bool:
    return entry.digests(first.parent, [first.name]) == entry.digests(second.parent, [second.name])
