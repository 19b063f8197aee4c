"""Times the command line, as a user starts it: `python benchmarks/commands.py`."""

from pathlib import Path

from timing import header, row, timed

ENTRIES = Path(__file__).parent.parent.absolute() / "leaderboards" / "entries"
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
    for line in LINES:
        seconds, memory = timed("-m", "skillbench", *(word.replace("ENTRIES", str(ENTRIES)) for word in line.split()))
        row(f"`skillbench {line}`", f"{seconds:.2f}", memory)
