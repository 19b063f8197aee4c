"""TD3 (Fujimoto et al. 2018) with actor and critics conditioned on a target descriptor."""

import copy
from typing import Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.base import Settings
from skillbench.agents.dcg_me import population
from skillbench.agents.networks import MLP, Normaliser, descend

_ACTOR_DELAY = 2
_SMOOTHING, _SMOOTHING_CLIP = 0.2, 0.5


class TD3Settings(Settings):
    width: int = Field(128, ge=1, le=512, description="units in both hidden layers of the actor and of each policy")
    critic_width: int = Field(256, ge=1, le=4096, description="the same, for the critics")
    learning_rate: float = Field(3e-4, gt=0, le=1, description="of actor and critics")
    gamma: float = Field(0.99, ge=0, lt=1, description="discount")
    tau: float = Field(0.005, gt=0, le=1, description="how fast the target networks follow")
    batch_size: int = Field(256, ge=2, le=65_536, description="samples in each update of actor and critics")
    length_scale: float = Field(0.3, gt=0, description="l of the similarity, on descriptors scaled to [-1, 1]")
    bfloat16: bool = Field(True, description="use it in the critics' hidden layers, if the hardware has it")


class Transitions(NamedTuple):
    """(n, ...) each. States are normalised, and descriptors scaled to [-1, 1]."""

    states: Tensor
    actions: Tensor
    rewards: Tensor
    next_states: Tensor
    terminated: Tensor
    observed: Tensor
    """d: the descriptor of the episode that the transition came from."""
    target: Tensor
    """d': the one that its policy was meant to have."""


def similarity(observed: Tensor, target: Tensor, length_scale: float) -> Tensor:
    """(n,) exp(-||d - d'|| / l)"""
    return (-(observed - target).norm(dim=-1) / length_scale).exp()


class ConditionedTD3(nn.Module):
    def __init__(self, inputs: int, actions: int, descriptors: int, settings: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.settings, self._dtype, self._updates = settings, dtype, 0
        self.normaliser = Normaliser(inputs)
        self.actor = MLP(inputs + descriptors, actions, settings.width, output_gain=0.1)
        size = inputs + descriptors + actions
        self.critics = nn.ModuleList(MLP(size, 1, settings.critic_width, hidden_dtype=dtype) for _ in range(2))
        self._learned: list[Tensor] = [*self.actor.parameters(), *self.critics.parameters()]
        self.target_actor, self.target_critics = copy.deepcopy(self.actor), copy.deepcopy(self.critics)
        self._following: list[Tensor] = [*self.target_actor.parameters(), *self.target_critics.parameters()]

    def make_optimisers(self) -> None:
        self.actor_optimiser, self.critic_optimiser = (
            torch.optim.Adam(part.parameters(), self.settings.learning_rate, fused=True)
            for part in (self.actor, self.critics)
        )

    @torch.no_grad()
    def targets(self, batch: Transitions) -> Tensor:
        """(n,) S(d, d') r + gamma min Q(s', pi(s' | d') + noise | d')"""
        settings, conditioned = self.settings, torch.cat([batch.next_states, batch.target], 1)
        noise = (_SMOOTHING * torch.randn_like(batch.actions)).clamp(-_SMOOTHING_CLIP, _SMOOTHING_CLIP)
        inputs = torch.cat([conditioned, (self.target_actor(conditioned).tanh() + noise).clamp(-1, 1)], 1)
        value = torch.minimum(*(critic(inputs)[:, 0] for critic in self.target_critics))
        reward = similarity(batch.observed, batch.target, settings.length_scale) * batch.rewards
        return reward + settings.gamma * (1 - batch.terminated) * value

    def update(self, batch: Transitions) -> Tensor:
        """One step of the critics, whose loss it returns, and every other time one of the actor."""
        targets, conditioned = self.targets(batch), torch.cat([batch.states, batch.target], 1)
        inputs = torch.cat([conditioned, batch.actions], 1)
        loss = torch.add(*(nn.functional.mse_loss(critic(inputs)[:, 0], targets) for critic in self.critics))
        descend(self.critic_optimiser, loss)
        self._updates += 1
        if self._updates % _ACTOR_DELAY == 0:
            self._ascend(self.actor_optimiser, conditioned, self.actor(conditioned).tanh())
            with torch.no_grad():
                torch._foreach_lerp_(self._following, self._learned, self.settings.tau)
        return loss.detach()

    def improve(self, optimiser: Any, layers: population.Layers, states: Tensor, descriptors: Tensor) -> None:
        """One step of each policy up the critic, conditioned on its own descriptor, over the same (n, size) states."""
        states = states.expand(len(descriptors), -1, -1)
        conditioned = torch.cat([states, descriptors[:, None].expand(-1, states.shape[1], -1)], 2)
        narrow = [(weight.to(self._dtype), bias.to(self._dtype)) for weight, bias in layers]
        self._ascend(optimiser, conditioned, population.act(narrow, states.to(self._dtype)))

    @torch.no_grad()
    def specialised(self, descriptors: Tensor) -> Tensor:
        """(n, size) genomes that act as the actor does when it is given each descriptor."""
        n, size = descriptors.shape
        layers = [(layer.weight.T.expand(n, -1, -1), layer.bias.expand(n, 1, -1)) for layer in self.actor.linears]
        weight, bias = layers[0]
        layers[0] = weight[:, :-size], bias + descriptors[:, None] @ weight[:, -size:]
        return population.flatten(layers)

    def _ascend(self, optimiser: Any, conditioned: Tensor, actions: Tensor) -> None:
        optimiser.zero_grad()
        value = self.critics[0](torch.cat([conditioned, actions], -1)).mean(-2).sum()
        (-value).backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()
