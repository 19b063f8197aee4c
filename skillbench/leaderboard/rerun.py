"""Simulating an entry's policies again on a new seed, which catches measurements that were edited.

Two honest evaluations differ by chance, so a score may be `DEVIATIONS` standard errors of that difference better than
the rerun's, plus a slack. The errors are the rerun's own: nothing that the entry says can widen them.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from skillbench import evaluation
from skillbench.evaluation import few_shot
from skillbench.evaluation.episodes import Trial
from skillbench.leaderboard import rules
from skillbench.policy import reads_features
from skillbench.results import Result

DEVIATIONS = 5.0
FEW_SHOT_EPISODES = 40
WORSE_SHARE = 0.25
"""A stored score may be worse by this much more, since rare falls that the rerun missed are not in its errors."""

_SLACK: dict[str, dict[str, tuple[float, float]]] = {
    # For each protocol and ending of a score's name: a share of the score, and an amount. "" is every other score.
    "control": {"coverage": (0, 0.02), "": (0.005, 1e-4)},
    "few-shot": {"gain": (0.05, 0.01), "": (0.02, 0.01)},
    # The controller is trained again and the fixed skill is chosen again, and both vary more than their episodes do.
    "hierarchical": {"passed": (0, 0.5), "": (0.25, 100)},
    # Only the goal returns are means, with a standard error.
    "discovery": {
        "goal_return": (0, 0.002),
        "coverage": (0.25, 6),
        "leaves": (0, 1),
        "wsep": (0.05, 1.5),
        "particle_mutual_information": (0.1, 100),
        "particle_lsepin": (0.25, 50),
        "particle_msepin": (0.25, 50),
        "": (0, 0.08),
    },
    "exact": {"": (1e-6, 1e-6)},
}


def problems(result: Result, policy: Any, trial: Trial) -> Iterator[str]:
    """For a result that passed the other checks."""
    if reads_features(policy) != result.reads_features:
        yield f"reads_features is {result.reads_features}, and its policy says otherwise"
    scores, errors = _simulate(result, policy, trial)
    for name, stored in result.scores.items():
        fresh = scores.get(name, math.nan)
        share, amount = next(slack for ending, slack in _SLACK[result.protocol].items() if name.endswith(ending))
        allowed = DEVIATIONS * errors.get(name, 0) + share * abs(fresh) + amount
        better = (stored < fresh) == (name in rules.LOWER_IS_BETTER)
        allowed += 0 if better or result.protocol == "exact" else WORSE_SHARE * abs(fresh)
        if not (stored == fresh or abs(stored - fresh) <= allowed < math.inf):
            yield f"{name} is {stored:.5g}, but {fresh:.5g} when rerun on seed {trial.seed}; {allowed:.2g} is allowed"


def _simulate(result: Result, policy: Any, trial: Trial) -> tuple[dict[str, float], dict[str, float]]:
    """The scores on the new seed, and the standard error of each one's difference from a stored score."""
    if result.protocol == "few-shot":
        # The stored skills, since a new search would pick others, and that luck is in no standard error.
        levels, chosen, kept = (
            np.array(result.measurements[name]) for name in ("levels", "chosen_skill", "kept_skill")
        )
        measured = few_shot.afresh(policy, trial, levels.tolist(), chosen, kept, FEW_SHOT_EPISODES)
        scores, errors, ratio = (
            few_shot.score(measured),
            measured["errors"],
            FEW_SHOT_EPISODES / few_shot.FRESH_EPISODES,
        )
    else:
        fresh = evaluation.evaluate(policy, trial.task, trial.seed, threads=trial.threads, progress=trial.progress)
        scores, errors, ratio = fresh.scores if fresh.rankable else {}, fresh.errors, 1
    return scores, {name: error * math.sqrt(1 + ratio) for name, error in errors.items()}
