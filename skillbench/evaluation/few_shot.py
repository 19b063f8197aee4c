"""The few-shot adaptation protocol (SCOPA paper, appendix C.2.1). No weights change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.policy import PolicyLike

VERSION = 1
FRESH_EPISODES = 10
QUICK_FRESH_EPISODES = 2
# Streams of starts. The episode that won would overrate its skill, so a skill is chosen on one and scored on another.
SEARCH, FRESH = 1, 2


class Outcomes(NamedTuple):
    """(episodes,) each."""

    score: np.ndarray
    length: np.ndarray
    diverged: np.ndarray


def outcomes(policy: PolicyLike, skills: np.ndarray, trial: Trial, stream: int) -> Outcomes:
    """One episode for each skill. Its score is its return, or the metres that it gained if the task says so."""
    task: Any = trial.task
    episodes = Episodes(policy, skills, trial, stream)
    returns, lengths, first, last = np.zeros((4, len(skills)))
    for states in episodes:
        returns[states.episode] += states.reward
        lengths[states.episode] = states.step
        if task.by_distance:
            last[states.episode] = states.position[:, 0]
            first[states.episode[states.step == 0]] = states.position[states.step == 0, 0]
    return Outcomes(last - first if task.by_distance else returns, lengths, episodes.diverged)


def measure(policy: PolicyLike, trial: Trial, grid: np.ndarray) -> dict[str, np.ndarray]:
    """For each level, the best skill of `grid` and the one that was best at the neutral level, on fresh episodes."""
    task: Any = trial.task
    levels = task.levels
    if task.keyword in trial.env_options:
        levels = [trial.env_options[task.keyword]]
    elif trial.quick:
        levels = sorted({levels[0], task.neutral, levels[len(levels) // 2], levels[-1]})

    def at(level: float) -> Trial:
        return replace(trial, env_options={**trial.env_options, task.keyword: level}, progress=None)

    at(levels[0]).simulation(1)  # a level out of range is refused before any work
    searched = dict.fromkeys([task.neutral, *levels])
    searches = {
        level: outcomes(policy, grid, replace(at(level), progress=trial.part(index, len(searched))), SEARCH)
        for index, level in enumerate(searched)
    }
    kept = searches[task.neutral].score.argmax()
    repeats = QUICK_FRESH_EPISODES if trial.quick else FRESH_EPISODES
    rows = []
    for level in levels:
        chosen = searches[level].score.argmax()
        # Both on the same starts, so that their difference is the skills' doing.
        fresh = {index: outcomes(policy, grid[[index] * repeats], at(level), FRESH) for index in {chosen, kept}}
        rows.append(
            {
                "levels": level,
                "chosen_skill": grid[chosen],
                "chosen_score": fresh[chosen].score.mean(),
                "kept_score": fresh[kept].score.mean(),
                "survival": fresh[chosen].length.mean() / task.episode_steps,
                "diverged": sum(run.diverged.sum() for run in (searches[level], *fresh.values())),
            }
        )
    return {name: np.round([row[name] for row in rows], 6) for name in rows[0]} | {"kept_skill": grid[kept].round(6)}


def score(measurements: Mapping[str, Any]) -> dict[str, float]:
    chosen, kept, survival = (float(np.mean(measurements[name])) for name in ("chosen_score", "kept_score", "survival"))
    return {"adaptation": chosen, "kept_skill": kept, "gain": chosen - kept, "survival": survival}
