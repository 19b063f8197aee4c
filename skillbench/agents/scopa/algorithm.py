"""SCOPA's algorithm 1 as a Stable-Baselines3 algorithm: explore, store, and update in imagination."""

from typing import Any, Self

import numpy as np
import torch
from pydantic import Field
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.vec_env import VecEnv

from skillbench.agents.learner import LearnerSettings
from skillbench.agents.scopa.imagination import Imagination, UpdateSettings
from skillbench.agents.scopa.objective import Corner, SkillObjective
from skillbench.agents.scopa.replay import SequenceBuffer
from skillbench.agents.training_env import TrainingEnv
from skillbench.errors import SolverError
from skillbench.threads import torch_threads

FORECAST_STEPS = 15
_FORECAST_CONTEXT = 5
_FORECAST_EVERY = 100


class AlgorithmSettings(UpdateSettings, LearnerSettings):
    sequences: int = Field(32, ge=1, le=4096, description="in each batch of the world model")
    sequence_length: int = Field(12, ge=2, le=1024, description="in steps of the model")
    steps_per_update: float = Field(64, gt=0, description="environment steps for each update")
    warm_up: int = Field(5000, ge=0, description="environment steps before the first update")
    buffer_size: int = Field(1_000_000, ge=1, le=10**7, description="environment steps kept")
    skill_period: int = Field(100, ge=1, description="T: steps between one exploration skill and the next")


class WorldModelSCOPA(BaseAlgorithm):
    policy: Any
    env: Any
    _last_obs: Any

    def __init__(
        self, env: VecEnv, settings: AlgorithmSettings, corner: Corner, task: Any, layout: TrainingEnv, seed: int
    ) -> None:
        rate, device = settings.model_learning_rate, settings.device
        super().__init__(Imagination, env, rate, support_multi_env=True, seed=seed, device=device)  # type: ignore[arg-type]
        self.settings, self._corner, self._task, self._layout = settings, corner, task, layout
        self._setup_model()

    def _setup_model(self) -> None:
        self.set_random_seed(self.seed)
        settings, layout, space = self.settings, self._layout, self.env.action_space
        self._seen, self._limit = layout.feature_columns.stop, space.high  # the encoder sees the features too
        shapes = self._seen, space.shape[0], layout.n_features
        objective = SkillObjective(self._corner, self._task, settings.gamma, settings)
        self.policy = Imagination(*shapes, objective, settings).to(self.device)
        self.optimisers = self.policy.make_optimisers()
        capacity = max(settings.buffer_size // (settings.action_repeat * self.n_envs), settings.sequence_length)
        self.replay_buffer = SequenceBuffer(capacity, self.n_envs, *shapes)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 100,
        tb_log_name: str = "SCOPA",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        total, callback = self._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        callback.on_training_start(locals(), globals())
        settings, n = self.settings, self.n_envs
        self._latent = torch.zeros(n, settings.latent, device=self.device)
        self._action = torch.zeros(n, len(self._limit), device=self.device)
        self._begin(np.ones(n, dtype=bool))
        period, logged = -1, self._n_updates
        while self.num_timesteps < total:
            callback.on_rollout_start()
            if self._n_updates >= logged + log_interval:  # after the callbacks have seen it, since this clears it
                logged = self._n_updates
                self.dump_logs()
            before = self.num_timesteps
            if period != (period := before // n // settings.skill_period):
                self.exploration_skill = self._draw_skills(n)
            with torch.no_grad(), torch_threads(1):
                if not self._explore(min(settings.action_repeat, -((before - total) // n)), callback):
                    break
            callback.on_rollout_end()
            if self.num_timesteps >= settings.warm_up and len(self.replay_buffer) >= settings.sequence_length:
                for _ in range(
                    int(before // settings.steps_per_update), int(self.num_timesteps // settings.steps_per_update)
                ):
                    self.train()
        callback.on_training_end()
        return self

    def train(self) -> None:
        experience = self.replay_buffer.sample(self.settings.sequences, self.settings.sequence_length, self.device)
        try:
            figures = self.policy.update(experience, self._draw_skills(self.settings.rollouts))
        except SolverError as error:
            raise SolverError(f"{error} at step {self.num_timesteps:,}") from None
        self._n_updates += 1
        if self._n_updates % _FORECAST_EVERY == 0 and len(self.replay_buffer) >= _FORECAST_CONTEXT + FORECAST_STEPS:
            figures["forecast_error"] = self.forecast_error()
        for name, value in figures.items():
            if value is not None:
                self.logger.record(f"train/{name}", value)

    def forecast_error(self, ahead: int = FORECAST_STEPS, sequences: int = 256) -> float | None:
        """How well the world model foresees the features of stored experience. Their mean scores 1."""
        experience = self.replay_buffer.sample(sequences, _FORECAST_CONTEXT + ahead, self.device)
        return self.policy.model.forecast_error(experience, ahead)

    def dump_logs(self) -> None:
        self.logger.record("time/total_timesteps", self.num_timesteps)
        self.logger.dump(self.num_timesteps)

    def _explore(self, repeats: int, callback: BaseCallback) -> bool:
        """One step of the model in every environment. A row whose episode ends idles through the remaining repeats."""
        networks, n = self.policy, self.n_envs
        dynamics, columns = networks.model.dynamics, self._layout.feature_columns
        observation = self._tensor(self._last_obs[:, : self._seen])
        dynamics.normaliser.update(observation)
        networks.model.feature_scale.update(observation[:, columns])
        self._latent = dynamics.observe(self._latent, self._action, dynamics.embed(observation), self._first)[0]
        self._action = networks.actor(self._latent, networks.objective.unit(self.exploration_skill))[0]
        action = self._action.cpu().numpy()

        reached, totals = self._last_obs.copy(), np.zeros((n, 1 + self._layout.n_features))
        lived, ended, fell = np.zeros(n), np.zeros(n, dtype=bool), np.zeros(n, dtype=bool)
        for _ in range(repeats):
            live = ~ended
            self._last_obs, reward, dones, infos = self.env.step(action * self._limit * live[:, None])
            reached[live] = self._last_obs[live]
            for row in np.flatnonzero(dones & live):
                reached[row], fell[row] = infos[row]["terminal_observation"], not infos[row]["TimeLimit.truncated"]
            totals[live] += np.column_stack([reward, reached[:, columns]])[live]
            lived, ended = lived + live, ended | dones
            self.num_timesteps += n
            callback.update_locals({"infos": infos, "dones": dones, "rewards": reward, "new_obs": self._last_obs})
            if not callback.on_step():
                return False
        means = totals / lived[:, None]
        self.replay_buffer.add(np.arange(n), reached[:, : self._seen], action, means, np.zeros(n), fell)
        self._begin(ended)
        return True

    def _begin(self, starting: np.ndarray) -> None:
        self._first = self._tensor(starting)
        blank = np.zeros((self.n_envs, len(self._limit) + 1 + self._layout.n_features))
        self.replay_buffer.add(np.flatnonzero(starting), self._last_obs[:, : self._seen], blank, starting, ~starting)

    def _draw_skills(self, n: int) -> torch.Tensor:
        """From torch's stream, the one that a run seeds and a resume reseeds."""
        return self._tensor(self._task.skills.sample(np.random.default_rng(int(torch.randint(2**62, ()))), n))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)
