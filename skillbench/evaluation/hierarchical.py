"""The hierarchical adaptation protocol (SCOPA paper, appendix C.2.2): SAC learns to choose a frozen policy's skills."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skillbench import hierarchy
from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.evaluation.few_shot import FRESH, SEARCH, outcomes
from skillbench.metrics.statistics import standard_error
from skillbench.policy import PolicyLike

VERSION = 2
EPISODES = 20
QUICK_EPISODES = 4
_SOURCES = {
    "adaptation": "controller_return",
    "passed": "controller_passed",
    "fixed_skill": "fixed_return",
    "fixed_skill_passed": "fixed_passed",
}
"""The measurement that each score is the mean of."""


def measure(policy: PolicyLike, trial: Trial, grid: np.ndarray) -> dict[str, Any]:
    """Fresh episodes of the learned controller, and of the best single skill of `grid` from the same starts."""
    from skillbench.envs.perturbations import Wall
    from skillbench.evaluation.controller import train_controller  # the one protocol that needs torch

    controller = train_controller(policy, replace(trial, progress=trial.part(0, 1.2)))
    search = outcomes(policy, grid, replace(trial, progress=trial.part(5, 6)), SEARCH)
    fixed = grid[search.score.argmax()]

    options = {"policy": policy, "task": trial.task, "hold": hierarchy.HOLD, "options": trial.env_options}
    steps = hierarchy.decisions(trial.task)
    task = replace(trial.task, simulation=hierarchy.SIMULATION, options=options, episode_steps=steps)
    skills = np.tile(fixed, (QUICK_EPISODES if trial.quick else EPISODES, 1))
    measurements, diverged = {"fixed_skill": fixed}, search.diverged.sum()
    for name, chooser in (("controller", controller), ("fixed", lambda observation, skill: skill)):
        episodes = Episodes(chooser, skills, Trial(task, trial.seed, threads=trial.threads), FRESH)
        returns, paths = np.zeros(len(skills)), np.zeros((len(skills), steps + 1, 2))
        for states in episodes:
            returns[states.episode] += states.reward
            paths[states.episode, states.step.max(initial=0) :] = states.position[:, None]  # a fallen robot stays put
        passed = paths[..., 0].max(axis=1) > Wall.far
        measurements |= {
            f"{name}_return": returns,
            f"{name}_passed": passed.astype(int),
            f"{name}_paths": paths.round(2),
        }
        diverged += episodes.diverged.sum()
    errors = {name: standard_error(measurements[source]) for name, source in _SOURCES.items()}
    rounded = {name: value.round(6) for name, value in measurements.items()}
    return rounded | {"diverged": np.array(diverged), "errors": errors}


def score(measurements: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(np.mean(measurements[source])) for name, source in _SOURCES.items()}
