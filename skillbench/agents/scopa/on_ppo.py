"""`scopa-ppo` and its ablations: SCOPA's objective, with the batched simulator in place of imagination."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from pydantic import Field
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from skillbench.agents.model_free import ModelFree, ModelFreeSettings
from skillbench.agents.ppo import BatchedPPO, Rollout, standardise
from skillbench.agents.scopa.objective import FIXED_LAMBDA, SCOPA, SEP_Z, UVFA, ObjectiveSettings, SkillObjective
from skillbench.agents.training_env import TrainingEnv
from skillbench.tasks import Task


class ConstrainedPPO(BatchedPPO):
    """The critic's first head is the value. The rest are the sums of the objective's cumulants."""

    def __init__(self, env: VecEnv, settings: Any, objective: SkillObjective, layout: TrainingEnv, seed: int) -> None:
        self.objective, self._layout = objective, layout
        heads = 1 + objective.size
        super().__init__(env, settings, inputs=layout.n_inputs, heads=heads, seed=seed, device=settings.device)

    def returns(self, rollout: Rollout, next_values: Tensor) -> Tensor:
        reached, layout = rollout.next_observations, self._layout
        features, skill = reached[..., layout.feature_columns], reached[..., layout.skill_columns]
        cumulants = self.objective.cumulants(features, skill, rollout.terminated.float())
        return self._lambda_returns(rollout, torch.cat([rollout.rewards[..., None], cumulants], -1), next_values)

    def advantages(self, rollout: Rollout, values: Tensor, returns: Tensor) -> Tensor:
        """Each term of equation 4, less the critic's own estimate of it. Standardised, they need no common unit."""
        objective, skill = self.objective, rollout.observations[..., self._layout.skill_columns]
        expected, reached = objective.distance(values[..., 1:]), objective.distance(returns[..., 1:])
        objective.update_multiplier(skill, expected)
        self.logger.record("train/multiplier", objective.multiplier(skill).mean().item())
        performance = super().advantages(rollout, values, returns)
        return standardise(objective.mix(skill, performance, standardise(reached - expected)))


class ScopaPPOSettings(ObjectiveSettings, ModelFreeSettings):
    learner: Literal["ppo"] = Field("ppo", description="ppo alone")


class ScopaPPO(ModelFree):
    Settings = ScopaPPOSettings
    corner = SCOPA
    tuned = {
        "control": {"multiplier_cap": 0.92, "multiplier_learning_rate": 0.02, "entropy": 0.003},
        "Ant": {"multiplier_cap": 0.7, "sample_actions": True},
        "AntFeetContact": {"stiffness": 0.0, "damping": 0.0},  # with the reflex, it runs and ignores the skill
        "Humanoid": {
            "multiplier_cap": 0.8,
            "stiffness": 2.5,
            "damping": 0.04,
            "posture": 4.0,
            "rollout_steps": 16,
            "gae_lambda": 0.92,
        },
        "HumanoidJump": {
            "multiplier_cap": 0.75,
            "fall_distance": 0.2,
            "stiffness": 1.0,
            "damping": 0.01,
            "posture": 3.0,
            "gamma": 0.985,
            "gae_lambda": 0.95,
        },
        "AntVelocity": {
            "multiplier_cap": 0.95,
            "fall_distance": 0.7,
            "gamma": 0.95,
            "gae_lambda": 0.9,
            "rollout_steps": 16,
            "leg_first": True,
            "alignment": 15.0,
            "initial_log_std": -1.2,
            "sample_actions": False,
        },
    }

    @classmethod
    def defaults(cls, task: Task, chosen: Mapping[str, Any]) -> dict[str, Any]:
        # An untrained policy misses every skill, and PPO updates the multiplier too seldom to learn that in time.
        return {"multiplier": cls.corner.fixed_multiplier or 0.9} | super().defaults(task, chosen)

    def build(self, env: VecEnv) -> ConstrainedPPO:
        torch.manual_seed(self.job.seed)
        self.objective = SkillObjective(self.corner, self.job.task, self.settings.gamma, self.settings)
        self.objective.to(self.settings.device)
        return ConstrainedPPO(env, self.settings, self.objective, self.training_env, self.job.seed)

    def parts(self) -> dict[str, Any]:
        return {"objective": self.objective, "multiplier_optimiser": self.objective.optimiser}


class FixedLambdaPPO(ScopaPPO):
    corner = FIXED_LAMBDA


class SepZPPO(ScopaPPO):
    corner = SEP_Z


class UvfaPPO(ScopaPPO):
    corner = UVFA
