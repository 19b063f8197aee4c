"""The skill-discovery protocol (geometry paper, section 3 and appendices H.5 and I)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from skillbench.envs.maze import Maze
from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.metrics import estimators
from skillbench.metrics.statistics import standard_error
from skillbench.policy import PolicyLike
from skillbench.seeding import Stream, generator
from skillbench.skills import OneHot
from skillbench.tasks import ControlTask

VERSION = 1
EPISODES = 4000
QUICK_EPISODES = 200
LEAST_EPISODES_EACH = 12
COVERAGE_EPISODES = 48
RESOLUTION = 0.1
"""The deviation of the noise added before information is estimated. On a control task it is that task's d_eval."""
OPEN_PLANE_GOALS = 13.0 * np.stack([f(np.arange(32) * np.pi / 16) for f in (np.cos, np.sin)], axis=1)


def measure(policy: PolicyLike, trial: Trial, n_skills: int) -> dict[str, Any]:
    """Figures for each skill, or each pair of them. No state is kept."""
    task, limit = trial.task, trial.task.episode_steps
    each = max((QUICK_EPISODES if trial.quick else EPISODES) // n_skills, LEAST_EPISODES_EACH)
    episodes = Episodes(policy, np.tile(OneHot(n_skills).grid(), (each, 1)), trial)
    simulation: Any = episodes.simulation
    total = each * n_skills
    # One state from each episode: neighbours from one episode would give away their skill wherever they stood.
    sampled_step = (1 + np.arange(each) * limit // each).repeat(n_skills)
    paths = np.zeros((total, limit + 1, simulation.n_features), dtype=np.float32)
    observations = np.zeros((total, *simulation.observation_space.shape))
    lengths = np.zeros(total, dtype=int)
    for states in episodes:
        paths[states.episode, states.step] = states.features
        lengths[states.episode] = states.step
        due = states.step <= sampled_step[states.episode]
        observations[states.episode[due]] = states.observation[due]
    for episode in np.flatnonzero(lengths < limit):  # one that ended early stays where it was
        paths[episode, lengths[episode] :] = paths[episode, lengths[episode]]

    def by_skill(values: np.ndarray) -> np.ndarray:
        return values.reshape(each, n_skills, *values.shape[1:]).swapaxes(0, 1)

    noise, errors = generator(trial.seed, Stream.ESTIMATORS), {}
    resolution = task.d_eval if isinstance(task, ControlTask) else RESOLUTION
    measurements = _diversity(by_skill(paths[np.arange(total), sampled_step]), resolution, noise)
    if isinstance(task, ControlTask):
        measurements["survival"] = by_skill(lengths / limit).mean(axis=1)
    else:
        goal_returns = [goal_return(distances) for distances in _goal_distances(simulation, paths)]
        returns = by_skill(np.stack(goal_returns, axis=1))
        measurements["goal_returns"] = returns.mean(axis=1)
        best = returns[returns.mean(axis=1).argmax(axis=0), :, np.arange(returns.shape[2])]  # (goals, episodes)
        errors["goal_return"] = standard_error(best.mean(axis=0))
        errors["worst_goal_return"] = standard_error(best[best.mean(axis=1).argmin()])
        visited = np.rint(paths[:COVERAGE_EPISODES].reshape(-1, 2)).astype(int)
        measurements["cells"] = np.array(len(np.unique(visited, axis=0)))
        if isinstance(simulation, Maze):
            at_goal = (np.rint(paths[:, -1, None]) == simulation.layout.goals).all(axis=2)
            measurements["ends_at_goal"] = by_skill(at_goal).mean(axis=1)
        else:
            whole = _diversity(by_skill(observations), resolution, noise)
            measurements |= {f"observation_{name}": value for name, value in whole.items()}
    measurements["diverged"] = by_skill(episodes.diverged).sum(axis=1)
    return {name: np.round(value, 6) for name, value in measurements.items()} | {"errors": errors}


def score(measurements: Mapping[str, Any]) -> dict[str, float]:
    arrays = {name: np.asarray(value) for name, value in measurements.items()}
    scores: dict[str, Any] = {}
    if "goal_returns" in arrays:
        best = arrays["goal_returns"].max(axis=0)
        scores |= {"goal_return": best.mean(), "worst_goal_return": best.min(), "coverage": arrays["cells"]}
    if "ends_at_goal" in arrays:
        scores["leaves"] = (arrays["ends_at_goal"] > 0.5).any(axis=0).sum()
    if "survival" in arrays:
        scores["survival"] = arrays["survival"].mean()
    for space in ("", "observation_"):
        if f"{space}wasserstein" in arrays:
            scores[f"{space}wsep"] = arrays[f"{space}wasserstein"].sum()
            for prefix in (space, f"{space}particle_"):
                scores[f"{prefix}mutual_information"] = arrays[f"{prefix}information"]
                scores[f"{prefix}lsepin"] = arrays[f"{prefix}separability"].min()
                scores[f"{prefix}msepin"] = np.median(arrays[f"{prefix}separability"])
    return {name: float(value) for name, value in scores.items()}


def goal_return(distances: np.ndarray) -> np.ndarray:
    """(episodes,) from (episodes, 1 + steps) distances: minus the mean over steps of the closest so far / the first."""
    closest = np.minimum.accumulate(distances, axis=1, dtype=float)
    return -closest[:, 1:].mean(axis=1) / closest[:, 0]


def _goal_distances(simulation: Any, paths: np.ndarray) -> Iterator[np.ndarray]:
    if isinstance(simulation, Maze):
        return (simulation.layout.corridor_distance(paths, goal) for goal in simulation.layout.goals)
    return (np.hypot(paths[..., 0] - x, paths[..., 1] - y) for x, y in OPEN_PLANE_GOALS)


def _diversity(samples: np.ndarray, resolution: float, noise: np.random.Generator) -> dict[str, Any]:
    information, separability = estimators.knn_information(noise.normal(samples, resolution))
    particle_information, particle_separability = estimators.particle_information(samples)
    return {
        "information": information,
        "separability": separability,
        "particle_information": particle_information,
        "particle_separability": particle_separability,
        "wasserstein": estimators.sliced_wasserstein(samples),
    }
