"""Whether stored measurements are those of a whole, standard evaluation, and give the stored scores."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skillbench import evaluation, hierarchy
from skillbench.errors import SkillBenchError
from skillbench.evaluation import discovery, hierarchical
from skillbench.evaluation.episodes import Trial
from skillbench.results import Result
from skillbench.tasks import TASKS

_ROUNDING = 1e-5
_HUGE = 1e9


class Expected(NamedTuple):
    shape: tuple[int, ...]
    low: float = -_HUGE
    high: float = _HUGE
    equal_to: Any = None


def problems(result: Result) -> Iterator[str]:
    """For a result of a ranked task, by that task's own protocol."""
    task: Any = TASKS[result.task]
    stored = {name: value for name, value in result.measurements.items() if name != "exhaustive"}
    expected = _exact(task, stored) if result.protocol == "exact" else _expected(task.name, result.protocol)
    found = [f"the measurement {name!r:.60} is none of this protocol's" for name in sorted(stored.keys() - expected)]
    arrays = {}
    for name, wanted in expected.items():
        try:
            arrays[name] = _array(stored, name, wanted)
        except ValueError as error:
            found.append(f"the measurement {name} {error}")
    if found:
        yield from found
        return

    if result.protocol == "few-shot":
        skills = np.vstack([arrays["chosen_skill"], arrays["kept_skill"]])
        if np.abs(skills[:, None] - task.skills.grid()).max(axis=2).min(axis=1).max() > _ROUNDING:
            yield "a chosen skill is not on the task's grid"
    if result.protocol == "exact" and np.count_nonzero(arrays["weights"]) > task.n_skills:
        yield f"it has more than the task's {task.n_skills} skills"
    if result.diverged != (diverged := np.sum(arrays.get("diverged", 0))):
        yield f"diverged is {result.diverged}, and its measurements give {diverged:g}"
    try:
        scores = evaluation.score(result.protocol, arrays, task)
    except SkillBenchError as error:
        yield f"its measurements cannot be scored: {error}"
        return
    for name in dict.fromkeys([*scores, *result.scores]):
        if name not in scores or name not in result.scores:
            yield f"the score {name:.60} is {'missing' if name in scores else 'no score of this protocol'}"
        elif not math.isclose(result.scores[name], scores[name], rel_tol=1e-6, abs_tol=1e-7):
            yield f"the score {name} is {result.scores[name]:.7g}, and its measurements give {scores[name]:.7g}"


def _array(stored: dict[str, Any], name: str, wanted: Expected) -> np.ndarray:
    if name not in stored:
        raise ValueError("is missing")
    try:
        array = np.array(stored[name])
    except ValueError:
        raise ValueError("has rows of unequal length") from None
    if array.dtype.kind not in "if":
        raise ValueError("holds something that is not a finite number")
    if array.shape != wanted.shape:
        short = array.shape[:1] < wanted.shape[:1]
        raise ValueError(
            f"has shape {array.shape}, not {wanted.shape}{': a skill, level or episode is missing' * short}"
        )
    if array.size and not wanted.low - _ROUNDING <= array.min() <= array.max() <= wanted.high + _ROUNDING:
        raise ValueError(f"is not all from {wanted.low:g} to {wanted.high:g}")
    if wanted.equal_to is not None and np.abs(array - wanted.equal_to).max() > _ROUNDING:
        raise ValueError("is not the task's own: one is missing, repeated or moved")
    return array


@functools.cache
def _expected(task_name: str, protocol: str) -> dict[str, Expected]:
    task: Any = TASKS[task_name]
    grid, size = task.skills.grid(), task.skills.size
    if protocol == "control":
        each = (len(grid),)
        return {
            "skills": Expected(grid.shape, equal_to=grid),
            "observed": Expected(grid.shape),
            "return": Expected(each),
            "length": Expected(each, 0, task.episode_steps),
        } | dict.fromkeys(("distance", "window_distance", "diverged"), Expected(each, 0))
    if protocol == "few-shot":
        each = (len(task.levels),)
        return {
            "levels": Expected(each, equal_to=task.levels),
            "chosen_skill": Expected((*each, size)),
            "kept_skill": Expected((size,)),
            "survival": Expected(each, 0, 1),
            "diverged": Expected(each, 0),
        } | dict.fromkeys(("chosen_score", "kept_score"), Expected(each))
    if protocol == "hierarchical":
        each = (hierarchical.EPISODES,)
        paths = Expected((*each, hierarchy.decisions(task) + 1, 2))
        kinds = {"return": Expected(each), "passed": Expected(each, 0, 1), "paths": paths}
        by_chooser = {f"{who}_{name}": kind for who in ("controller", "fixed") for name, kind in kinds.items()}
        return by_chooser | {"fixed_skill": Expected((size,)), "diverged": Expected((), 0)}

    layout = getattr(Trial(task, threads=1).simulation(1), "layout", None)
    by_goal = size, len(layout.goals if layout else discovery.OPEN_PLANE_GOALS)
    diversity = {"wasserstein": Expected((size, size), 0)}
    for prefix in ("", "particle_"):
        diversity |= {f"{prefix}information": Expected(()), f"{prefix}separability": Expected((size,))}
    own = {"ends_at_goal": Expected(by_goal, 0, 1)} if layout else {f"observation_{k}": v for k, v in diversity.items()}
    common = {"goal_returns": Expected(by_goal, -1, 0), "cells": Expected((), 1), "diverged": Expected((size,), 0)}
    return diversity | own | common


def _exact(task: Any, stored: dict[str, Any]) -> dict[str, Expected]:
    weights = stored.get("weights")
    skills, states = len(weights) if isinstance(weights, list) else 1, Trial(task).simulation(1).mdp.n_states
    return {"weights": Expected((skills,), 0, 1), "occupancies": Expected((skills, states), 0, 1)}
