"""`smerl` and `reverse-smerl`: a continuous DIAYN reward, gated by the episode's return (SCOPA paper, appendix D.1).

After Kumar et al., "One Solution is Not All You Need" (2020), and Zahavy et al., "Discovering Policies with DOMiNO"
(2022).
"""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from skillbench.agents.base import Job
from skillbench.agents.blind import Blind
from skillbench.agents.model_free import ModelFree, ModelFreeSettings
from skillbench.agents.networks import MLP, fit, to_numpy
from skillbench.agents.policies import MappedPolicy
from skillbench.errors import InputError
from skillbench.skills import Box
from skillbench.threads import torch_threads


class SmerlSettings(ModelFreeSettings):
    best_return: float | None = Field(None, description="R*: the best known return of the task")
    margin: float = Field(0.1, ge=0, description="epsilon, as a share of R*")
    diversity: float = Field(10.0, ge=0, description="alpha: the scale of the diversity reward")
    latents: int = Field(2, ge=1, le=16, description="the size of the latent")
    objective_width: int = Field(64, ge=1, le=4096, description="units in each hidden layer of the discriminator")
    objective_learning_rate: float = Field(1e-3, gt=0, le=1, description="of the discriminator")
    objective_passes: float = Field(0.5, gt=0, le=100, description="its passes over each new batch")


class Smerl(ModelFree):
    Settings = SmerlSettings
    tuned = {
        "control": {"diversity": 150.0},
        # `blind`'s settings, and its mean return at 10M steps, which does not depend on the features.
        "Walker": {"best_return": 6200.0},
        "Ant": Blind.tuned["Ant"] | {"best_return": 6200.0},
        "Humanoid": Blind.tuned["Humanoid"] | {"best_return": 8600.0},
    }

    def __init__(self, job: Job, settings: Any) -> None:
        if settings.best_return is None:
            raise InputError(f"{job.agent} needs the best known return of {job.task.name}: --set best_return=R")
        super().__init__(job, settings)
        task: Any = job.task
        low, high = (torch.tensor(x, device=settings.device).float() for x in (task.skills.low, task.skills.high))
        self._centre, self._half_range = (low + high) / 2, (high - low) / 2
        with torch_threads(1):
            self.discriminator = MLP(len(low), settings.latents, settings.objective_width, output_gain=0.1)
        self.discriminator.to(settings.device)
        self._optimiser = torch.optim.Adam(self.discriminator.parameters(), settings.objective_learning_rate)

    @staticmethod
    def gated(task_reward: Tensor, diversity: Tensor, near_best: Tensor) -> Tensor:
        """r + 1(R >= R* - epsilon) alpha r~"""
        return task_reward + near_best * diversity

    def information(self, features: Tensor, latent: Tensor) -> Tensor:
        """(n,) log q(z | phi) - log p(z). Both are unit Gaussians, and p is centred, so knowing nothing earns 0."""
        mean = self.discriminator((features - self._centre) / self._half_range)
        return (latent.square() - (latent - mean).square()).sum(1) / 2

    def near_best(self, latent: Tensor) -> Tensor:
        """(n,): whether R >= R* - epsilon.

        A rollout is learned from long before its episodes end, so R is that of the recent episode nearest in latent.
        """
        settings, episodes = self.settings, torch.as_tensor(self.training_env.latest).to(latent)
        episodes = episodes[episodes[:, 0] > 0]
        if not len(episodes):
            return torch.zeros_like(latent[:, 0], dtype=torch.bool)
        returns = episodes[torch.cdist(latent, episodes[:, -settings.latents :]).argmin(1), 1]
        return returns >= settings.best_return - settings.margin * abs(settings.best_return)

    def relabel(self, observations: Tensor, next_observations: Tensor, rewards: Tensor) -> Tensor:
        env = self.training_env
        features, latent = next_observations[:, env.feature_columns], observations[:, env.skill_columns]

        def loss_on(size: int) -> Tensor:
            rows = torch.randint(len(latent), (size,), device=latent.device)
            return -self.information(features[rows], latent[rows]).mean()

        fit(self._optimiser, loss_on, self.settings.objective_passes * len(latent))
        with torch.no_grad():
            information, near_best = self.information(features, latent), self.near_best(latent)
        self.algorithm.logger.record("train/diversity", information.mean().item())
        self.algorithm.logger.record("train/near_best", near_best.float().mean().item())
        return self.gated(rewards, self.settings.diversity * information, near_best)

    def skill_space(self) -> Box:
        return Box([-1] * self.settings.latents, [1] * self.settings.latents, 1)

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"discriminator": self.discriminator, "optimiser": self._optimiser}

    def state(self) -> dict[str, Any]:
        return super().state() | {"episodes": torch.from_numpy(self.training_env.latest)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.training_env.latest[:] = state["episodes"].numpy()

    def policy(self) -> MappedPolicy:
        """It serves a request for features z with the latent mu(z), the discriminator's mean."""
        (weight, bias), *rest = self.discriminator.export()
        weight = weight / to_numpy(self._half_range)
        first = weight, bias - weight @ to_numpy(self._centre)
        return MappedPolicy.around(super().policy(), [first, *rest])


class ReverseSmerl(Smerl):
    tuned = {"control": {"diversity": 10.0}}

    @staticmethod
    def gated(task_reward: Tensor, diversity: Tensor, near_best: Tensor) -> Tensor:
        """1(R < R* - epsilon) r + alpha r~"""
        return ~near_best * task_reward + diversity
