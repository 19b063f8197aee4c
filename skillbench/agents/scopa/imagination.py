"""One update of SCOPA: lines 8 to 13 of its paper's algorithm 1."""

import copy
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.networks import fast_dtype
from skillbench.agents.returns import lambda_returns
from skillbench.agents.scopa.layers import Dense, TwoHot
from skillbench.agents.scopa.objective import ObjectiveSettings, SkillObjective
from skillbench.agents.scopa.world_model import Actor, Experience, Sizes, WorldModel
from skillbench.errors import SolverError

_RANGE_DECAY = 0.99


class UpdateSettings(ObjectiveSettings, Sizes):
    gamma: float = Field(0.97, ge=0, lt=1, description="discount for each step of the model")
    return_lambda: float = Field(0.95, ge=0, le=1, description="the lambda of the returns")
    horizon: int = Field(15, ge=1, le=1000, description="H: steps of each imagined rollout")
    rollouts: int = Field(
        256, ge=1, le=65_536, description="N: imagined rollouts in an update, each with a fresh skill"
    )
    model_learning_rate: float = Field(1e-3, gt=0, le=1, description="of the world model")
    actor_learning_rate: float = Field(3e-4, gt=0, le=1, description="of the actor")
    critic_learning_rate: float = Field(5e-4, gt=0, le=1, description="of the value and successor features")
    entropy: float = Field(3e-4, ge=0, description="weight of the entropy bonus")
    target_rate: float = Field(0.02, gt=0, le=1, description="tau: how fast the slow critic follows")
    bins: int = Field(32, ge=2, le=1024, description="of each two-hot head")
    bin_limit: float = Field(8.0, gt=0, le=40, description="the outermost bin, in symlog")
    bfloat16: bool = Field(True, description="use it in hidden layers, if the hardware has it")


class Imagination(nn.Module):
    """The world model, the actor and the critic, whose heads are the value and the objective's sums."""

    return_range: Tensor

    def __init__(
        self, observations: int, actions: int, features: int, objective: SkillObjective, settings: UpdateSettings
    ) -> None:
        super().__init__()
        self.settings, self.objective = settings, objective
        self.two_hot = TwoHot(settings.bins, settings.bin_limit)
        self.model = WorldModel(observations, actions, features, settings, self.two_hot)
        self.actor = Actor(features, actions, settings)
        outputs = (1 + objective.size) * settings.bins
        self.critic = Dense(settings.latent + features, settings.width, settings.depth, outputs, zero=True)
        self.slow_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.register_buffer("return_range", torch.zeros(()))

    def make_optimisers(self) -> dict[str, Any]:
        """Call it once the networks are on their device."""
        self._optimisers = {
            name: torch.optim.Adam(
                getattr(self, name).parameters(), getattr(self.settings, f"{name}_learning_rate"), eps=eps, fused=True
            )
            for name, eps in (("model", 1e-8), ("actor", 1e-8), ("critic", 1e-5))
        }
        return self._optimisers | {"multiplier": self.objective.optimiser}

    def update(self, experience: Experience, skill: Tensor) -> dict[str, float]:
        """Fit the model to `experience`, then the rest to one imagined rollout for each of the (N, d) skills."""
        device, settings = skill.device, self.settings
        halved = settings.bfloat16 and fast_dtype(device) is torch.bfloat16
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            model_loss, latents = self.model.loss(experience)
        self._descend(model=model_loss)

        starts = torch.randperm(max(experience.fell.numel(), len(skill)), device=device)[: len(skill)]
        starts %= experience.fell.numel()
        # Frozen, so that gradients pass through the dynamics without being gathered for its weights.
        self.model.requires_grad_(False)
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            losses, distance = self._behaviour(latents.flatten(0, 1)[starts], experience.fell.flatten()[starts], skill)
        self._descend(**losses)
        self.model.requires_grad_(True)
        self.objective.update_multiplier(skill, distance)
        with torch.no_grad():
            for slow, fast in zip(self.slow_critic.parameters(), self.critic.parameters(), strict=True):
                slow.lerp_(fast, settings.target_rate)
        figures = {f"{name}_loss": loss for name, loss in {"model": model_loss, **losses}.items()}
        figures |= {"multiplier": self.objective.multiplier(skill).mean(), "imagined_distance": distance.mean()}
        return {name: value.item() for name, value in figures.items()}

    def _behaviour(self, start: Tensor, fell: Tensor, skill: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """The actor's and critic's losses, and the critic's (N,) distance at each start."""
        settings, objective, unit_skill = self.settings, self.objective, self.objective.unit(skill)
        path, entropies = [start], []
        for _ in range(settings.horizon):
            action, entropy = self.actor(path[-1].detach(), unit_skill)
            path.append(self.model.dynamics.imagine(path[-1], action))
            entropies.append(entropy)
        latents = torch.stack(path)
        reward, features, falls = self.model.predict(latents[1:])
        inputs = self.actor.join(latents, unit_skill.expand(len(path), -1, -1))
        logits = self.critic(inputs)
        values = self.two_hot.mean(logits)

        cumulants = torch.cat([reward[..., None], objective.cumulants(features, skill, falls)], -1)
        returns = lambda_returns(cumulants, values[1:], settings.gamma * (1 - falls[..., None]), settings.return_lambda)
        with torch.no_grad():
            reach = torch.cat([1 - fell[None], settings.gamma * (1 - falls[:-1])]).cumprod(0)
            low, high = returns[..., 0].quantile(returns.new_tensor([0.05, 0.95]))
            self.return_range.lerp_(high - low, 1 - _RANGE_DECAY)
            slow_values = self.two_hot.mean(self.slow_critic(inputs[:-1]))
        advantage = (returns[..., 0] - values[:-1, :, 0].detach()) / self.return_range.clamp_min(1)
        gain = objective.mix(skill, advantage, objective.distance(returns[..., 1:]))
        losses = {
            "actor": -(reach * (gain + settings.entropy * torch.stack(entropies))).mean(),
            "critic": (reach * self.two_hot.loss(logits[:-1], returns, slow_values)).mean(),
        }
        return losses, objective.distance(values[0, :, 1:].detach())

    def _descend(self, **losses: Tensor) -> None:
        """Each loss moves only its own network, so one forward pass of the critic serves both it and the actor."""
        for index, (name, loss) in enumerate(losses.items(), 1):
            parameters = list(getattr(self, name).parameters())
            self._optimisers[name].zero_grad()
            loss.backward(inputs=parameters, retain_graph=index < len(losses))
            if not (loss + nn.utils.clip_grad_norm_(parameters, 100.0, foreach=True)).isfinite():
                raise SolverError(f"the {name}'s loss or its gradient is not finite")
        for name in losses:
            self._optimisers[name].step()
