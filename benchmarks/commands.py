"""Times the command line, as a user starts it: `python benchmarks/commands.py`."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import header, row, timed

BOARDS = Path(__file__).parent.parent / "leaderboards"
LINES = (
    "--help",
    "list",
    "run pwsep PolytopeRandom",
    "run random TreeMaze",
    "run metra TreeMaze",
    "run servo WalkerFeetContact --quick",
    "evaluate HumanoidJump HumanoidJump",
    "evaluate AntXY AntXY",
    "evaluate WalkerFeetContact WalkerFriction --quick",
    "play AntVelocity",
    "play TreeMaze",
    "sweep --agents misl wsep --tasks PolytopeRandom --seeds 0-2",
    "compare ENTRIES/metra ENTRIES/dads ENTRIES/diayn",
    "submit ENTRIES/metra/TreeMaze --name mine --authors me",
    "verify ENTRIES/metra --rerun",
    "leaderboard ENTRIES/.. --check",
)

if __name__ == "__main__":
    header("Command", "Seconds", "Peak MB")
    for module in ("gymnasium", "skillbench"):
        seconds, memory = min(timed("-c", f"import {module}") for _ in range(7))
        row(f"`import {module}`", f"{seconds:.3f}", memory)
    with TemporaryDirectory() as copy:  # a rerun that fails edits its record
        entries = str(shutil.copytree(BOARDS, Path(copy, "leaderboards")) / "entries")
        for line in LINES:
            seconds, memory = timed("-m", "skillbench", *(word.replace("ENTRIES", entries) for word in line.split()))
            row(f"`skillbench {line}`", f"{seconds:.2f}", memory)
