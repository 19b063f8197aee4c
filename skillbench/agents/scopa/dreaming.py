"""`scopa` and its ablations, trained in a world model."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field
from stable_baselines3.common.vec_env import VecEnv

from skillbench.agents.learner import Learner
from skillbench.agents.scopa.algorithm import AlgorithmSettings, WorldModelSCOPA
from skillbench.agents.scopa.latent_policy import LatentPolicy
from skillbench.agents.scopa.objective import FIXED_LAMBDA, SCOPA, SEP_Z, UVFA
from skillbench.tasks import Task

# Table E.4, and the sizes and rates of the authors' code.
PAPER = {
    "deterministic": 512,
    "categoricals": 32,
    "classes": 32,
    "width": 512,
    "action_repeat": 1,
    "gamma": 0.997,
    "horizon": 15,
    "rollouts": 1024,
    "sequences": 16,
    "sequence_length": 64,
    "steps_per_update": 32,
    "n_envs": 16,
    "model_learning_rate": 1e-4,
    "actor_learning_rate": 3e-5,
    "critic_learning_rate": 3e-5,
    "multiplier_learning_rate": 3e-5,
    "multiplier_cap": 1.0,
    "entropy": 3e-4,
    "target_rate": 0.005,
    "bins": 255,
    "bin_limit": 20.0,
    "sample_actions": True,
}


class ScopaSettings(AlgorithmSettings):
    preset: Literal["laptop", "paper"] = Field("laptop", description="laptop, or paper for the authors' sizes on a GPU")


class Scopa(Learner):
    Settings = ScopaSettings
    corner = SCOPA
    budget = 1_000_000
    tuned = {
        "control": {"n_envs": 16, "multiplier_cap": 0.9, "sample_actions": True},
        "Walker": {"action_repeat": 4},
        "Humanoid": {"action_repeat": 2},
        "paper": PAPER,
    }

    @classmethod
    def scopes(cls, task: Task, chosen: Mapping[str, Any]) -> list[str | None]:
        return super().scopes(task, chosen) + ["paper"] * (chosen.get("preset") == "paper")

    def encoder_options(self) -> dict[str, Any]:
        return {"skill": "hidden"}  # the world does not depend on the skill; only the actor and critic see it

    def build(self, env: VecEnv) -> WorldModelSCOPA:
        return WorldModelSCOPA(env, self.settings, self.corner, self.job.task, self.training_env, self.job.seed)

    def parts(self) -> dict[str, Any]:
        return super().parts() | self.algorithm.optimisers

    def figures(self) -> dict[str, float]:
        figures = super().figures()
        figures.pop("episode_distance", None)  # the skill changes within an episode
        return figures

    def policy(self) -> LatentPolicy:
        limit = self.algorithm.action_space.high
        return LatentPolicy.assemble(
            self.domain, self.encoder, self.algorithm.policy, limit, self.settings.sample_actions
        )


class FixedLambda(Scopa):
    corner = FIXED_LAMBDA


class SepZ(Scopa):
    corner = SEP_Z


class Uvfa(Scopa):
    corner = UVFA
