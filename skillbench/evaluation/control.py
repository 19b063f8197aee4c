"""The skill-control protocol (SCOPA paper, section 5.3)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.policy import PolicyLike
from skillbench.tasks import ControlTask

VERSION = 1
EPISODES = 10
QUICK_EPISODES = 2
WINDOW = 100
SUSTAINED_SHARE = 0.9
MASTERY_THRESHOLDS = (0.2, 0.4, 0.6, 0.8, 1.0)
"""Shares of d_eval."""
_RESAMPLES = 100


def measure(policy: PolicyLike, trial: Trial) -> dict[str, Any]:
    """For each skill of the grid, means over its episodes."""
    task: Any = trial.task
    grid = task.skills.grid(trial.quick)
    repeats = QUICK_EPISODES if trial.quick else EPISODES
    skills = grid.repeat(repeats, axis=0)
    episodes = Episodes(policy, skills, trial)

    windows = -(-task.episode_steps // WINDOW)
    sums = np.zeros((len(skills), windows, task.skills.size))
    first, returns, lengths = np.zeros(skills.shape), np.zeros(len(skills)), np.zeros(len(skills))
    for states in episodes:
        if not states.step.any():
            first[states.episode] = states.features
            continue
        sums[states.episode, (states.step - 1) // WINDOW] += states.features
        returns[states.episode] += states.reward
        lengths[states.episode] = states.step

    # An episode that diverged at once is judged by its start.
    sums[lengths == 0, 0] = first[lengths == 0]
    counted = np.maximum(lengths, 1)
    observed = sums.sum(axis=1) / counted[:, None]
    in_window = np.clip(counted[:, None] - WINDOW * np.arange(windows), 0, WINDOW)
    # Each window's distance counts by its steps, since a fall cuts the last one short.
    window_distance = np.linalg.norm(sums - in_window[..., None] * skills[:, None], axis=2).sum(axis=1) / counted
    by_episode = {
        "observed": observed,
        "distance": np.linalg.norm(observed - skills, axis=1),
        "window_distance": window_distance,
        "return": returns,
        "length": lengths,
    }
    by_skill = {name: x.reshape(len(grid), repeats, *x.shape[1:]) for name, x in by_episode.items()}
    means = {name: x.mean(axis=1).round(6) for name, x in by_skill.items()}
    diverged = episodes.diverged.reshape(-1, repeats).sum(axis=1)
    return {"skills": grid.round(6), **means, "diverged": diverged, "errors": _errors(by_skill, task)}


def _errors(by_skill: Mapping[str, np.ndarray], task: ControlTask) -> dict[str, float]:
    """Each score's standard error, from resampling the episodes of each skill."""
    skills, repeats = by_skill["length"].shape
    rng, rows, scores = np.random.default_rng(0), np.arange(skills)[:, None], []
    for _ in range(_RESAMPLES):
        drawn = rng.integers(repeats, size=(skills, repeats))
        scores.append(score({name: x[rows, drawn].mean(axis=1) for name, x in by_skill.items()}, task))
    return {name: float(np.std([one[name] for one in scores])) for name in scores[0]}


def score(measurements: Mapping[str, Any], task: ControlTask) -> dict[str, float]:
    distance, returns, length = (np.asarray(measurements[name]) for name in ("distance", "return", "length"))
    executed = distance < task.d_eval
    within = distance < task.d_eval * np.array(MASTERY_THRESHOLDS)[:, None]
    scores = {
        "mastery": within * np.maximum(returns + task.step_bonus * length, 0),
        "performance": np.where(executed, returns, 0),
        "distance": distance,
        "survival": length / task.episode_steps,
        "coverage": executed,
        "sustained_coverage": executed & (length >= SUSTAINED_SHARE * task.episode_steps),
        "window_distance": measurements["window_distance"],
    }
    return {name: float(np.mean(values)) for name, values in scores.items()}
