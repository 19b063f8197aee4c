"""DCG-ME's loop as a Stable-Baselines3 algorithm.

Each environment runs one offspring. When its episode ends it takes the next, and a new generation is bred when none is
left, so that no step of the budget goes to a fallen robot.
"""

import math
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from skillbench.agents.dcg_me import population
from skillbench.agents.dcg_me.evolution import Evolution, EvolutionSettings, Offspring
from skillbench.agents.dcg_me.replay import EpisodeBuffer
from skillbench.agents.dcg_me.td3 import ConditionedTD3, TD3Settings, Transitions
from skillbench.agents.learner import LearnerSettings
from skillbench.agents.networks import fast_dtype
from skillbench.agents.training_env import TrainingEnv
from skillbench.errors import SolverError
from skillbench.threads import torch_threads

_ROLLOUT_STEPS = 16


class DcgMeSettings(EvolutionSettings, TD3Settings, LearnerSettings):
    updates: float = Field(8.0, gt=0, le=10_000, description="of the critics, after each step of all environments")
    warm_up: int = Field(10_000, ge=1, le=10**6, description="random steps that fix the scale of the inputs")
    buffer_size: int = Field(1_000_000, ge=1, le=10**7, description="transitions kept")
    reward_offset: float = Field(0.0, ge=0, description="added to each reward, which is then clipped at 0")


