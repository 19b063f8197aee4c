"""The single Gymnasium environment: a batch of one."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle

from skillbench.envs.simulation import check_render_mode, create

_ONLY_ROW = np.zeros(1, dtype=np.int32)


class SingleEnv(gym.Env, EzPickle):
    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, simulation: str, render_mode: str | None = None, **options: Any) -> None:
        EzPickle.__init__(self, simulation, render_mode, **options)
        self.render_mode = check_render_mode(render_mode)
        self.simulation = create(simulation, 1, 1, options)
        self.observation_space = self.simulation.observation_space
        self.action_space = self.simulation.action_space
        self.metadata = {**self.metadata, "render_fps": round(self.simulation.frames_per_second)}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.simulation.restart(_ONLY_ROW, [self.np_random])
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated = self.simulation.advance(self.simulation.checked(action, batched=False))
        observation, info = self._observe()
        return observation, reward.item(), terminated.item(), False, info

    def render(self) -> Any:
        return self.simulation.render(0) if self.render_mode else None

    def close(self) -> None:
        self.simulation.close()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        observation, info = self.simulation.observe()
        return observation[0], {key: value[0] for key, value in info.items()}
