"""Running a policy through many episodes on one batched simulation."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from skillbench.envs.simulation import Simulation, for_task
from skillbench.errors import InputError
from skillbench.policy import PolicyLike, Runner, check_fit
from skillbench.seeding import Stream, generator
from skillbench.tasks import Task

MAX_ROWS = 640
"""Wider batches are no faster, and take more memory. It shapes the policy's noise, so it is part of the protocols."""

Progress = Callable[[float], None]
"""Called with the share of the work that is done."""


@dataclass(frozen=True)
class Trial:
    """The conditions of one evaluation."""

    task: Task
    seed: int = 0
    quick: bool = False
    threads: int | None = None
    env_options: Mapping[str, Any] = field(default_factory=dict)
    progress: Progress | None = None

    def simulation(self, n: int) -> Any:
        return for_task(self.task, n, self.threads, self.env_options)

    def part(self, index: int, count: float) -> Progress | None:
        """The progress of one of `count` equal parts of the work."""
        whole = self.progress
        return (lambda share: whole((index + share) / count)) if whole else None


class States(NamedTuple):
    """The states that some episodes have just reached. A start has step 0. A diverged state is never reported."""

    episode: np.ndarray
    step: np.ndarray
    observation: np.ndarray
    features: np.ndarray
    position: np.ndarray
    reward: np.ndarray


class Episodes:
    """One episode for each of the (episodes, skill size) `skills`, each from its own start.

    When one ends, its row takes the next, so no physics is spent on a fallen robot, and every episode runs to its own
    end however long the others last.
    """

    def __init__(self, policy: PolicyLike, skills: np.ndarray, trial: Trial, *stream: int) -> None:
        """Another `stream` gives other starts and other noise."""
        self._runner, self._stream = Runner(policy, generator(trial.seed, Stream.POLICY, *stream)), stream
        self._skills, self._trial = skills, trial
        waves = math.ceil(len(skills) / MAX_ROWS)
        self.simulation: Simulation = trial.simulation(math.ceil(len(skills) / waves))
        check_fit(policy, trial.task, self.simulation)
        self.diverged = np.zeros(len(skills), dtype=bool)

    def __iter__(self) -> Iterator[States]:
        # One thread for the policy's libraries: their idle threads would starve MuJoCo's, and their thread count can
        # change the last bit of an action.
        with threadpool_limits(1):
            yield from self._run()

    def _run(self) -> Iterator[States]:
        simulation, trial, total = self.simulation, self._trial, len(self._skills)
        limit = trial.task.episode_steps
        episode, step = np.zeros((2, simulation.n), dtype=int)
        running = np.zeros(simulation.n, dtype=bool)
        begun = 0

        def states(rows: np.ndarray, reward: np.ndarray) -> States:
            return States(*(x[rows] for x in (episode, step, observation, info["features"], info["position"], reward)))

        while begun < total or running.any():
            fresh = np.flatnonzero(~running)[: total - begun]
            if len(fresh):
                episode[fresh], step[fresh], running[fresh] = np.arange(begun, begun + len(fresh)), 0, True
                begun += len(fresh)
                starts = [generator(trial.seed, Stream.EPISODES, *self._stream, i) for i in episode[fresh].tolist()]
                simulation.restart(fresh, starts)
                observation, info = simulation.observe()
                yield states(fresh, np.zeros(simulation.n))

            actions = self._runner(observation, self._skills[episode], info["features"], step == 0)
            try:
                actions = simulation.checked(actions)
            except InputError as error:
                raise InputError(f"the policy's actions do not fit {trial.task.name}: {error}") from None
            reward, terminated = simulation.advance(actions, np.flatnonzero(running))
            observation, info = simulation.observe()
            step += running
            self.diverged[episode[running & simulation.diverged]] = True
            yield states(np.flatnonzero(running & ~simulation.diverged), reward)
            running &= ~terminated & (step < limit)
            if trial.progress:
                trial.progress((begun - (1 - step[running] / limit).sum()) / total)
