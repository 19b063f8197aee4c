"""`reruns/<entry>.json`: a maintainer's record that an entry was rerun. It holds for that very content alone."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from skillbench import files, typed
from skillbench.errors import InputError
from skillbench.leaderboard import entry
from skillbench.leaderboard.checks import Entry
from skillbench.results import parse_json

ENTRIES, RERUNS = "entries", "reruns"
_MAX_BYTES = 1 << 20


class Rerun(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sha256: str
    """Of the run's files and the entry's code."""
    seed: int


class Mark(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sha256: str | None = None
    """Of the whole entry, once every run has passed."""
    runs: dict[str, Rerun] = {}


def board_folder(folder: Path) -> Path | None:
    """The leaderboards that the entry at `folder` is filed in."""
    parent = folder.absolute().resolve().parent
    return parent.parent if parent.name == ENTRIES else None


def run_hash(found: Entry, run: str) -> str:
    return entry.combined(found.digests, f"{run}/", f"{entry.CODE_FOLDER}/")


def read(found: Entry) -> Mark:
    path = _path(found)
    if path is None or not path.exists():
        return Mark()
    try:
        return Mark.model_validate(parse_json(typed.read_text(path, _MAX_BYTES), str(path)))
    except ValidationError as error:
        raise InputError(f"{path} is no record of a rerun: {typed.faults(error)[0]}") from None


def passed(found: Entry) -> dict[str, Rerun]:
    """The reruns on record whose files have not changed since."""
    return {run: rerun for run, rerun in read(found).runs.items() if rerun.sha256 == run_hash(found, run)}


def is_rerun(found: Entry) -> bool:
    return read(found).sha256 == found.sha256


def write(found: Entry, runs: dict[str, Rerun]) -> None:
    """Nothing, for an entry that is filed in no leaderboards."""
    if (path := _path(found)) is None:
        return
    mark = Mark(sha256=found.sha256 if runs.keys() >= found.results.keys() else None, runs=dict(sorted(runs.items())))
    if runs:
        path.parent.mkdir(exist_ok=True)
        files.write(path, json.dumps(mark.model_dump(), indent=2) + "\n")
    else:
        path.unlink(missing_ok=True)


def _path(found: Entry) -> Path | None:
    boards = board_folder(found.folder)
    return boards and boards / RERUNS / f"{found.name}.json"
