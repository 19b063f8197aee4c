"""SCOPA's objective (its paper's section 4.1), and the three ablations that are the other corners of a two-by-two."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.base import Settings
from skillbench.agents.networks import MLP, descend


class Corner(NamedTuple):
    successor_features: bool
    """Whether features are averaged before their distance to the skill is taken, or after."""
    fixed_multiplier: float | None
    """None if it is learned."""


# Table D.3, with the multipliers of tables E.8 and E.10.
SCOPA, FIXED_LAMBDA, SEP_Z, UVFA = Corner(True, None), Corner(True, 0.5), Corner(False, None), Corner(False, 0.66)


class ObjectiveSettings(Settings):
    multiplier: float | None = Field(None, gt=0, lt=1, description="a fixed one's value, or where a learned one starts")
    multiplier_cap: float = Field(1.0, gt=0, le=1, description="the most that a learned multiplier can be")
    multiplier_learning_rate: float = Field(3e-3, gt=0, le=1, description="of the multiplier's network")
    fall_distance: float = Field(1.0, ge=0, description="how far a fall is from any skill, in skill-space diagonals")


class SkillObjective(nn.Module):
    """A critic learns the discounted sums of `cumulants`. `distance` turns those into the constraint's left side."""

    centre: Tensor
    half_range: Tensor

    def __init__(self, corner: Corner, task: Any, gamma: float, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.corner, self._gamma, self._delta, self._cap = corner, gamma, task.delta, settings.multiplier_cap
        low, high = task.skills.low, task.skills.high
        self._far = settings.fall_distance * float(np.linalg.norm(high - low))
        self.size = len(low) + 1 if corner.successor_features else 1
        """How many cumulants there are."""
        self.register_buffer("centre", torch.tensor((low + high) / 2, dtype=torch.float32))
        self.register_buffer("half_range", torch.tensor((high - low) / 2, dtype=torch.float32))
        self._start = settings.multiplier or corner.fixed_multiplier or 0.5
        self.network = MLP(len(low), 1, width=8, depth=1, output_gain=0.01)  # table E.4: it sees only the skill
        self.optimiser = torch.optim.Adam(self.network.parameters(), settings.multiplier_learning_rate)

    def unit(self, skill: Tensor) -> Tensor:
        """Skills scaled to [-1, 1]."""
        return (skill - self.centre) / self.half_range

    def cumulants(self, features: Tensor, skill: Tensor, falls: Tensor) -> Tensor:
        """(..., size), from the next state's (..., d) features and the (...) chance that it is a fall.

        Summing phi - z gives psi - z / (1 - gamma), so that the end of an episode does not read as features of zero.
        It would then read as a perfect skill, so a fall is an endless stay at a distance, along an axis of its own.
        """
        miss, stay = features - skill, falls[..., None] * (self._far * self._gamma / (1 - self._gamma))
        return torch.cat([miss, stay], -1) if self.corner.successor_features else _norm(miss)[..., None] + stay

    def distance(self, sums: Tensor) -> Tensor:
        """(...): ||(1 - gamma) psi - z|| of equation 1, or the discounted mean of ||phi - z|| of appendix D.3."""
        return _norm((1 - self._gamma) * sums) if self.corner.successor_features else (1 - self._gamma) * sums[..., 0]

    def multiplier(self, skill: Tensor) -> Tensor:
        """(...) lambda, with no gradient."""
        if self.corner.fixed_multiplier is not None:
            return torch.full_like(skill[..., 0], self._start)
        return self._cap * self._logits(skill).detach().sigmoid()

    def update_multiplier(self, skill: Tensor, distance: Tensor) -> None:
        """One step on equation 3: toward 1 where the distance is above delta, and toward 0 elsewhere."""
        if self.corner.fixed_multiplier is None:
            missed = (distance > self._delta).float()
            logits = self._logits(skill).expand_as(missed)
            descend(self.optimiser, nn.functional.binary_cross_entropy_with_logits(logits, missed))

    def mix(self, skill: Tensor, performance: Tensor, distance: Tensor) -> Tensor:
        """What the actor maximises: equation 4."""
        multiplier = self.multiplier(skill)
        return (1 - multiplier) * performance - multiplier * distance

    def _logits(self, skill: Tensor) -> Tensor:
        return self.network(self.unit(skill))[..., 0] + math.log(self._start / (1 - self._start))


def _norm(vectors: Tensor) -> Tensor:
    """A pseudo-Huber norm, whose gradient is finite at zero."""
    return (vectors.square().sum(-1) + 1e-6).sqrt() - 1e-3
