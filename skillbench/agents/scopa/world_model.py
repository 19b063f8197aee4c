"""The recurrent state-space model of DreamerV3, with a head for the features (SCOPA paper, section 4.2)."""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.base import Settings
from skillbench.agents.networks import Normaliser
from skillbench.agents.scopa.layers import Dense, TwoHot

UNIFORM_MIX = 0.01
FREE_NATS = 1.0
DYNAMICS_SCALE = 0.5
REPRESENTATION_SCALE = 0.1
STD_RANGE = (0.1, 1.0)


class Sizes(Settings):
    """They are stored in policy files."""

    deterministic: int = Field(128, ge=1, le=8192, description="recurrent units")
    categoricals: int = Field(16, ge=1, le=128, description="discrete variables in the latent state")
    classes: int = Field(8, ge=2, le=128, description="values of each")
    width: int = Field(128, ge=1, le=4096, description="units in each hidden layer")
    depth: int = Field(2, ge=1, le=8, description="hidden layers of the encoder, heads, actor and critics")
    action_repeat: int = Field(1, ge=1, le=100, description="environment steps in one step of the model")

    @property
    def latent(self) -> int:
        return self.deterministic + self.categoricals * self.classes


class Experience(NamedTuple):
    """(time, batch, ...). Entry t is a state, with the action that led to it and what that action earned."""

    observation: Tensor
    action: Tensor
    reward: Tensor
    features: Tensor
    first: Tensor
    fell: Tensor


