"""Prints how each diversity metric correlates with `goal_return` over the entries: `python agents/correlations.py`."""

from pathlib import Path

import numpy as np
from scipy import stats

from skillbench.results import Result, result_files

ENTRIES = Path(__file__).parent.parent / "leaderboards" / "entries"
METRICS = [f"{kind}{name}" for kind in ("", "particle_") for name in ("mutual_information", "lsepin", "msepin")]
METRICS += ["wsep", "coverage"]


def correlation(runs: list[Result], metric: str) -> str:
    """Pearson's r, and its 95% interval from a seeded bootstrap over the runs."""
    found = stats.pearsonr(*([run.scores[name] for run in runs] for name in (metric, "goal_return")))
    method = stats.BootstrapMethod(2000, method="percentile", rng=np.random.default_rng(0))
    low, high = found.confidence_interval(method=method)
    return f"{found.statistic:.2f} [{low:.2f}, {high:.2f}]"


def table(task: str) -> str:
    runs = [Result.read(path) for path in result_files(sorted(ENTRIES.glob(f"*/{task}")))]
    learned = [run for run in runs if run.agent != "random"]
    lines = [f"| On `{task}` | All {len(runs)} runs | The {len(learned)} without `random` |", "|---|---|---|"]
    lines += [f"| `{name}` | {correlation(runs, name)} | {correlation(learned, name)} |" for name in METRICS]
    return "\n".join(lines)


if __name__ == "__main__":
    print(table("TreeMaze"), table("AntXY"), sep="\n\n")
