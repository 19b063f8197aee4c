"""Sequences of experience, for the world model."""

from typing import Any

import numpy as np
import torch

from skillbench.agents.scopa.world_model import Experience


class SequenceBuffer:
    """A ring for each environment. Each has its own position, since an episode's end adds two states."""

    def __init__(self, capacity: int, n_envs: int, observations: int, actions: int, features: int) -> None:
        self._splits = [observations, actions, 1, features, 1, 1]
        self._data = np.zeros((capacity, n_envs, sum(self._splits)), dtype=np.float32)
        self._added = np.zeros(n_envs, dtype=np.int64)

    def __len__(self) -> int:
        """The longest sequence that every environment can give."""
        return min(int(self._added.min()), len(self._data))

    def add(self, rows: np.ndarray, *fields: np.ndarray) -> None:
        """One state for each of `rows`. `fields` are those of `Experience`, for all environments."""
        self._data[self._added[rows] % len(self._data), rows] = np.column_stack(fields)[rows]
        self._added[rows] += 1

    def sample(self, batch: int, length: int, device: torch.device) -> Experience:
        capacity = len(self._data)
        rows = torch.randint(len(self._added), (batch,)).numpy()
        oldest, newest = np.maximum(self._added[rows] - capacity, 0), self._added[rows] - length
        starts = oldest + (torch.rand(batch, dtype=torch.float64).numpy() * (newest - oldest + 1)).astype(int)
        data = torch.as_tensor(self._data[(starts + np.arange(length)[:, None]) % capacity, rows], device=device)
        observation, action, reward, features, first, fell = data.split(self._splits, -1)
        first[0] = 1.0  # the model has no memory of what came before the sequence
        return Experience(observation, action, reward[..., 0], features, first[..., 0], fell[..., 0])

    def state_dict(self) -> dict[str, Any]:
        return {"data": torch.from_numpy(self._data[: self._added.max()]), "added": self._added.tolist()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._data[: len(state["data"])], self._added[:] = state["data"].numpy(), state["added"]
