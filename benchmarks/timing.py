"""What the benchmarks share: Markdown rows, and the time and memory of a process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any


def row(*cells: Any) -> None:
    print("|", " | ".join(f"{cell:,.0f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def timed(*arguments: object) -> tuple[float, float]:
    """The seconds and peak MB of Python with these arguments, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, **quiet)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise SystemExit(f"{arguments} failed")
        return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def print_tables(*sections: Callable[[], None]) -> None:
    """Those that the command line names, or all."""
    by_name = {section.__name__: section for section in sections}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
