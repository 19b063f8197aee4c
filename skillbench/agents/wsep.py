"""`wsep`: a 1-Lipschitz test function for each skill, against the rest (geometry paper, appendix H.2)."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.discovery import Batch, Discovery, DiscoverySettings, others, own


class WsepSettings(DiscoverySettings):
    gradient_penalty: float = Field(10.0, ge=0, description="the lambda of equation 95")


class Wsep(Discovery):
    Settings: ClassVar[type[Any]] = WsepSettings
    tuned = {"TreeMaze": {"state_entropy": 4.0, "exploration": 10.0}}

    def networks(self) -> dict[str, nn.Module]:
        return {"test": self.mlp(self.n_skills)}

    def loss(self, batch: Batch) -> Tensor:
        """Equation 95."""
        return self.penalty(batch) - self.state_reward(batch.next_features, batch.skill, batch).mean()

    def state_reward(self, features: Tensor, skill: Tensor, particles: Batch) -> Tensor:
        scores = self.nets["test"](features)
        return own(scores, skill) - others(scores, skill)

    def penalty(self, batch: Batch) -> Tensor:
        """Holds each test function's slope at 1, between its skill's states and others."""
        states = batch.next_features
        between = states.lerp(states.roll(1, 0), torch.rand_like(states[:, :1])).requires_grad_()
        (slope,) = torch.autograd.grad(own(self.nets["test"](between), batch.skill).sum(), between, create_graph=True)
        return self.settings.gradient_penalty * (slope.norm(dim=1) - 1).square().mean()
