"""Skill conditioning: draw a skill for each episode, append it to the observation, and reward following it."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from skillbench.envs.vector import with_masks
from skillbench.errors import InputError
from skillbench.seeding import Stream, generator
from skillbench.skills import SkillSpace
from skillbench.tasks import ControlTask, DiscoveryTask, get_task

SkillReward = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""(n,) task rewards, (n, features) features of the states reached, (n, skill size) skills -> (n,) rewards."""


class _Conditioner:
    """The skills of n rows, and all that the two wrappers do with them."""

    def __init__(
        self, env: Any, n: int, space: spaces.Space, reward: SkillReward | None, skills: SkillSpace | None
    ) -> None:
        if skills is None:
            task = get_task(env.unwrapped.spec.id) if env.unwrapped.spec else None
            if not isinstance(task, ControlTask | DiscoveryTask):
                raise InputError("this environment has no skill space of its own; pass `skills`")
            skills = task.skills
        if not isinstance(space, spaces.Box):
            raise InputError(f"skill conditioning needs observations in a Box, not {space}")
        self.skills, self._reward = skills, reward
        self.space = spaces.Box(
            np.concatenate([space.low, skills.low], dtype=np.float32),
            np.concatenate([space.high, skills.high], dtype=np.float32),
        )
        self.current = np.zeros((n, skills.size), dtype=np.float32)
        self.rng = np.random.default_rng()

    def reset(self, mask: np.ndarray, seed: Any, options: dict[str, Any] | None) -> None:
        if seed is not None and (first := np.ravel(seed)[0]) is not None:
            self.rng = generator(first, Stream.SKILLS)
        if options and "skill" in options:
            given = np.asarray(options["skill"], dtype=float)
            if given.ndim == 2 and len(given) != len(mask):
                raise InputError(f"expected one skill or {len(mask)}, not {len(given)}")
            skills = [self.skills.parse(skill) for skill in np.atleast_2d(given)]
            self.current[mask] = np.broadcast_to(skills, self.current.shape)[mask]
        else:
            self.draw(mask)

    def draw(self, mask: np.ndarray) -> None:
        self.current[mask] = self.skills.sample(self.rng, int(np.count_nonzero(mask)))

    def append(self, observation: np.ndarray) -> np.ndarray:
        return np.concatenate([observation, self.current], axis=1, dtype=np.float32)

    def reward(self, reward: np.ndarray, features: np.ndarray) -> np.ndarray:
        if self._reward is None:
            return reward
        shaped = np.array(self._reward(reward.copy(), features, self.current.copy()), dtype=float)
        if shaped.shape != reward.shape or not np.isfinite(shaped).all():
            raise InputError(f"the reward function must return finite numbers of shape {reward.shape}, not {shaped}")
        return shaped


class SkillConditioning(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations become [observation, skill], and `info` gains `skill` and `task_reward`.

    `reset(options={"skill": ...})` sets the episode's skill in place of a random one. `reward` works on batches, so
    one function serves this wrapper and the vector one.
    """

    def __init__(self, env: gym.Env, reward: SkillReward | None = None, skills: SkillSpace | None = None) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, reward=reward, skills=skills)
        super().__init__(env)
        self._conditioner = _Conditioner(env, 1, env.observation_space, reward, skills)
        self.observation_space = self._conditioner.space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._conditioner.reset(np.ones(1, dtype=bool), seed, options)
        return self._condition(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        shaped = self._conditioner.reward(np.array([reward]), info["features"][None])
        observation, info = self._condition(observation, info | {"task_reward": reward})
        return observation, shaped.item(), terminated, truncated, info

    def _condition(self, observation: np.ndarray, info: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
        return self._conditioner.append(observation[None])[0], info | {"skill": self._conditioner.current[0].copy()}


class VectorSkillConditioning(gym.vector.VectorWrapper):
    """`SkillConditioning` for a vector environment, in any autoreset mode. An episode's last step keeps its skill.

    `retry` is the chance that a fall is followed by the same skill. Without it, the hardest skills have the shortest
    episodes, and so get the least practice.
    """

    def __init__(
        self,
        env: gym.vector.VectorEnv,
        reward: SkillReward | None = None,
        skills: SkillSpace | None = None,
        retry: float = 0.0,
    ) -> None:
        super().__init__(env)
        if not 0 <= retry <= 1:
            raise InputError(f"retry must be from 0 to 1, got {retry}")
        self._retry = retry
        self._conditioner = _Conditioner(env, env.num_envs, env.single_observation_space, reward, skills)
        self.single_observation_space = self._conditioner.space
        self.observation_space = batch_space(self._conditioner.space, env.num_envs)
        self._mode = env.metadata["autoreset_mode"]
        self._waiting = np.zeros(env.num_envs, dtype=bool)
        self._due = self._waiting.copy()
        self._every_row = np.ones(env.num_envs, dtype=bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        mask = np.asarray((options or {}).get("reset_mask", self._every_row))
        observation, info = self.env.reset(seed=seed, options=options)
        self._conditioner.reset(mask, seed, options)
        self._waiting[mask] = False
        return self._conditioner.append(observation), info | self._info(mask)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(actions)
        conditioner, ended, features = self._conditioner, terminated | truncated, info["features"]
        if "final_info" in info:
            features = np.where(ended[:, None], info["final_info"]["features"], features)
        shaped = conditioner.reward(reward, features)

        if "final_info" in info:
            reached = observation.copy()
            reached[ended] = np.stack(info["final_obs"][ended])
            info["final_obs"] = conditioner.append(reached)
            info["final_info"] |= self._info(ended, task_reward=reward)
            conditioner.draw(self._moving_on(terminated, ended))
        elif self._mode is AutoresetMode.NEXT_STEP:
            conditioner.draw(self._waiting & self._due)
            shaped[self._waiting] = 0.0  # those rows were reset, not stepped
            self._waiting, self._due = ended, self._moving_on(terminated, ended)
        info |= self._info(self._every_row, task_reward=reward)
        return conditioner.append(observation), shaped, terminated, truncated, info

    def switch(self, chance: float) -> tuple[np.ndarray, np.ndarray]:
        """Gives each row a new skill with this chance, in mid-episode. Returns which got one, and every row's skill."""
        switched = self._conditioner.rng.random(self.num_envs) < chance
        self._conditioner.draw(switched)
        return switched, self._conditioner.current.copy()

    def _moving_on(self, terminated: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """The rows whose next episode gets a new skill."""
        if not self._retry:
            return ended
        return ended & ~(terminated & (self._conditioner.rng.random(self.num_envs) < self._retry))

    def _info(self, mask: np.ndarray, **more: np.ndarray) -> dict[str, Any]:
        entries = {"skill": self._conditioner.current, **more}
        return with_masks({key: value.copy() for key, value in entries.items()}, mask)
