"""Transitions for DCG-ME's critic. One can be stored only when its episode ends, which gives it a descriptor."""

from typing import Any

import torch
from torch import Tensor

from skillbench.agents.dcg_me.td3 import Transitions


class EpisodeBuffer:
    def __init__(self, capacity: int, inputs: int, actions: int, descriptors: int) -> None:
        self._widths = [inputs, actions, 1, inputs, 1, descriptors, descriptors]
        self._rows = torch.empty(capacity, sum(self._widths))
        self._written = 0

    def __len__(self) -> int:
        return min(self._written, len(self._rows))

    def add(self, episode: Transitions) -> None:
        rows = torch.column_stack(episode)[-len(self._rows) :]
        self._rows[(self._written + torch.arange(len(rows))) % len(self._rows)] = rows
        self._written += len(rows)

    def sample(self, size: int, device: torch.device) -> Transitions:
        rows = self._rows.index_select(0, torch.randint(len(self), (size,))).to(device)
        states, actions, rewards, next_states, terminated, *descriptors = rows.split(self._widths, 1)
        return Transitions(states, actions, rewards[:, 0], next_states, terminated[:, 0], *descriptors)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self._rows[: len(self)], "written": self._written}

    def load_state_dict(self, state: dict[str, Tensor | Any]) -> None:
        self._written = int(state["written"])
        self._rows[: len(self)] = state["rows"]
