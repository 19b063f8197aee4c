"""Scoring a policy. Each protocol is a `measure` that simulates and a pure `score` of what was measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skillbench.errors import InputError, whole_number
from skillbench.evaluation import control, discovery, exact, few_shot, hierarchical
from skillbench.evaluation.episodes import Progress, Trial
from skillbench.policy import reads_features
from skillbench.skills import OneHot
from skillbench.tasks import AdaptationTask, ControlTask, DiscoveryTask, ExactTask, Task, get_task

VERSIONS = {
    "control": control.VERSION,
    "discovery": discovery.VERSION,
    "exact": exact.VERSION,
    "few-shot": few_shot.VERSION,
    "hierarchical": hierarchical.VERSION,
}


@dataclass(frozen=True)
class Evaluation:
    task: str
    protocol: str
    scores: dict[str, float]
    """The first is the one that ranks."""
    measurements: dict[str, np.ndarray] = field(repr=False)
    errors: dict[str, float] = field(repr=False)
    """The standard errors, over episodes, of the scores that have one."""
    seed: int
    quick: bool
    env_options: dict[str, Any]
    reads_features: bool
    rankable: bool
    """Whether it is a full evaluation of a ranked task, with default options and the task's own skills."""

    @property
    def diverged(self) -> int:
        """How many episodes ended because the physics failed."""
        return int(np.sum(self.measurements.get("diverged", 0)))


def evaluate(
    policy: Any,
    task: str | Task,
    seed: int = 0,
    *,
    quick: bool = False,
    n_skills: int | None = None,
    threads: int | None = None,
    env_options: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score `policy` by the task's protocol. The same seed gives the same result at any number of `threads`.

    `policy` is a function `(observation, skill) -> action` on batches, a `skillbench.policy.Policy`, or, on a tabular
    task, (skills, states, actions) probabilities. `n_skills` (default: the policy's attribute of that name, or the
    task's number) counts one-hot skills. On a control task it asks for the discovery protocol on that task's features.
    """
    task = get_task(task)
    trial = Trial(task, whole_number("seed", seed, 0), quick, threads, dict(env_options or {}), progress)
    if isinstance(task, ExactTask):
        if hasattr(policy, "act") or callable(policy):
            raise InputError(f"{task.name} scores (skills, states, actions) probabilities, not a policy that acts")
        protocol, measurements = "exact", exact.measure(trial.simulation(1).mdp, policy)
        if getattr(policy, "exhaustive", None) is not None:
            measurements["exhaustive"] = np.array(policy.exhaustive)
        standard = int(np.count_nonzero(measurements["weights"])) <= (task.n_skills or 0)
    elif hasattr(policy, "policies") and not (hasattr(policy, "act") or callable(policy)):
        raise InputError(f"these skills are for a tabular task, not {task.name}")
    elif isinstance(task, AdaptationTask):
        protocol, measure = ("few-shot", few_shot.measure) if task.keyword else ("hierarchical", hierarchical.measure)
        skills = skill_space(policy, task, n_skills)
        measurements, standard = measure(policy, trial, skills.grid(quick)), skills is task.skills
    elif isinstance(skills := skill_space(policy, task, n_skills), OneHot):
        protocol, measurements = "discovery", discovery.measure(policy, trial, skills.size)
        standard = isinstance(task, DiscoveryTask) and skills.size == task.skills.size
    else:
        protocol, measurements, standard = "control", control.measure(policy, trial), True
    errors: Any = measurements.pop("errors", {})
    changed = trial.env_options or getattr(policy, "training_env_options", None)
    return Evaluation(
        task=task.name,
        protocol=protocol,
        scores=score(protocol, measurements, task, trial.env_options),
        measurements=measurements,
        errors=errors,
        seed=trial.seed,
        quick=quick,
        env_options=dict(trial.env_options),
        reads_features=reads_features(policy),
        rankable=standard and task.ranked and not quick and not changed,
    )


def score(
    protocol: str, measurements: Mapping[str, Any], task: str | Task, env_options: Mapping[str, Any] | None = None
) -> dict[str, float]:
    """The scores of stored measurements. It simulates nothing."""
    task = get_task(task)
    if protocol == "control" and isinstance(task, ControlTask):
        return control.score(measurements, task)
    if plain := {"discovery": discovery, "few-shot": few_shot, "hierarchical": hierarchical}.get(protocol):
        return plain.score(measurements)
    if protocol == "exact" and isinstance(task, ExactTask):
        return exact.score(measurements, Trial(task, env_options=env_options or {}).simulation(1).mdp)
    raise InputError(f"{task.name} has no protocol {protocol!r}")


def skill_space(policy: Any, task: Any, n_skills: int | None = None) -> Any:
    """The skills that `policy` is asked for on any task but a tabular one."""
    own = getattr(policy, "n_skills", None)
    if own is not None and n_skills not in (None, own):
        raise InputError(f"n_skills is {n_skills}, but the policy has {own} skills")
    count = own if n_skills is None else n_skills
    return task.skills if count is None else OneHot(count)
