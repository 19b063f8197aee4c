"""`metra`: move far along the skill's direction, in a space where one step has length 1 at most (Park et al. 2024)."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.discovery import Batch, Discovery, DiscoverySettings


class MetraSettings(DiscoverySettings):
    multiplier: float = Field(30.0, gt=0, description="the starting weight of the constraint on a step's length")
    slack: float = Field(1e-3, ge=0, description="how far within the constraint a step still counts")
    centring: float = Field(1.0, ge=0, le=1, description="1 shifts the one-hot skills to mean zero, 0 leaves them")
    stretch: float = Field(5.0, gt=0, description="scales the representation, which must span an episode's steps")


class Metra(Discovery):
    Settings = MetraSettings
    tuned = {
        "AntXY": {"stretch": 30.0},
        "TreeMaze": {
            "centring": 0.25,
            "stretch": 10.0,
            "exploration": 2.0,
            "objective_sharpness": 4.0,
            "learning_rate": 1e-3,
            "gamma": 0.95,
            "entropy": 0.01,
        },
    }

    def networks(self) -> dict[str, nn.Module]:
        log_multiplier = nn.ParameterList([torch.tensor(math.log(self.settings.multiplier))])
        return {"representation": self.mlp(self.n_skills), "log_multiplier": log_multiplier}

    def loss(self, batch: Batch) -> Tensor:
        move = self._move(batch)
        slack = (1 - move.square().sum(1)).clamp_max(self.settings.slack).mean()
        (log_multiplier,) = self.nets["log_multiplier"].parameters()
        objective = self._progress(move, batch.skill).mean() + log_multiplier.exp().detach() * slack
        return log_multiplier * slack.detach() - objective

    def transition_reward(self, batch: Batch) -> Tensor:
        return self._progress(self._move(batch), batch.skill)

    def _move(self, batch: Batch) -> Tensor:
        before, after = self.nets["representation"](torch.stack([batch.features, batch.next_features]))
        return self.settings.stretch * (after - before)

    def _progress(self, move: Tensor, skill: Tensor) -> Tensor:
        """Along one-hot skills shifted to mean zero, so that no direction pays them all."""
        return (move * nn.functional.normalize(skill - self.settings.centring / self.n_skills)).sum(1)