class DCGME(BaseAlgorithm):
    policy: Any
    env: Any
    _last_obs: Any

    def __init__(self, env: VecEnv, settings: DcgMeSettings, task: Any, layout: TrainingEnv, seed: int) -> None:
        rate, device = settings.learning_rate, settings.device
        super().__init__(ConditionedTD3, env, rate, support_multi_env=True, seed=seed, device=device)  # type: ignore[arg-type]
        self.settings, self._task, self._layout = settings, task, layout
        self._setup_model()

    def _setup_model(self) -> None:
        self.set_random_seed(self.seed)
        settings, space = self.settings, self._task.skills
        self._limit = self.env.action_space.high
        self.centre, self.half_range = (space.high + space.low) / 2, (space.high - space.low) / 2
        inputs, actions = self._layout.n_inputs, len(self._limit)
        dtype = fast_dtype(self.device) if settings.bfloat16 else torch.float32
        self.policy = ConditionedTD3(inputs, actions, space.size, settings, dtype).to(self.device)
        self.policy.make_optimisers()
        self.replay_buffer = EpisodeBuffer(settings.buffer_size, inputs, actions, space.size)
        genomes = population.Genomes([inputs, settings.width, settings.width, actions])
        self.evolution = Evolution(genomes, space.size, settings, self.seed or 0)
        # Each running episode so far: its states, actions, rewards and features.
        self._widths = [inputs, actions, 1, space.size]
        self._running = torch.empty(self.n_envs, self._task.episode_steps, sum(self._widths))

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 100,
        tb_log_name: str = "DCG-ME",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        total, callback = self._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        callback.on_training_start(locals(), globals())
        n, rollouts = self.n_envs, 0
        if not self.policy.normaliser.batches:
            self._warm_up(math.ceil(min(self.settings.warm_up, total - self.num_timesteps) / n))
        self._last_obs = self.env.reset()
        self._layout.unstagger()  # an offspring is judged on a whole episode
        self._waiting, self._lengths = self.evolution.random(0), np.zeros(n, dtype=int)
        self._genomes, self._targets = (x.clone() for x in self._take(n))
        while self.num_timesteps < total:
            callback.on_rollout_start()
            if (rollouts := rollouts + 1) % log_interval == 0:
                self.dump_logs()
            before = self.num_timesteps
            for _ in range(min(_ROLLOUT_STEPS, math.ceil((total - before) / n))):
                callback.update_locals(self._step())
                if not callback.on_step():
                    callback.on_training_end()
                    return self
            callback.on_rollout_end()
            owed = [int(self.settings.updates * steps / n) for steps in (before, self.num_timesteps)]
            self.train(owed[1] - owed[0])
        callback.on_training_end()
        return self

    def train(self, updates: int) -> None:
        if not (updates and len(self.replay_buffer)):
            return
        for _ in range(updates):
            loss = self.policy.update(self.replay_buffer.sample(self.settings.batch_size, self.device))
        self._n_updates += updates
        if not loss.isfinite():
            raise SolverError(f"the loss is not finite at step {self.num_timesteps:,}")
        stats = self.evolution.archive.stats
        self.logger.record("train/critic_loss", loss.item())
        self.logger.record("train/archive_coverage", float(stats.coverage))
        self.logger.record("train/qd_score", float(stats.qd_score))
        self.logger.record("train/best_fitness", float(stats.obj_max))

    def dump_logs(self) -> None:
        self.logger.record("time/total_timesteps", self.num_timesteps)
        self.logger.dump(self.num_timesteps)

    def _warm_up(self, steps: int) -> None:
        """The inputs' scale is then fixed: changing it would change what every elite does."""
        seen = []
        for _ in range(steps):
            actions = torch.empty(self.n_envs, len(self._limit)).uniform_(-1, 1).numpy()
            seen.append(self.env.step(actions * self._limit)[0][:, : self._layout.n_inputs])
            self.num_timesteps += self.n_envs
        self.policy.normaliser.update(torch.from_numpy(np.concatenate(seen)).to(self.device))

    def _step(self) -> dict[str, Any]:
        """One step of every environment. Returns what SB3's callbacks look for."""
        with torch_threads(1):  # torch's idle threads spin, and would take the cores from MuJoCo's
            states = self._states(self._last_obs)
            actions = population.act(self.evolution.genomes.layers(self._genomes), states[:, None])[:, 0]
            self._last_obs, rewards, dones, infos = self.env.step(actions.numpy() * self._limit)
            self.num_timesteps += self.n_envs
            reached, ended = self._last_obs.copy(), np.flatnonzero(dones)
            for row in ended:
                reached[row] = infos[row]["terminal_observation"]
            earned = np.maximum(rewards + self.settings.reward_offset, 0)  # a similarity can only scale a gain
            outcome = torch.from_numpy(np.column_stack([earned, reached[:, self._layout.feature_columns]]))
            self._running[np.arange(self.n_envs), self._lengths] = torch.cat([states, actions, outcome.float()], 1)
            self._lengths += 1
        if len(ended):
            self._finish(ended, self._states(reached[ended]), [not infos[i]["TimeLimit.truncated"] for i in ended])
            self._genomes[ended], self._targets[ended] = self._take(len(ended))
            self._lengths[ended] = 0
        return {"infos": infos, "dones": dones, "rewards": rewards, "new_obs": self._last_obs}

    def _finish(self, rows: np.ndarray, last_states: Tensor, fell: list[bool]) -> None:
        """Offer these rows' policies to the archive, and their episodes to the critic."""
        for row, last_state, terminated in zip(rows, last_states, fell, strict=True):
            length = self._lengths[row]
            states, actions, rewards, features = self._running[row, :length].split(self._widths, 1)
            observed = torch.from_numpy((features.mean(0).numpy() - self.centre) / self.half_range).float()
            target = torch.where(self._targets[row].isnan(), observed, self._targets[row])
            falls = terminated * (torch.arange(length) == length - 1).float()
            next_states = torch.cat([states[1:], last_state[None]])
            described = observed.expand(length, -1), target.expand(length, -1)
            self.replay_buffer.add(Transitions(states, actions, rewards[:, 0], next_states, falls, *described))
            self.evolution.offer(self._genomes[row], rewards.sum(), observed)

    def _take(self, n: int) -> Offspring:
        """The next `n` offspring."""
        while len(self._waiting.genomes) < n:
            if len(self.replay_buffer):
                bred = self.evolution.generation(self.policy, lambda k: self.replay_buffer.sample(k, self.device)[0])
            else:
                bred = self.evolution.random(n + self.n_envs)
            self._waiting = Offspring(*map(torch.cat, zip(self._waiting, bred, strict=True)))
        taken, self._waiting = (Offspring(*(x[part] for x in self._waiting)) for part in (np.s_[:n], np.s_[n:]))
        return taken

    def _states(self, observations: np.ndarray) -> Tensor:
        inputs = torch.from_numpy(observations[:, : self._layout.n_inputs])
        return self.policy.normaliser(inputs.to(self.device)).cpu()

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.actor_optimiser", "policy.critic_optimiser"], []
