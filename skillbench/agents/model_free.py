"""The agent that a reward is plugged into. It runs on PPO, SAC, TQC or CrossQ."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from stable_baselines3.common.vec_env import VecEnv

from skillbench.agents import off_policy
from skillbench.agents.encoding import Encoder
from skillbench.agents.learner import Learner, LearnerSettings
from skillbench.agents.policies import NetworkPolicy
from skillbench.agents.ppo import BatchedPPO, PPOSettings, Relabel
from skillbench.agents.training_env import Step
from skillbench.errors import InputError
from skillbench.tasks import Task

_UNSTEADINESS = np.array([1.0, 0.1, 0.1])
_UPRIGHT_HEIGHT, _FALLEN_HEIGHT = 1.25, 1.0
"""Of Humanoid's torso, in metres."""


class ModelFreeSettings(PPOSettings, LearnerSettings):
    learner: Literal["ppo", "sac", "tqc", "crossq"] = Field("ppo", description="ppo, sac, tqc or crossq")
    buffer_size: int = Field(200_000, ge=1, le=10**7, description="off-policy: transitions kept")
    warm_up: int = Field(10_000, ge=0, description="off-policy: random steps before the first update")
    updates: int = Field(1, ge=1, le=10_000, description="off-policy: updates after each step of all environments")
    stiffness: float = Field(0.0, ge=0, description="reflex: action for each radian that a joint is off its stance")
    damping: float = Field(0.0, ge=0, description="reflex: action against each radian a second of a joint")
    effort: float = Field(0.0, ge=0, description="charged for the squared action")
    steadiness: float = Field(0.0, ge=0, description="charged for the bouncing and rocking of a free torso")
    posture: float = Field(0.0, ge=0, description="Humanoid: the most that is charged for leaning and sinking")
    alignment: float = Field(0.0, ge=0, description="Ant, on skills with a direction: charged for facing askew")
    haste: float = Field(0.0, ge=0, description="more weight on the task's reward, up to `pace` a step")
    pace: float = Field(2.0, description="the reward above which `haste` pays no more")
    pace_growth: float = Field(0.0, ge=0, description="how much lower that is at the start")


class ModelFree(Learner):
    """A subclass changes `step_reward` for a fixed reward, or `relabel` for one that is itself learned."""

    Settings: ClassVar[type[Any]] = ModelFreeSettings
    tuned = {"Ant": {"gamma": 0.98, "stiffness": 0.8, "damping": 0.06}, "off-policy": {"batch_size": 256, "width": 128}}
    relabel: Relabel | None = None

    @classmethod
    def scopes(cls, task: Task, chosen: Mapping[str, Any]) -> list[str | None]:
        return super().scopes(task, chosen) + ["off-policy"] * (chosen.get("learner", "ppo") != "ppo")

    @property
    def on_policy(self) -> bool:
        return self.settings.learner == "ppo"

    def build(self, env: VecEnv) -> Any:
        build = BatchedPPO if self.on_policy else off_policy.build
        inputs, settings = self.training_env.n_inputs, self.settings
        return build(env, settings, inputs=inputs, relabel=self.relabel, seed=self.job.seed, device=settings.device)

    def _encoder(self) -> Encoder:
        reflex = self.settings.stiffness, self.settings.damping
        task = self.job.task
        if any(reflex) and task.robot not in ("Ant", "Humanoid"):
            raise InputError(f"stiffness and damping are for Ant's and Humanoid's tasks, and {task.name} is not one")
        if self.settings.posture and task.robot != "Humanoid":
            raise InputError(f"posture is for Humanoid's tasks, and {task.name} is not one")
        return super()._encoder().model_copy(update={"reflex": reflex if any(reflex) else None})

    def step_reward(self, step: Step) -> np.ndarray:
        settings = self.settings
        pace = settings.pace - settings.pace_growth * (1 - self.steps / self.job.steps)
        return step.task_reward + settings.haste * np.minimum(step.task_reward, pace) - self.costs(step)

    def costs(self, step: Step) -> np.ndarray:
        """(n,) charges for a wild gait. A fall is too rare, and comes too late, to teach a calm one."""
        settings, cost = self.settings, np.zeros(len(step.task_reward))
        if settings.effort:
            cost += settings.effort * np.vecdot(step.action, step.action)
        if settings.steadiness and self.encoder.planar_at:
            rising = self.encoder.planar_at[-1] + 2  # the torso's vertical speed, then its roll and pitch rates
            cost += settings.steadiness * (np.square(step.observation[:, rising : rising + 3]) @ _UNSTEADINESS)
        if settings.posture and self.encoder.quaternion_at:
            height, _, x, y = step.observation[:, self.encoder.quaternion_at - 1 :].T[:4]
            sunk = np.maximum(_UPRIGHT_HEIGHT - height, 0) / (_UPRIGHT_HEIGHT - _FALLEN_HEIGHT)
            cost += settings.posture * np.minimum(2 * (x * x + y * y) + sunk, 1)  # the first term is 1 - cos(tilt)
        if settings.alignment and self.encoder.symmetry == "quarter_turns":
            # Its front goes round with it, so without this a slow, spinning gait is often the first one found.
            cost += settings.alignment * self.encoder.askew(step.observation, step.skill) ** 4
        return cost

    def state(self) -> dict[str, Any]:
        return super().state() | ({} if self.on_policy else {"log_ent_coef": self.algorithm.log_ent_coef})

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if not self.on_policy:
            self.algorithm.log_ent_coef.data.copy_(state["log_ent_coef"])  # in place: its optimiser points at it

    def policy(self) -> NetworkPolicy:
        networks = self.algorithm.policy
        normaliser = networks.normaliser if self.on_policy else networks.actor.features_extractor.normaliser
        return NetworkPolicy.assemble(
            self.domain,
            self.encoder,
            normaliser.export(),
            networks.export() if self.on_policy else off_policy.export(networks.actor),
            self.algorithm.action_space.high,
            squashed=not self.on_policy,
            samples=self.settings.sample_actions,
        )
