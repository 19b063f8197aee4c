"""`servo`: the policy sees its running skill error, and is paid for steering it to zero.

The error acts as a Lagrange multiplier that keeps adapting at run time, as in Calvo-Fullana, Paternain and Ribeiro,
"State Augmented Constrained Reinforcement Learning" (2021).
"""

from typing import Any

import numpy as np
from pydantic import Field

from skillbench.agents.model_free import ModelFree, ModelFreeSettings
from skillbench.agents.training_env import Step, Switching


class ServoSettings(ModelFreeSettings):
    weight: float = Field(20.0, ge=0, description="w: the skill term against the task's reward")
    horizon: float = Field(20.0, gt=0, description="E: steps of the largest miss that saturate the error")
    alive: float = Field(0.3, ge=0, description="c, for each feature: paid while alive, so that falling does not pay")
    alive_growth: float = Field(0.0, ge=0, description="how much c has grown by the end of the budget")
    centring: float = Field(0.1, ge=0, description="weight of the squared error, which pulls it back to zero")
    ramp: float = Field(0.0, ge=0, le=1, description="the share of the budget over which the weight grows to w")
    start: float = Field(0.15, ge=0, le=1, description="the share of w that it grows from")
    switch: float = Field(0.0, ge=0, le=1, description="the chance, at each step, that the skill is drawn again")
    jolt: bool = Field(False, description="whether a switch draws the running error again too")


class Servo(ModelFree):
    Settings = ServoSettings
    tuned = {
        "Walker": {
            "weight": 20.0,
            "retry": 0.85,
            "horizon": 33.0,
            "alive": 0.2,
            "ramp": 0.6,
            "gamma": 0.993,
            "entropy": 0.006,
        },
        "Humanoid": {"weight": 30.0, "ramp": 0.5, "start": 0.1, "retry": 0.5, "entropy": 0.002},
        "Ant": {"weight": 1.5, "horizon": 40.0, "alive": 0.5, "sample_actions": True},
        "AntFeetContact": {
            "weight": 28.0,
            "horizon": 20.0,
            "alive": 0.25,
            "ramp": 0.25,
            "start": 0.07,
            "haste": 14.0,
            "pace": 2.4,
            "pace_growth": 1.1,
            "gamma": 0.96,
            "gae_lambda": 0.9,
            "initial_log_std": -1.4,
            "entropy": 0.015,
            "entropy_decay": 0.5,
            "sample_actions": False,
        },
        "HumanoidFeetContact": {
            "alive": 0.4,
            "ramp": 0.2,
            "stiffness": 2.5,
            "damping": 0.1,
            "posture": 4.0,
            "rollout_steps": 16,
            "gae_lambda": 0.92,
            "entropy": 0.003,
        },
        "HumanoidJump": {
            "weight": 15.0,
            "horizon": 30.0,
            "alive": 0.0,
            "alive_growth": 0.7,
            "ramp": 0.05,
            "retry": 0.3,
            "posture": 1.5,
            "rollout_steps": 16,
            "entropy": 0.003,
        },
        "HumanoidAngle": {"weight": 18.0, "horizon": 10.0},
        "AntVelocity": {
            "weight": 60.0,
            "horizon": 4.0,
            "alive": 0.7,
            "effort": 0.2,
            "steadiness": 0.3,
            "leg_first": True,
            "alignment": 15.0,
            "retry": 0.5,
            "local_noise": True,
            "sample_actions": False,
        },
    }

    @property
    def switching(self) -> Switching:
        return Switching(self.settings.switch, self.settings.jolt)

    def encoder_options(self) -> dict[str, Any]:
        return {"error_scale": (self.skills.high - self.skills.low) * self.settings.horizon}

    def step_reward(self, step: Step) -> np.ndarray:
        """r + w (c - e . (phi - z) / range - centring e . e), with e taken midway through the step."""
        settings = self.settings
        error = (step.error_before + step.error_after) / 2
        miss = (step.features - step.skill) / (self.skills.high - self.skills.low)
        cost = np.vecdot(error, miss + settings.centring * error)
        weight = settings.weight * np.interp(self.steps, [-1, settings.ramp * self.job.steps], [settings.start, 1])
        alive = settings.alive + settings.alive_growth * self.steps / self.job.steps
        return super().step_reward(step) + weight * (alive * self.skills.size * ~step.terminated - cost)
