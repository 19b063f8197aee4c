"""The few-shot adaptation protocol (SCOPA paper, appendix C.2.1). No weights change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skillbench.evaluation.episodes import Episodes, Progress, Trial
from skillbench.metrics.statistics import standard_error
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


def measure(policy: PolicyLike, trial: Trial, grid: np.ndarray) -> dict[str, Any]:
    """For each level, the best skill of `grid` and the one that was best at the neutral level, on fresh episodes."""
    task: Any = trial.task
    levels = task.levels
    if task.keyword in trial.env_options:
        levels = [trial.env_options[task.keyword]]
    elif trial.quick:
        levels = sorted({levels[0], task.neutral, levels[len(levels) // 2], levels[-1]})

    _at(trial, levels[0]).simulation(1)  # a level out of range is refused before any work
    searched = dict.fromkeys([task.neutral, *levels])
    searches = {
        level: outcomes(policy, grid, _at(trial, level, trial.part(index, len(searched))), SEARCH)
        for index, level in enumerate(searched)
    }
    chosen, kept = (
        grid[[searches[level].score.argmax() for level in levels]],
        grid[searches[task.neutral].score.argmax()],
    )
    measurements = afresh(policy, trial, levels, chosen, kept, QUICK_FRESH_EPISODES if trial.quick else FRESH_EPISODES)
    measurements["diverged"] += [searches[level].diverged.sum() for level in levels]
    return measurements


def afresh(
    policy: PolicyLike, trial: Trial, levels: Sequence[float], chosen: np.ndarray, kept: np.ndarray, repeats: int
) -> dict[str, Any]:
    """Each level's `chosen` skill and the `kept` one, on the same starts, so that a difference is the skills' doing."""
    rows, diverged = [], []
    for level, skill in zip(levels, chosen, strict=True):
        distinct = [skill] if np.array_equal(skill, kept) else [skill, kept]
        fresh = [outcomes(policy, np.tile(one, (repeats, 1)), _at(trial, level), FRESH) for one in distinct]
        rows.append([fresh[0].score, fresh[-1].score, fresh[0].length / trial.task.episode_steps])
        diverged.append(sum(run.diverged.sum() for run in fresh))
    by_episode: dict[str, Any] = dict(
        zip(("chosen_score", "kept_score", "survival"), np.array(rows).swapaxes(0, 1), strict=True)
    )
    # Levels share their starts, so it is whole columns of episodes that are independent.
    columns = [score({name: x[:, episode] for name, x in by_episode.items()}) for episode in range(repeats)]
    measurements: dict[str, Any] = {"levels": levels, "chosen_skill": chosen} | {
        name: x.mean(axis=1) for name, x in by_episode.items()
    }
    measurements |= {"diverged": diverged, "kept_skill": kept}
    errors = {name: standard_error(np.array([column[name] for column in columns])) for name in columns[0]}
    return {name: np.round(value, 6) for name, value in measurements.items()} | {"errors": errors}


def _at(trial: Trial, level: float, progress: Progress | None = None) -> Trial:
    task: Any = trial.task
    return replace(trial, env_options={**trial.env_options, task.keyword: level}, progress=progress)


def score(measurements: Mapping[str, Any]) -> dict[str, float]:
    chosen, kept, survival = (float(np.mean(measurements[name])) for name in ("chosen_score", "kept_score", "survival"))
    return {"adaptation": chosen, "kept_skill": kept, "gain": chosen - kept, "survival": survival}
