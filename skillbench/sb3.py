"""A Stable-Baselines3 `VecEnv` on the batched environments."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from skillbench import seeding
from skillbench.errors import InputError
from skillbench.tasks import Task, get_task


def make_vec_env(
    task: str | Task,
    n_envs: int,
    seed: int = 0,
    wrapper: Callable[[gym.vector.VectorEnv], gym.vector.VectorEnv] | None = None,
    **options: Any,
) -> BatchedVecEnv:
    """`n_envs` copies of a task. `wrapper` wraps the vector environment, and `options` go to `gym.make_vec`."""
    env = gym.make_vec(get_task(task).env_id, num_envs=n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    vec_env = BatchedVecEnv(wrapper(env) if wrapper else env)
    vec_env.seed(seed)
    return vec_env


class BatchedVecEnv(VecEnv):
    """Adapts a Gymnasium vector environment that resets in the same step. It reports episodes as `Monitor` does."""

    def __init__(self, env: gym.vector.VectorEnv) -> None:
        if env.metadata["autoreset_mode"] is not AutoresetMode.SAME_STEP:
            raise InputError("Stable-Baselines3 needs a vector environment with autoreset_mode=SAME_STEP")
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = env.metadata | self.metadata
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, dtype=int)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Nearby seeds share no row."""
        if seed is not None:
            first = seeding.derive(seed)
            self._seeds = list(range(first, first + self.num_envs))
        return self._seeds

    def reset(self) -> np.ndarray:
        if any(options.keys() != self._options[0].keys() for options in self._options):
            raise InputError("every row of a batched environment takes the same reset options")
        options = {key: [row[key] for row in self._options] for key in self._options[0]}
        if "skill" in options:
            options["skill"] = [np.ravel(skill) for skill in options["skill"]]
        observation, info = self.env.reset(seed=self._seeds[0], options=options or None)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        self.reset_infos = self._rows(info)
        return observation

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, reward, terminated, truncated, info = self.env.step(self._actions)
        done = terminated | truncated
        self._returns += reward
        self._lengths += 1
        final_observation, final_info = info.pop("final_obs", None), info.pop("final_info", {})
        infos = self._rows(info)
        for row in np.flatnonzero(done).tolist():
            self.reset_infos[row] = infos[row]
            infos[row] = {key: value[row] for key, value in final_info.items() if _is_column(key, value)} | {
                "terminal_observation": final_observation[row],
                "TimeLimit.truncated": not terminated[row],
                "episode": {"r": self._returns[row].item(), "l": self._lengths[row].item()},
            }
        self._returns[done], self._lengths[done] = 0, 0
        return observation, reward.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        frames: Any = self.env.render()
        return frames or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name in ("observation_space", "action_space"):
            attr_name = f"single_{attr_name}"
        return [getattr(self._owner(attr_name), attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_every_row(indices)
        setattr(self._owner(attr_name), attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        self._require_every_row(indices)
        return [getattr(self._owner(method_name), method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _rows(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for key, column in info.items():
            if _is_column(key, column):
                for row, value in zip(rows, column, strict=True):
                    row[key] = value
        return rows

    def _owner(self, name: str) -> Any:
        """The outermost layer that has this attribute, or else the environment itself."""
        layer = self.env
        while isinstance(layer, gym.vector.VectorWrapper) and not hasattr(layer, name):
            layer = layer.env
        return layer

    def _require_every_row(self, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError("the rows of a batched environment are one object, so they cannot be changed one by one")


def _is_column(key: str, value: Any) -> bool:
    return not key.startswith("_") and isinstance(value, np.ndarray)
