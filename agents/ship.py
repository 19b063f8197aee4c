"""Copies each task's best reference policy into the package: `python agents/ship.py`, after the entries change."""

import shutil
from pathlib import Path

from skillbench import storage
from skillbench.agents import AGENTS
from skillbench.results import RESULT_FILE, Result

ENTRIES = Path(__file__).parent.parent / "leaderboards" / "entries"


def best_policies() -> dict[str, Path]:
    """By the score that ranks, among all seeds of the control and discovery tasks."""
    runs = []
    for path in sorted(
        path for name in AGENTS.keys() - {"random"} for path in ENTRIES.glob(f"{name}/*/*/{RESULT_FILE}")
    ):
        if (result := Result.read(path)).protocol in ("control", "discovery"):
            runs.append((next(iter(result.scores.values())), result.task, path.with_name(storage.POLICY_FILE)))
    return {task: path for _, task, path in sorted(runs)}


if __name__ == "__main__":
    storage.SHIPPED.mkdir(exist_ok=True)
    for task, path in best_policies().items():
        print(task, path.parent.relative_to(ENTRIES))
        shutil.copyfile(path, storage.SHIPPED / f"{task}.safetensors")
