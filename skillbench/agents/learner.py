"""An agent that drives a Stable-Baselines3 algorithm on skill-conditioned environments."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from skillbench import seeding
from skillbench.agents.base import Agent, Job, Monitor, Settings
from skillbench.agents.encoding import Encoder
from skillbench.agents.policies import Domain, domain_of
from skillbench.agents.training_env import Step, Switching, TrainingEnv
from skillbench.errors import InputError
from skillbench.sb3 import make_vec_env
from skillbench.skills import OneHot, SkillSpace
from skillbench.tasks import ControlTask
from skillbench.threads import torch_threads

# For robots with a free torso: the entries of the observation that are read, and where its linear velocity starts.
# Humanoid's other 225 entries follow from its first 45, and only slow learning down.
_FREE_TORSO = {"Ant": (27, 13), "Humanoid": (45, 22)}
# By robot and kind of skill. Ant's heading has none: it is just what renumbering the legs would hide.
_SYMMETRIES: dict[tuple[Any, Any], str] = {
    ("Ant", "velocity"): "quarter_turns",
    ("Ant", "compass"): "quarter_turns",
    ("Ant", "feet_contact"): "sorted_legs",
    ("Walker", "feet_contact"): "swapped_legs",
    ("Humanoid", "feet_contact"): "mirrored_feet",
    ("Humanoid", "angle"): "mirrored_plane",
    ("Humanoid", "velocity"): "mirrored_plane",
}
_MOST_TORCH_THREADS = 8
"""These networks are too small to share among more."""


class LearnerSettings(Settings):
    n_envs: int = Field(256, ge=1, le=16_384, description="parallel environments")
    sample_actions: bool = Field(False, description="whether the saved policy keeps its action noise")
    symmetry: bool = Field(True, description="share gaits between mirror images and among Ant's directions")
    leg_first: bool = Field(False, description="Ant, on skills with a direction: a leg leads, and not a side")
    retry: float = Field(0.0, ge=0, lt=1, description="the chance that a fall is followed by the same skill")
    device: Literal["cpu", "cuda"] = Field("cpu", description="cpu or cuda")


class Learner(Agent):
    Settings: ClassVar[type[Any]] = LearnerSettings

    def __init__(self, job: Job, settings: Any) -> None:
        super().__init__(job, settings)
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise InputError("device=cuda, but PyTorch finds no GPU")
        self.skills = self.skill_space()
        self.n_envs = min(settings.n_envs, job.steps)
        env = make_vec_env(job.task, self.n_envs, wrapper=self._wrap, threads=job.threads, **job.env_options)
        with torch_threads(1):
            self.algorithm = self.build(env)
        self.algorithm.set_logger(Logger(None, []))

    @abstractmethod
    def build(self, env: VecEnv) -> Any:
        """The Stable-Baselines3 algorithm, on an environment whose observations are those of `self.training_env`."""

    @property
    def domain(self) -> Domain:
        return domain_of(self.job.task, self._observation_size, self.skills.size, isinstance(self.skills, OneHot))

    @property
    def follows_targets(self) -> bool:
        """Whether the skills that it trains on are target features, and not labels or latents of its own."""
        return isinstance(self.job.task, ControlTask) and self.skills is self.job.task.skills

    @property
    def switching(self) -> Switching:
        return Switching()

    def skill_space(self) -> SkillSpace:
        task: Any = self.job.task
        return task.skills

    def encoder_options(self) -> dict[str, Any]:
        """Fields of `Encoder` that are the agent's own."""
        return {}

    def step_reward(self, step: Step) -> np.ndarray:
        """(n,) rewards."""
        return step.task_reward

    def parts(self) -> dict[str, Any]:
        """All that has a `state_dict` to be kept, beyond the algorithm's own networks and optimisers."""
        buffer = getattr(self.algorithm, "replay_buffer", None)
        return {} if buffer is None else {"replay_buffer": buffer}

    def figures(self) -> dict[str, float]:
        """What to log about training since the last call."""
        episodes = self.training_env.take_episodes()
        if not len(episodes):
            return {}
        length, total = episodes[:, :1], episodes[:, 1]
        figures = {"episodes": len(episodes), "episode_return": total.mean(), "episode_length": length.mean()}
        if self.follows_targets and not self.switching.chance:
            features, skill = np.hsplit(episodes[:, 2:], 2)
            figures["episode_distance"] = np.linalg.norm(features / length - skill, axis=1).mean()
        return {name: float(value) for name, value in figures.items()}

    @property
    def steps(self) -> int:
        return self.algorithm.num_timesteps

    def learn(self, monitor: Monitor | None = None, callback: BaseCallback | None = None) -> None:
        callbacks = [_Report(self, monitor)] * bool(monitor) + [callback] * bool(callback)
        remaining = (self.job.steps - self.steps) // self.n_envs * self.n_envs
        if remaining:
            with torch_threads(min(self.job.threads, _MOST_TORCH_THREADS)):
                self.algorithm.learn(remaining, callbacks, reset_num_timesteps=False)

    def state(self) -> dict[str, Any]:
        state = {name: part.state_dict() for name, part in self.parts().items()}
        return state | {"steps": self.steps, "algorithm": self.algorithm.get_parameters()}

    def restore(self, state: dict[str, Any]) -> None:
        self.algorithm.set_parameters(state["algorithm"], device=self.settings.device)
        self.algorithm.num_timesteps = state["steps"]
        for name, part in self.parts().items():
            part.load_state_dict(state[name])
        # Episodes start afresh, on streams that the run has not used yet.
        self.algorithm.set_random_seed(seeding.derive(self.job.seed, state["steps"]) % 2**32)

    def _wrap(self, env: Any) -> TrainingEnv:
        self._observation_size = env.single_observation_space.shape[0]
        self.encoder = self._encoder()
        redrawing = self.settings.retry, self.switching
        self.training_env = TrainingEnv(env, self.skills, self.encoder, self.step_reward, *redrawing)
        return self.training_env

    def _encoder(self) -> Encoder:
        task = self.job.task
        targets = task.options["features"] if self.follows_targets else None
        fields: dict[str, Any] = {"observed": self._observation_size, "skill": "plain"}
        if task.robot in _FREE_TORSO:
            observed, velocity = _FREE_TORSO[task.robot]
            lead = 2 if task.family == "discovery" else 0  # there the observation begins with (x, y)
            planar_at = (0, lead + velocity) if lead else (velocity,)
            fields |= {"observed": lead + observed, "quaternion_at": lead + 1, "planar_at": planar_at}
            if targets in ("velocity", "angle"):
                fields["skill"] = "planar"
        fields |= self.encoder_options()
        if self.settings.symmetry and fields["skill"] != "hidden":
            fields["symmetry"] = _SYMMETRIES.get((task.robot, "compass" if fields["skill"] == "compass" else targets))
        fields["leg_first"] = self.settings.leg_first
        return Encoder(**fields)


class _Report(BaseCallback):
    """Calls the monitor between one update and the next rollout, where the agent's state is whole."""

    def __init__(self, learner: Learner, monitor: Any) -> None:
        super().__init__()
        self._learner, self._monitor = learner, monitor

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        logged = {name: float(value) for name, value in self.logger.name_to_value.items() if name.startswith("train/")}
        self._monitor({"steps": self._learner.steps, **self._learner.figures(), **logged})

    _on_training_end = _on_rollout_start
