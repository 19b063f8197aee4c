"""The native Gymnasium vector environment: time limit, seeding and autoreset around one batched simulation."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle, seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from skillbench.envs.simulation import check_render_mode, create
from skillbench.errors import InputError, unknown, whole_number


class VectorEnv(gym.vector.VectorEnv, EzPickle):
    metadata = {"render_modes": ["rgb_array"], "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        simulation: str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        EzPickle.__init__(
            self, simulation, num_envs, max_episode_steps, autoreset_mode, threads, render_mode, **options
        )
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset mode", autoreset_mode, (mode.value for mode in AutoresetMode)) from None
        # As in `gym.make`, -1 turns the limit off.
        self.max_episode_steps = (
            np.inf if max_episode_steps in (None, -1) else whole_number("max_episode_steps", max_episode_steps, 1)
        )
        self.render_mode = check_render_mode(render_mode)
        self.simulation = create(simulation, num_envs, threads, options)
        self.num_envs = num_envs
        self.single_observation_space = self.simulation.observation_space
        self.single_action_space = self.simulation.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.metadata = {
            **self.metadata,
            "autoreset_mode": self.autoreset_mode,
            "render_fps": round(self.simulation.frames_per_second),
        }
        self.elapsed = np.zeros(num_envs, dtype=np.int64)
        """Each row's episode clock. A trainer may wind it on, so that rows do not all time out together."""
        self._generators: list[Any] = [None] * num_envs
        self._ended = np.zeros(num_envs, dtype=bool)
        self._started = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seeds: Sequence[int | None]
        if seed is None:
            seeds = [None] * self.num_envs
        elif isinstance(seed, Sequence | np.ndarray):
            seeds = seed
        else:
            seed = whole_number("seed", seed, 0)
            super().reset(seed=seed)
            seeds = range(seed, seed + self.num_envs)
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool)))
        if len(seeds) != self.num_envs:
            raise InputError(f"expected one seed or {self.num_envs}, not {len(seeds)}")
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}")
        if not (self._started or mask.all()):
            raise gym.error.ResetNeeded("the first reset must cover every row")

        for row in np.flatnonzero(mask).tolist():
            row_seed = seeds[row]
            if row_seed is not None or not self._started:
                self._generators[row] = seeding.np_random(None if row_seed is None else int(row_seed))[0]
        self._started = True
        self._restart(mask)
        observation, info = self.simulation.observe()
        return observation, with_masks(info, mask)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("call reset before step")
        actions = self.simulation.checked(actions)
        waiting = self._ended.copy()
        if not waiting.any():
            reward, terminated = self.simulation.advance(actions)
            self.elapsed += 1
        elif self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded(f"rows {np.flatnonzero(waiting).tolist()} have ended and autoreset is disabled")
        else:
            reward, terminated = self.simulation.advance(actions, np.flatnonzero(~waiting))
            reward[waiting], terminated[waiting] = 0.0, False
            self.elapsed += 1
            self._restart(waiting)
        truncated = self.elapsed >= self.max_episode_steps
        ended = terminated | truncated
        self._ended[:] = ended

        observation, info = self.simulation.observe()
        final = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final = with_masks({"final_obs": observation, "final_info": with_masks(info, ended)}, ended)
            self._restart(ended)
            observation, info = self.simulation.observe()
        return observation, reward, terminated, truncated, with_masks(info, np.ones(self.num_envs, dtype=bool)) | final

    def render(self) -> tuple[Any, ...] | None:
        return tuple(map(self.simulation.render, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self.simulation.close()

    def _restart(self, mask: np.ndarray) -> None:
        rows = np.flatnonzero(mask)
        self.simulation.restart(rows, [self._generators[row] for row in rows.tolist()])
        self.elapsed[rows] = 0
        self._ended[rows] = False


def with_masks(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """`info` in Gymnasium's vector form, where `_key` says which rows of `key` hold a value."""
    return info | {f"_{key}": mask.copy() for key in info}
