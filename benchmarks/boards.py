"""Times `verify` and `leaderboard` on many copies of an entry: `python benchmarks/boards.py ENTRY COUNT...`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import header, row, timed

if __name__ == "__main__":
    entry = Path(sys.argv[1])
    results = len(list(entry.rglob("result.json")))
    header("Entries", "Results", "`verify`, s", "Peak MB", "`leaderboard`, s", "Peak MB")
    for count in map(int, sys.argv[2:]):
        with tempfile.TemporaryDirectory() as boards:
            original = shutil.copytree(entry, Path(boards, "original"), ignore=shutil.ignore_patterns("entry.toml"))
            for number in range(count):
                copy = shutil.copytree(original, Path(boards, "entries", f"entry-{number}"), copy_function=os.link)
                (copy / "entry.toml").write_text(f'name = "Entry {number}"\nauthors = ["A. Person"]\n')
            times = [timed("-m", "skillbench", command, boards) for command in ("verify", "leaderboard")]
        row(count, count * results, *(cell for seconds, memory in times for cell in (f"{seconds:.1f}", memory)))
