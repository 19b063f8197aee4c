"""The environment whose actions are the skills of a frozen policy (SCOPA paper, appendix C.2.2)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from skillbench.envs.simulation import Simulation, for_task
from skillbench.envs.single import SingleEnv
from skillbench.envs.vector import VectorEnv
from skillbench.errors import InputError, whole_number
from skillbench.policy import PolicyLike, Runner, check_fit
from skillbench.tasks import ControlTask, Task, get_task

SIMULATION = f"{__name__}:SkillSimulation"
HOLD = 10
POSITION_SCALE = 10.0
POSITION_CLIP = 3.0
"""In units of the scale. Robots run hundreds of metres, which would swamp every other input."""


def make(policy: PolicyLike, task: str | Task, hold: int = HOLD, render_mode: str | None = None, **options: Any) -> Any:
    """A Gymnasium environment in which each action is a skill, which `policy` follows for `hold` steps.

    It observes the robot and its scaled position, and earns the task's reward. `options` go to the task.
    """
    env = SingleEnv(SIMULATION, render_mode, policy=policy, task=task, hold=hold, options=options)
    return gym.wrappers.TimeLimit(env, decisions(task, hold))


def make_vec(
    policy: PolicyLike,
    task: str | Task,
    num_envs: int,
    hold: int = HOLD,
    autoreset_mode: Any = "NextStep",
    threads: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> VectorEnv:
    """`make`, batched. With `autoreset_mode="SameStep"`, `skillbench.sb3.BatchedVecEnv` takes it."""
    own = {"policy": policy, "task": task, "hold": hold, "options": options}
    return VectorEnv(SIMULATION, num_envs, decisions(task, hold), autoreset_mode, threads, render_mode, **own)


def decisions(task: str | Task, hold: int = HOLD) -> int:
    return math.ceil(get_task(task).episode_steps / whole_number("hold", hold, 1))


class SkillSimulation(Simulation):
    def __init__(
        self,
        n: int,
        threads: int | None,
        *,
        policy: PolicyLike,
        task: str | Task,
        hold: int,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(n)
        task = get_task(task)
        if not isinstance(task, ControlTask) or getattr(policy, "n_skills", None):
            raise InputError(f"a controller chooses target features, which {task.name} or this policy does not have")
        self.robots: Any = for_task(task, n, threads, options)
        check_fit(policy, task, self.robots)
        self._policy, self._runner, self._hold = policy, Runner(policy), hold
        self._starts = np.ones(n, dtype=bool)
        self._limit, self._clock = task.episode_steps, np.zeros(n, dtype=int)
        self.diverged, self.n_features = self.robots.diverged, self.robots.n_features
        self.frames_per_second = self.robots.frames_per_second / hold
        self.action_space: Any = spaces.Box(task.skills.low.astype(np.float32), task.skills.high.astype(np.float32))
        self.observation_space = spaces.Box(-np.inf, np.inf, (spaces.flatdim(self.robots.observation_space) + 2,))

    def restart(self, rows: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        self.robots.restart(rows, generators)
        self._starts[rows], self._clock[rows] = True, 0
        if len(rows) == self.n:  # so that the environment's seed also fixes the policy's noise
            self._runner = Runner(self._policy, int(generators[0].integers(2**62)))

    def advance(self, actions: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        skills = np.clip(actions, self.action_space.low, self.action_space.high)
        total, fell = np.zeros(self.n), np.zeros(self.n, dtype=bool)
        live = np.arange(self.n) if rows is None else rows
        for _ in range(self._hold):
            if not len(live):
                break
            observation, info = self.robots.observe()
            torques = self.robots.checked(self._runner(observation, skills, info["features"], self._starts))
            reward, terminated = self.robots.advance(torques, live)
            total[live] += reward[live]
            self._clock[live] += 1
            fell[live], self._starts[live] = terminated[live], False
            live = live[~fell[live] & (self._clock[live] != self._limit)]
        return total, fell

    def observe(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        observation, info = self.robots.observe()
        position = np.clip(info["position"] / POSITION_SCALE, -POSITION_CLIP, POSITION_CLIP)
        return np.concatenate([observation, position], axis=1, dtype=np.float32), info

    def render(self, row: int) -> np.ndarray:
        return self.robots.render(row)

    def close(self) -> None:
        self.robots.close()
