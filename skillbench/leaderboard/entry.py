"""An entry's folder: its `entry.toml`, the files that it may hold, and its hash."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from skillbench import typed
from skillbench.errors import InputError
from skillbench.results import RESULT_FILE
from skillbench.storage import POLICY_FILE

FORMAT = 1
ENTRY_FILE = "entry.toml"
CODE_FOLDER = "code"
MAX_FILE_BYTES = 16 << 20
MAX_RESULT_BYTES = 2 << 20
MAX_ENTRY_BYTES = 256 << 20
MAX_PATHS = 5000
MAX_DEPTH = 8

_FOLDER_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_RUN_FILE = re.compile(rf"(\w+/seed-(?:0|[1-9]\d{{0,9}}))/({RESULT_FILE}|{POLICY_FILE})", re.ASCII)
_LEFT_BY_FILE_BROWSERS = (".DS_Store", "Thumbs.db", "desktop.ini")


def _line(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if typed.CONTROL_CHARACTER.search(text):
        raise ValueError("it holds a control character")
    return text


def _some(text: str) -> str:
    if not text:
        raise ValueError("it is empty")
    return text


def _address(text: str) -> str:
    if text and not re.fullmatch(r"(?i)https?://[^\s/]\S*", text):
        raise ValueError("it must be a web address that begins with https://")
    return text


_Name = Annotated[str, Field(max_length=100), AfterValidator(_line), AfterValidator(_some)]


class Metadata(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    format: int = FORMAT
    name: _Name
    authors: Annotated[
        list[_Name], BeforeValidator(lambda x: [x] if isinstance(x, str) else x), Field(min_length=1, max_length=100)
    ]
    link: Annotated[str, Field(max_length=500), AfterValidator(_line), AfterValidator(_address)] = ""
    command: Annotated[str, Field(max_length=2000), AfterValidator(lambda text: text.strip())] = ""

    @classmethod
    def checked(cls, fields: dict, source: object) -> Metadata:
        if isinstance(fields.get("format"), int) and fields["format"] != FORMAT:
            raise InputError(f"{source} is of format {fields['format']}, and this release reads {FORMAT}")
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(f"{source}: {'; '.join(typed.faults(error))}") from None

    @classmethod
    def read(cls, folder: Path) -> Metadata:
        return cls.checked(typed.read_toml(folder / ENTRY_FILE), folder / ENTRY_FILE)


class Contents(NamedTuple):
    files: list[str]
    """The paths within the entry that are safe to read, in order."""
    runs: list[str]
    """Each `<Task>/seed-<n>` that holds a file."""
    refused: dict[str, str]
    """Every other path, and why."""


def check_name(name: str) -> str:
    if not _FOLDER_NAME.fullmatch(name):
        raise InputError(f"an entry's folder is named in a-z, 0-9, '.', '_' and '-', at most 64, not {name!r:.80}")
    return name


def contents(folder: Path) -> Contents:
    """It follows no link, and opens no file."""
    found, runs, refused, pending = [], set(), {}, [""]
    paths = size = 0
    while pending:
        parent = pending.pop()
        with os.scandir(folder / parent) as children:
            for child in children:
                path, paths = parent + child.name, paths + 1
                if paths > MAX_PATHS or size > MAX_ENTRY_BYTES:
                    raise InputError(f"it is past the limit of {MAX_PATHS:,} files or {MAX_ENTRY_BYTES >> 20} MB")
                if reason := _refusal(child, path):
                    refused[path] = reason
                elif child.is_dir():
                    pending.append(f"{path}/")
                elif child.name not in _LEFT_BY_FILE_BROWSERS:
                    found.append(path)
                    size += child.stat().st_size
                if match := _RUN_FILE.fullmatch(path):
                    runs.add(match[1])
    return Contents(sorted(found), sorted(runs - {run for run in runs if run.startswith(f"{CODE_FOLDER}/")}), refused)


def _refusal(child: os.DirEntry, path: str) -> str | None:
    if child.is_symlink() or not (child.is_dir() or child.is_file()):
        return "it is a link or a device, and an entry holds only files of its own"
    if path.count("/") >= MAX_DEPTH:
        return f"it is past the limit of {MAX_DEPTH} folders deep"
    if child.is_dir() or child.name in _LEFT_BY_FILE_BROWSERS:
        return None
    if not (path == ENTRY_FILE or path.startswith(f"{CODE_FOLDER}/") or _RUN_FILE.fullmatch(path)):
        return f"an entry holds only {ENTRY_FILE}, {CODE_FOLDER}/, and <Task>/seed-<n>/ with a result and a policy"
    if path.endswith(".pyc"):
        return "compiled Python cannot be reviewed; delete it"
    limit = MAX_RESULT_BYTES if child.name == RESULT_FILE else MAX_FILE_BYTES
    return f"it is past the limit of {typed.show_bytes(limit)}" if child.stat().st_size > limit else None


def digests(folder: Path, files: list[str]) -> dict[str, str]:
    """Each file's hash. A byte-order mark or Windows line ends in a result or `entry.toml` do not change it."""
    found = {}
    for name in files:
        content = (folder / name).read_bytes()
        if not name.startswith(f"{CODE_FOLDER}/") and not name.endswith(POLICY_FILE):
            content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        found[name] = hashlib.sha256(content).hexdigest()
    return found


def combined(by_file: dict[str, str], *prefixes: str) -> str:
    """One hash for the files whose paths begin with any of `prefixes`, or for all."""
    chosen = [item for item in sorted(by_file.items()) if item[0].startswith(prefixes or "")]
    return hashlib.sha256("".join(f"{digest} {name}\0" for name, digest in chosen).encode(errors="replace")).hexdigest()
