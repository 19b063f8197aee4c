"""What the discovery agents share: one-hot skills, and a reward that is learned beside the policy."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from skillbench.agents.base import Job
from skillbench.agents.model_free import ModelFree, ModelFreeSettings
from skillbench.agents.networks import MLP, Normaliser, fit
from skillbench.agents.training_env import Step
from skillbench.errors import SolverError
from skillbench.skills import MAX_SKILLS, OneHot
from skillbench.tasks import DiscoveryTask, Task
from skillbench.threads import torch_threads

_PARTICLES = 256
_NEIGHBOURS = 8
_RESOLUTION = 0.1
"""The c of equation 98, in the units of a `Batch`."""


class Batch(NamedTuple):
    """n transitions. Features are centred and share one scale, which keeps their geometry."""

    features: Tensor
    """(n, features), before the step."""
    next_features: Tensor
    """(n, features), after it."""
    skill: Tensor
    """(n, skills), one-hot."""

    def sample(self, size: int) -> Batch:
        rows = torch.randperm(len(self.skill), device=self.skill.device)[:size]
        return Batch(*(field[rows] for field in self))


class DiscoverySettings(ModelFreeSettings):
    n_skills: int = Field(8, ge=2, le=MAX_SKILLS, description="a result ranks only with the task's own number")
    objective_width: int = Field(128, ge=1, le=4096, description="units in each hidden layer of the reward's networks")
    objective_sharpness: float = Field(0.0, ge=0, le=100, description="as `sharpness`, for the reward's networks")
    objective_learning_rate: float = Field(1e-3, gt=0, le=1, description="of the reward's networks")
    objective_passes: float = Field(0.5, gt=0, le=100, description="their passes over each new batch")
    state_entropy: float = Field(0.0, ge=0, description="weight of a nearest-neighbour bonus for rarely seen states")
    exploration: float = Field(0.0, ge=0, description="more of that weight at the start, fading linearly")
    exploration_share: float = Field(0.7, gt=0, le=1, description="the share of the budget over which it fades")
    differences: bool = Field(False, description="pay the change in a state's reward, not its level")
    compass: bool = Field(False, description="the policy sees its skill as one of evenly spread directions")
    alive: float = Field(0.0, ge=0, description="paid for each step, in deviations of the reward")


class Discovery(ModelFree):
    """An objective defines `networks`, `loss`, and `state_reward` or `transition_reward`."""

    Settings: ClassVar[type[Any]] = DiscoverySettings
    tuned = {
        "control": {"alive": 2.0},
        "Ant": {"stiffness": 0.0, "damping": 0.0},
        "TreeMaze": {
            "width": 128,
            "sharpness": 4.0,
            "learning_rate": 3e-3,
            "gamma": 0.9,
            "rollout_steps": 16,
            "initial_log_std": -0.5,
            "entropy": 0.05,
            "entropy_decay": 0.0,
        },
        "AntXY": {
            "differences": True,
            "compass": True,
            "gamma": 0.99,
            "initial_log_std": -1.4,
            "effort": 0.1,
            "entropy": 0.003,
        },
        "off-policy": {"width": 64},
    }

    def __init__(self, job: Job, settings: Any) -> None:
        super().__init__(job, settings)
        self.n_skills = settings.n_skills
        self.n_features = self.training_env.n_features
        with torch_threads(1):
            self.nets = nn.ModuleDict(self.networks())
        self.nets.to(settings.device)
        self._features = Normaliser(self.n_features, memory=100).to(settings.device)
        self._rewards = Normaliser(1, memory=10).to(settings.device)
        parameters = [{"params": list(self.nets.parameters())}]  # a group may be empty, a list may not
        self._optimiser = torch.optim.Adam(parameters, settings.objective_learning_rate, fused=True)

    @classmethod
    def defaults(cls, task: Task, chosen: Mapping[str, Any]) -> dict[str, Any]:
        own = {"n_skills": task.skills.size} if isinstance(task, DiscoveryTask) else {}
        return own | super().defaults(task, chosen)

    @abstractmethod
    def networks(self) -> dict[str, nn.Module]:
        """What the objective trains. They become `self.nets`."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """The scalar that those networks minimise."""

    def state_reward(self, features: Tensor, skill: Tensor, particles: Batch) -> Tensor:
        """(n,) rewards for being at `features`. `particles` is a small sample of all skills' recent transitions."""
        return features.new_zeros(len(features))

    def transition_reward(self, batch: Batch) -> Tensor:
        """(n,) rewards that depend on the move."""
        return batch.skill.new_zeros(len(batch.skill))

    def mlp(self, outputs: int, inputs: int | None = None) -> MLP:
        """A network of the configured size, by default on the features."""
        settings = self.settings
        return MLP(
            inputs or self.n_features,
            outputs,
            settings.objective_width,
            output_gain=0.1,
            sharpness=settings.objective_sharpness,
        )

    def scaled(self, features: Tensor) -> Tensor:
        """The environment's features in the units of a `Batch`."""
        return (features - self._features.mean) / self._features.std.square().mean().sqrt()

    def relabel(self, observations: Tensor, next_observations: Tensor, rewards: Tensor) -> Tensor:
        """Fit the objective to these transitions, then score them. PPO calls it on a rollout, the rest on a sample."""
        settings, env = self.settings, self.training_env
        self._features.update(next_observations[:, env.feature_columns])
        before, after = (self.scaled(x[:, env.feature_columns]) for x in (observations, next_observations))
        batch = Batch(before, after, observations[:, env.skill_columns])

        if self.nets:
            fit(self._optimiser, lambda size: self.loss(batch.sample(size)), settings.objective_passes * len(before))

        with torch.no_grad():
            particles = batch.sample(_PARTICLES)
            reward = self._level(after, batch.skill, particles)
            if settings.differences:
                # The discounted sums of a level and of its changes differ only by a factor and a constant, so the best
                # policy is the same. Changes are far easier to learn from where states drift without bound.
                reward = (reward - self._level(before, batch.skill, particles)) / (1 - settings.gamma)
            reward = reward + self.transition_reward(batch)
            if reward.shape != (len(before),) or not reward.isfinite().all():
                raise SolverError(f"at step {self.steps:,} the rewards are not {len(before)} finite numbers")
            self._rewards.update(reward)
            return rewards + self._rewards(reward[:, None])[:, 0]

    def step_reward(self, step: Step) -> np.ndarray:
        """The task's own reward is never seen."""
        return self.settings.alive - self.costs(step)

    def skill_space(self) -> OneHot:
        return OneHot(self.settings.n_skills)

    def encoder_options(self) -> dict[str, Any]:
        return {"skill": "compass"} if self.settings.compass else {}

    def parts(self) -> dict[str, Any]:
        scales = {"feature_scale": self._features, "reward_scale": self._rewards}
        return super().parts() | scales | {"nets": self.nets, "optimiser": self._optimiser}

    def figures(self) -> dict[str, float]:
        return super().figures() | ({"intrinsic_reward": self._rewards.mean.item()} if self._rewards.batches else {})

    def _level(self, features: Tensor, skill: Tensor, particles: Batch) -> Tensor:
        reward = self.state_reward(features, skill, particles)
        settings = self.settings
        fading = max(1 - self.steps / (settings.exploration_share * self.job.steps), 0)
        if weight := settings.state_entropy + settings.exploration * fading:
            reward = reward + weight * particle_entropy(features, particles.next_features)
        return reward


def particle_entropy(states: Tensor, particles: Tensor, k: int = _NEIGHBOURS) -> Tensor:
    """(n,): each state's term of equation 98, the log of its mean distance to the `k` nearest particles."""
    nearest = torch.cdist(states, particles).topk(min(k, len(particles)), largest=False, sorted=False).values
    return (_RESOLUTION + nearest.mean(1)).log()


def own(scores: Tensor, skill: Tensor) -> Tensor:
    """(n,): of (n, skills) scores, each row's for its own skill."""
    return (scores * skill).sum(1)


def others(scores: Tensor, skill: Tensor) -> Tensor:
    """(n,): each row's mean over the other skills."""
    return (scores * (1 - skill)).sum(1) / (skill.shape[1] - 1)