class Dynamics(nn.Module):
    """A latent state is [deterministic part, one-hot categoricals], in one vector."""

    def __init__(self, observations: int, actions: int, sizes: Sizes) -> None:
        super().__init__()
        self.sizes, stochastic, width = sizes, sizes.categoricals * sizes.classes, sizes.width
        self.normaliser = Normaliser(observations)
        self.encoder = Dense(observations, width, sizes.depth)
        self.mixer = Dense(stochastic + actions, width, 1)
        gates = 3 * sizes.deterministic
        self.gates = nn.Sequential(nn.Linear(width + sizes.deterministic, gates, bias=False), nn.LayerNorm(gates, 1e-3))
        self.prior = Dense(sizes.deterministic, width, 1, stochastic)
        self.posterior = Dense(sizes.deterministic + width, width, 1, stochastic)

    def embed(self, observation: Tensor) -> Tensor:
        return self.encoder(self.normaliser(observation))

    def imagine(self, latent: Tensor, action: Tensor) -> Tensor:
        """The next latent state, with nothing observed."""
        memory = self._recur(latent, action)
        return self._sample(memory, self.probabilities(self.prior(memory)))

    def observe(
        self, latent: Tensor, action: Tensor, embedding: Tensor, first: Tensor, uniform: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The next latent state and its posterior. Where `first` is 1, nothing is left of the episode before."""
        carried = 1 - first[:, None]
        memory = self._recur(latent * carried, action * carried)
        posterior = self.probabilities(self.posterior(torch.cat([memory, embedding], -1)))
        return self._sample(memory, posterior, uniform), posterior

    def probabilities(self, logits: Tensor) -> Tensor:
        """(..., classes, categoricals). With the classes on the outer axis, a CPU's softmax runs on whole vectors."""
        softmax = logits.unflatten(-1, (self.sizes.classes, -1)).softmax(-2)
        return (1 - UNIFORM_MIX) * softmax + UNIFORM_MIX / self.sizes.classes

    def _recur(self, latent: Tensor, action: Tensor) -> Tensor:
        memory, sample = latent.split([self.sizes.deterministic, latent.shape[-1] - self.sizes.deterministic], -1)
        mixed = self.mixer(torch.cat([sample, action], -1))
        reset, candidate, update = self.gates(torch.cat([mixed, memory], -1)).float().chunk(3, -1)
        return memory.lerp((reset.sigmoid() * candidate).tanh(), (update - 1).sigmoid())

    def _sample(self, memory: Tensor, probabilities: Tensor, uniform: Tensor | None = None) -> Tensor:
        """By the inverse distribution function, with a straight-through gradient."""
        with torch.no_grad():
            uniform = torch.rand_like(probabilities[:, :1]) if uniform is None else uniform
            chosen = (probabilities[:, :-1].cumsum(1) < uniform).sum(1, keepdim=True)
            offset = (-probabilities).scatter_add_(1, chosen, torch.ones_like(uniform))
        return torch.cat([memory, (probabilities + offset).flatten(1)], -1)


class Actor(nn.Module):
    def __init__(self, skills: int, actions: int, sizes: Sizes) -> None:
        super().__init__()
        self.network = Dense(sizes.latent + skills, sizes.width, sizes.depth, 2 * actions, zero=True)
        # A few skill inputs among hundreds would start out all but unseen.
        self._skill_gain = (sizes.categoricals / skills) ** 0.5

    def forward(self, latent: Tensor, unit_skill: Tensor, noise: Tensor | float | None = None) -> tuple[Tensor, Tensor]:
        """Actions in [-1, 1], clipped so that a gradient still passes, and their entropy up to a constant."""
        mean, spread = self.network(self.join(latent, unit_skill)).chunk(2, -1)
        std = STD_RANGE[0] + (STD_RANGE[1] - STD_RANGE[0]) * spread.sigmoid()
        action = mean.tanh() + std * (torch.randn_like(std) if noise is None else noise)
        return action / action.detach().abs().clamp_min(1), std.log().sum(-1)

    def join(self, latent: Tensor, unit_skill: Tensor) -> Tensor:
        return torch.cat([latent, self._skill_gain * unit_skill], -1)


class WorldModel(nn.Module):
    def __init__(self, observations: int, actions: int, features: int, sizes: Sizes, two_hot: TwoHot) -> None:
        super().__init__()
        self.dynamics, self._two_hot = Dynamics(observations, actions, sizes), two_hot
        self.decoder = Dense(sizes.latent, sizes.width, sizes.depth, observations)
        self._splits = [len(two_hot.bins), features, 1]
        self.heads = Dense(sizes.latent, sizes.width, sizes.depth, sum(self._splits), zero=True)
        self.feature_scale = Normaliser(features)

    def predict(self, latent: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The (...) reward, (..., d) features and (...) chance of a fall, on reaching `latent`."""
        reward, features, fell = self.heads(latent).split(self._splits, -1)
        scale = self.feature_scale
        return self._two_hot.mean(reward)[..., 0], features * scale.std + scale.mean, fell[..., 0].sigmoid()

    def filter(self, experience: Experience) -> tuple[Tensor, Tensor]:
        """(time, batch, ...) latent states and posteriors."""
        latent = experience.action.new_zeros(experience.action.shape[1], self.dynamics.sizes.latent)
        latents, posteriors = [], []
        for step in zip(experience.action, self.dynamics.embed(experience.observation), experience.first, strict=True):
            latent, posterior = self.dynamics.observe(latent, *step)
            latents.append(latent)
            posteriors.append(posterior)
        return torch.stack(latents), torch.stack(posteriors)

    @torch.no_grad()
    def forecast_error(self, experience: Experience, ahead: int) -> float | None:
        """The squared error of the last features when imagined from `ahead` steps before, over that of their mean.

        Below 1, the model knows something. None if every sequence crosses into another episode, or nothing varies.
        """
        latent = self.filter(Experience(*(field[:-ahead] for field in experience)))[0][-1]
        for action in experience.action[-ahead:]:
            latent = self.dynamics.imagine(latent, action)
        unbroken = ~experience.first[-ahead:].bool().any(0)
        imagined, real = self.predict(latent)[1][unbroken], experience.features[-1, unbroken]
        ratio = (imagined - real).square().sum() / (real - real.mean(0)).square().sum()
        return ratio.item() if ratio.isfinite() else None

    def loss(self, experience: Experience) -> tuple[Tensor, Tensor]:
        """The scalar loss, and the latent states."""
        dynamics = self.dynamics
        latents, posterior = self.filter(experience)
        prior = dynamics.probabilities(dynamics.prior(latents[..., : dynamics.sizes.deterministic]))
        reward, features, fell = self.heads(latents).split(self._splits, -1)
        seen = (self.decoder(latents) - dynamics.normaliser(experience.observation)).square().sum(-1)
        earned = (
            self._two_hot.loss(reward, experience.reward[..., None])
            + (features - self.feature_scale(experience.features)).square().sum(-1)
            + nn.functional.binary_cross_entropy_with_logits(fell[..., 0], experience.fell, reduction="none")
        )
        regularisation = DYNAMICS_SCALE * _kl(posterior.detach(), prior) + REPRESENTATION_SCALE * _kl(
            posterior, prior.detach()
        )
        # No action led to an episode's first state, so it earned nothing that could be predicted.
        return (seen + (1 - experience.first) * earned + regularisation).mean(), latents.detach()


def _kl(first: Tensor, second: Tensor) -> Tensor:
    return (first * (first / second).log()).sum((-1, -2)).clamp_min(FREE_NATS)
