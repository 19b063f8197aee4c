"""`dads`: skills whose moves a dynamics model can predict and tell apart (Sharma et al. 2020)."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.discovery import Batch, Discovery, DiscoverySettings, own


class DadsSettings(DiscoverySettings):
    sees_features: bool = Field(True, description="whether the dynamics model sees where a move starts")
    deviation: float = Field(1.0, gt=0, description="of the model's Gaussian, in units of a typical move")


class Dads(Discovery):
    Settings = DadsSettings
    tuned = {"AntXY": {"sees_features": False}, "TreeMaze": {"state_entropy": 0.5}}

    def networks(self) -> dict[str, nn.Module]:
        return {"dynamics": self.mlp(self.n_skills * self.n_features)}

    def loss(self, batch: Batch) -> Tensor:
        return -own(self._log_likelihoods(batch), batch.skill).mean()

    def transition_reward(self, batch: Batch) -> Tensor:
        """log q(s'|s, z) - log of its mean over all skills."""
        return own(self._log_likelihoods(batch).log_softmax(1), batch.skill) + math.log(self.n_skills)

    def _log_likelihoods(self, batch: Batch) -> Tensor:
        """(n, skills), up to a constant."""
        move = batch.next_features - batch.features
        move = move / (move.square().mean().sqrt() + 1e-6)
        seen = batch.features if self.settings.sees_features else torch.ones_like(batch.features[:1])
        predicted = self.nets["dynamics"](seen).view(-1, self.n_skills, self.n_features)
        return -0.5 * ((move[:, None] - predicted) / self.settings.deviation).square().sum(2)
