"""Writing files so that a kill at any moment leaves either the old one or the new."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from skillbench.errors import InputError

_PARTIAL = ".skillbench-partial"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path to write to. It has the same suffix as `path`, and takes its place once the block succeeds."""
    partial = path.with_name(f".{path.stem}{_PARTIAL}{path.suffix}")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def free(path: Path, suffix: str = "") -> Path:
    """`path` with this suffix, numbered from 2 if that is taken."""
    names = (f"{path.name}{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))
    return next(candidate for candidate in map(path.with_name, names) if not candidate.exists())


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make `folder`, keep other SkillBench commands out of it, and clear away what a killed one was writing."""
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another skillbench command is working in {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        for partial in folder.glob(f".*{_PARTIAL}*"):
            partial.unlink()
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows refuses while it is held, and removes it on release
            Path(lock.lock_file).unlink()
        lock.release()
        with contextlib.suppress(OSError):  # so that a refused command leaves no empty folder
            folder.rmdir()
