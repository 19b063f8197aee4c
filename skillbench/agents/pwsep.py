"""`pwsep`: one skill at a time, each far from the hull of those before (geometry paper, algorithm 1).

By duality, the distance from skill i to that hull (equation 15) is the most that a 1-Lipschitz f can make of
E_i[f] - max over j < i of E_j[f]. So no mixture weights are searched for, and f is skill i's reward.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from skillbench.agents.discovery import Batch, own
from skillbench.agents.wsep import Wsep, WsepSettings
from skillbench.skills import OneHot


class PwsepSettings(WsepSettings):
    last_start: float = Field(0.5, ge=0, lt=1, description="the share of the budget at which the last skill begins")


class _Curriculum(OneHot):
    """Draws only the skills that have begun. Earlier ones stay in play, or the shared network would forget them."""

    def __init__(self, n: int, agent: Pwsep) -> None:
        super().__init__(n)
        self._agent = agent

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self.grid()[rng.integers(self._agent.begun(), size=n)]


class Pwsep(Wsep):
    Settings = PwsepSettings
    tuned = {"TreeMaze": {"state_entropy": 1.0, "exploration": 3.0, "objective_sharpness": 4.0}}

    def skill_space(self) -> OneHot:
        return _Curriculum(self.settings.n_skills, self)

    def begun(self) -> int:
        share = (self.steps + 1) / max(self.settings.last_start * self.job.steps, 1)
        return min(1 + int(share * (self.skills.size - 1)), self.skills.size)

    def loss(self, batch: Batch) -> Tensor:
        test, counts = self.nets["test"], batch.skill.sum(0)
        means = batch.skill.T @ test(batch.next_features) / counts.clamp_min(1)[:, None]  # [j, i] is E_j[f_i]
        seen = counts > 0
        earlier = torch.ones_like(means).triu(1).bool() & seen[:, None]
        hull = means.masked_fill(~earlier, -torch.inf).amax(0)
        # The first skill has no hull. The paper sets it against an untrained skill, which stays about the origin.
        hull = torch.where(earlier.any(0), hull, test(self.scaled(torch.zeros_like(batch.features[:1])))[0])
        return self.penalty(batch) - ((means.diagonal() - hull) * seen).sum() / seen.sum()

    def state_reward(self, features: Tensor, skill: Tensor, particles: Batch) -> Tensor:
        scores = self.nets["test"](features)
        # A test function is defined only up to a constant, which would otherwise drift into the returns.
        return own(scores - self.nets["test"](particles.next_features).mean(0), skill)
