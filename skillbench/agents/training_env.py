"""The environment as a reference agent sees it while it trains."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from skillbench.agents.encoding import Encoder
from skillbench.envs.vector import VectorEnv
from skillbench.skills import SkillSpace
from skillbench.wrappers import VectorSkillConditioning

_HASTE = 10
"""Steps added to the clock of a robot that lies on its back, on a task where that ends nothing. It cannot get up, and
would otherwise fill half the training data. Its episode times out as any other, so no value is changed."""


class Step(NamedTuple):
    """One step of n rows, for a reward that is computed as it happens."""

    action: np.ndarray
    """The network's."""
    task_reward: np.ndarray
    features: np.ndarray
    skill: np.ndarray
    error_before: np.ndarray
    error_after: np.ndarray
    terminated: np.ndarray
    observation: np.ndarray
    """The environment's own, of the state reached."""


class Switching(NamedTuple):
    """Changes of skill in mid-episode."""

    chance: float = 0.0
    """At each step."""
    jolt: bool = False
    """Whether the running error is drawn again too, as one value for all features."""


class TrainingEnv(gym.vector.VectorWrapper):
    """Observations are [network inputs, features, skill].

    The policy reads the first part. The rest lets a reward be computed later from stored observations alone, whatever
    the learner. It needs same-step autoreset.
    """

    def __init__(
        self,
        env: gym.vector.VectorEnv,
        skills: SkillSpace,
        encoder: Encoder,
        reward: Callable[[Step], np.ndarray],
        retry: float,
        switching: Switching,
    ) -> None:
        self._conditioning = VectorSkillConditioning(env, skills=skills, retry=retry)
        super().__init__(self._conditioning)
        self._base = cast(VectorEnv, env.unwrapped)
        self._encoder, self._reward, self._switching = encoder, reward, switching
        n = env.num_envs
        self.n_features = n_features = self._base.simulation.n_features
        self._error = np.zeros((n, skills.size), dtype=np.float32)
        blank = np.ones((1, encoder.observed)), self._error[:1], np.ones((1, n_features)), self._error[:1]
        self.n_inputs = encoder.encode(*blank)[0].shape[1]
        self.feature_columns = slice(self.n_inputs, self.n_inputs + n_features)
        self.skill_columns = slice(self.n_inputs + n_features, None)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (self.n_inputs + n_features + skills.size,))
        self.observation_space = batch_space(self.single_observation_space, n)
        self._totals = np.zeros((n, 2 + n_features))
        """Each running episode's length, task return and summed features."""
        self._finished: list[np.ndarray] = []
        self.latest = np.zeros((n, 2 + n_features + skills.size))
        """Each row's last whole episode, as `take_episodes` gives it. Zeros until there is one."""
        self._copy: np.ndarray | None = None

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._error[:], self._totals[:] = 0.0, 0.0
        # Staggered clocks keep every rollout a mix of early and late states.
        limit = self._base.max_episode_steps
        self._base.elapsed[:] = np.arange(self.num_envs) * limit // self.num_envs
        return self._encode(observation, info), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        driven = self._encoder.decode(actions, self._copy, self._observation)
        observation, task_reward, terminated, truncated, info = self.env.step(driven)
        reached = info.get("final_info", info)  # these arrays are whole: rows that go on hold their values too
        features, skill, before = reached["features"], reached["skill"], self._error
        if self._encoder.error_scale:
            self._error = self._encoder.integrate(before, features, skill)
        state = info.get("final_obs", observation)
        reward = self._reward(Step(actions, task_reward, features, skill, before, self._error, terminated, state))
        self._totals += np.column_stack([np.ones(self.num_envs), task_reward, features])
        final = {}
        if reached is not info:
            final["final_obs"], ended = self._encode(state, reached), terminated | truncated
            whole = terminated | (self._totals[:, 0] >= self._base.max_episode_steps)  # not cut short by its clock
            self.latest[whole] = np.column_stack([self._totals[whole], skill[whole]])
            self._finished.append(self.latest[whole])
            self._error[ended], self._totals[ended] = 0.0, 0.0
        if self._switching.chance:
            # To the learner a switch is a time limit, so that the luck of the new skill is in no action's return.
            final = final or {"final_obs": self._encode(state, reached)}
            switched, info["skill"] = self._conditioning.switch(self._switching.chance)
            truncated = truncated | switched
            if self._switching.jolt:
                self._error[switched] = self.np_random.uniform(-1, 1, (switched.sum(), 1))
        encoded = self._encode(observation, info)
        self._base.elapsed[self._encoder.on_its_back(encoded)] += _HASTE
        return encoded, reward, terminated, truncated, final

    def unstagger(self) -> None:
        """Just after a reset, give every row a whole first episode."""
        self._base.elapsed[:] = 0

    def take_episodes(self) -> np.ndarray:
        """(episodes, ...) length, task return, summed features and skill of those that ended since the last call."""
        finished, self._finished = self._finished, []
        return np.concatenate([self.latest[:0], *finished])

    def _encode(self, observation: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        features, skill = info["features"], info["skill"]
        self._observation = observation
        inputs, self._copy = self._encoder.encode(observation, skill, features, self._error)
        return np.concatenate([inputs, *(self._encoder.ordered(x, self._copy) for x in (features, skill))], axis=1)
