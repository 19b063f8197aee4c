"""PPO for wide batches of environments, as a Stable-Baselines3 algorithm.

It gains on the stock one by keeping Python loops out of the step, computing values once for a whole rollout,
fitting actor and critic side by side, and using fused Adam and bfloat16. Value targets are normalised as in PopArt
(van Hasselt et al. 2016), so rewards need no scaling.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from skillbench.agents.base import Settings
from skillbench.agents.networks import MLP, Normaliser, fast_dtype, side_by_side, to_numpy
from skillbench.agents.policies import LOG_STD_RANGE, Layer
from skillbench.agents.returns import lambda_returns
from skillbench.errors import SolverError
from skillbench.threads import torch_threads

Relabel = Callable[[Tensor, Tensor, Tensor], Tensor]
"""(n, size) observations and next observations, and the environment's (n,) rewards -> those to learn from."""


class PPOSettings(Settings):
    width: int = Field(192, ge=1, le=4096, description="units in each hidden layer")
    depth: int = Field(2, ge=1, le=8, description="hidden layers")
    learning_rate: float = Field(1e-3, gt=0, le=1, description="at the start; it decays linearly to zero")
    gamma: float = Field(0.99, ge=0, lt=1, description="discount")
    batch_size: int = Field(1024, ge=2, le=65_536, description="samples in each gradient step")
    rollout_steps: int = Field(32, ge=1, le=4096, description="PPO: steps of each environment between updates")
    epochs: int = Field(4, ge=1, le=100, description="PPO: passes over each rollout")
    gae_lambda: float = Field(0.95, ge=0, le=1, description="PPO: the lambda of its returns")
    clip_range: float = Field(0.2, gt=0, description="PPO: how far the probability ratio may move")
    entropy: float = Field(0.004, ge=0, description="PPO: weight of the entropy bonus")
    entropy_decay: float = Field(1.0, ge=0, le=1, description="PPO: the share of that weight that is gone by the end")
    initial_log_std: float = Field(-1.0, ge=-10, le=2, description="PPO: action noise, in units of the action limit")
    local_noise: bool = Field(False, description="PPO: let the action noise depend on the state")
    sharpness: float = Field(1.0, ge=0, le=100, description="PPO: deviation of first-layer units; 0 is orthogonal")
    bfloat16: bool = Field(True, description="PPO: use it in hidden layers, if the hardware has it")


class Rollout(NamedTuple):
    """(time, envs, ...) tensors."""

    observations: Tensor
    next_observations: Tensor
    """An episode's last transition holds its own final observation, not the next episode's first."""
    actions: Tensor
    """In units of the action limit, before clipping."""
    log_probabilities: Tensor
    rewards: Tensor
    terminated: Tensor
    ends: Tensor


class ActorCritic(BasePolicy):
    """Separate actor and critic on the first `inputs` columns of the observation. The critic has `heads` outputs."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: Any,
        settings: PPOSettings,
        inputs: int,
        heads: int,
        dtype: torch.dtype,
    ) -> None:
        super().__init__(observation_space, action_space, squash_output=True)
        actions = action_space.shape[0]
        self.inputs, self._local_noise = inputs, settings.local_noise
        outputs = 2 * actions if settings.local_noise else actions
        self.normaliser = Normaliser(inputs)
        self.actor = MLP(inputs, outputs, settings.width, settings.depth, 0.01, dtype, settings.sharpness)
        self.critic = MLP(inputs, heads, settings.width, settings.depth, 0.1, dtype, settings.sharpness)
        self.log_std = nn.Parameter(torch.full((actions,), settings.initial_log_std))
        self.targets = Normaliser(heads, memory=20)

    def encode(self, observations: Tensor) -> Tensor:
        return self.normaliser(observations[..., : self.inputs]).to(self.actor.hidden_dtype)

    def values(self, encoded: Tensor) -> Tensor:
        return self.critic(encoded) * self.targets.std + self.targets.mean

    def gaussian(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' means and log deviations."""
        if not self._local_noise:
            return self.actor(encoded), self.log_std
        mean, offset = self.actor(encoded).chunk(2, -1)
        return mean, (self.log_std + offset).clamp(*LOG_STD_RANGE)

    @torch.no_grad()
    def rescale(self, returns: Tensor) -> None:
        """Follow the scale of `returns`, and change the last layer so that no predicted value moves."""
        mean, std = self.targets.mean.clone(), self.targets.std.clone()
        self.targets.update(returns)
        last: Any = self.critic.layers[-1]
        last.weight *= (std / self.targets.std)[:, None]
        last.bias.copy_((last.bias * std + mean - self.targets.mean) / self.targets.std)

    def export(self) -> list[Layer]:
        """The actor, whose outputs are the means and then the log deviations."""
        *hidden, (weight, bias) = self.actor.export()
        if not self._local_noise:
            weight, bias = (np.concatenate([x, np.zeros_like(x)]) for x in (weight, bias))
        bias[-len(self.log_std) :] += to_numpy(self.log_std)
        return [*hidden, (weight, bias)]

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        mean, log_std = self.gaussian(self.encode(observation.float()))
        return (mean if deterministic else mean + log_std.exp() * torch.randn_like(mean)).clamp(-1, 1)


class BatchedPPO(OnPolicyAlgorithm):
    """Never takes more steps than `learn` was given, provided that they divide by the number of environments."""

    policy: Any
    _last_obs: Any

    def __init__(
        self,
        env: VecEnv,
        settings: PPOSettings | None = None,
        *,
        inputs: int | None = None,
        heads: int = 1,
        relabel: Relabel | None = None,
        seed: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.settings = settings = settings or PPOSettings()
        self._inputs, self._heads, self._relabel = inputs, heads, relabel
        self.rollout: Rollout | None = None
        super().__init__(
            ActorCritic,  # type: ignore[arg-type]
            env,
            learning_rate=lambda remaining: settings.learning_rate * remaining,
            n_steps=settings.rollout_steps,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy,
            vf_coef=0.5,
            max_grad_norm=1.0,
            use_sde=False,
            sde_sample_freq=-1,
            seed=seed,
            device=device,
            supported_action_spaces=(spaces.Box,),
        )

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        self.rollout_buffer = None  # type: ignore[assignment]
        inputs = self._inputs or spaces.flatdim(self.observation_space)
        dtype = fast_dtype(self.device) if self.settings.bfloat16 else torch.float32
        self.policy = ActorCritic(self.observation_space, self.action_space, self.settings, inputs, self._heads, dtype)
        self.policy.to(self.device)
        self.policy.optimizer, self.policy.critic_optimizer = (
            torch.optim.Adam(parameters, eps=1e-5, fused=True)
            for parameters in ([*self.policy.actor.parameters(), self.policy.log_std], self.policy.critic.parameters())
        )

    def collect_rollouts(self, env: Any, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        callback.on_rollout_start()
        policy, n = self.policy, env.num_envs
        if self.rollout is not None:
            # Only now, so that an update sees inputs scaled as they were when its actions were chosen.
            policy.normaliser.update(self.rollout.observations[..., : policy.inputs])
        steps = min(n_rollout_steps, math.ceil((self._total_timesteps - self.num_timesteps) / n))
        self._remaining_at_start = 1 - self.num_timesteps / self._total_timesteps
        observations = np.empty((steps + 1, n, spaces.flatdim(self.observation_space)), dtype=np.float32)
        observations[0] = self._last_obs
        rewards = np.empty((steps, n), dtype=np.float32)
        ends, terminated = np.zeros((2, steps, n), dtype=bool)
        finals = []

        # Torch's idle threads spin, and would take the cores from MuJoCo's.
        with torch.no_grad(), torch_threads(1):
            noise = torch.randn(steps, n, len(policy.log_std), device=self.device)
            actions, log_stds = torch.empty(2, *noise.shape, device=self.device)
            for t in range(steps):
                mean, log_stds[t] = policy.gaussian(policy.encode(torch.from_numpy(observations[t]).to(self.device)))
                actions[t] = mean + noise[t] * log_stds[t].exp()
                applied = policy.unscale_action(actions[t].cpu().numpy().clip(-1, 1))
                new_obs, rewards[t], dones, infos = env.step(applied)
                observations[t + 1], ends[t] = new_obs, dones
                ended = np.flatnonzero(dones).tolist()
                for row in ended:
                    finals.append(infos[row]["terminal_observation"])
                    terminated[t, row] = not infos[row].get("TimeLimit.truncated", False)
                self._update_info_buffer([infos[row] for row in ended])
                self.num_timesteps += n
                self._last_obs = observations[t + 1]
                callback.update_locals({"infos": infos, "dones": dones, "rewards": rewards[t], "new_obs": new_obs})
                if not callback.on_step():
                    return False
            log_probabilities = log_probability(noise, log_stds)

        reached = observations[1:].copy()
        if finals:
            reached[ends] = finals
        fields = observations[:-1], reached, actions, log_probabilities, rewards, terminated, ends
        self.rollout = Rollout(*(torch.as_tensor(field, device=self.device) for field in fields))
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        policy, settings, rollout = self.policy, self.settings, self.rollout
        assert rollout is not None
        if self._relabel is not None:
            flat = (x.flatten(0, 1) for x in (rollout.observations, rollout.next_observations, rollout.rewards))
            rollout = rollout._replace(rewards=self._relabel(*flat).view_as(rollout.rewards))
        self._current_progress_remaining = self._remaining_at_start  # or the last update would have a rate of zero
        self._update_learning_rate([policy.optimizer, policy.critic_optimizer])
        self.ent_coef = settings.entropy * (1 - settings.entropy_decay * (1 - self._remaining_at_start))

        with torch.no_grad():
            encoded = policy.encode(rollout.observations)
            values = torch.cat([policy.values(part) for part in encoded.split(4)])  # parts that fit the cache
            returns = self.returns(rollout, self._next_values(rollout, values))
        advantages = self.advantages(rollout, values, returns)
        policy.rescale(returns)
        targets = (returns - policy.targets.mean) / policy.targets.std
        orders = [torch.randperm(advantages.numel(), device=self.device) for _ in range(settings.epochs)]
        acted = encoded, rollout.actions, rollout.log_probabilities, advantages
        losses = side_by_side(
            lambda: self._fit(policy.optimizer, self._actor_loss, acted, orders),
            lambda: self._fit(policy.critic_optimizer, self._critic_loss, (encoded, targets), orders),
        )
        if not math.isfinite(sum(losses)):
            raise SolverError(f"the loss is not finite at step {self.num_timesteps:,}")
        self.logger.record("train/actor_loss", losses[0])
        self.logger.record("train/critic_loss", losses[1])
        self.logger.record("train/std", policy.gaussian(encoded[-1])[1].exp().mean().item())

    def returns(self, rollout: Rollout, next_values: Tensor) -> Tensor:
        """(time, envs, heads) targets for the critic."""
        return self._lambda_returns(rollout, rollout.rewards[..., None], next_values)

    def advantages(self, rollout: Rollout, values: Tensor, returns: Tensor) -> Tensor:
        """(time, envs)"""
        return standardise((returns - values)[..., 0])

    def _lambda_returns(self, rollout: Rollout, cumulants: Tensor, next_values: Tensor) -> Tensor:
        discounts = self.gamma * ~rollout.terminated[..., None]
        return lambda_returns(cumulants, next_values, discounts, self.gae_lambda, rollout.ends[..., None])

    def _next_values(self, rollout: Rollout, values: Tensor) -> Tensor:
        """Most are the next step's `values`. Only episode ends and the last step need the critic again."""
        next_values, missing = values.roll(-1, 0), rollout.ends.clone()
        missing[-1] = True
        rows = rollout.next_observations[missing]
        # Padded, since oneDNN compiles and caches a kernel for each batch size that it meets.
        padded = nn.functional.pad(rows, (0, 0, 0, -len(rows) % 128))
        next_values[missing] = self.policy.values(self.policy.encode(padded))[: len(rows)]
        return next_values

    def _fit(
        self, optimiser: Any, loss_of: Callable[..., Tensor], data: Sequence[Tensor], orders: list[Tensor]
    ) -> float:
        """One pass over the (time, envs, ...) data in each order. Returns the last loss."""
        parameters = optimiser.param_groups[0]["params"]
        for order in orders:
            parts = max(len(order) // self.settings.batch_size, 1)
            for batch in zip(*(x.flatten(0, 1).index_select(0, order).tensor_split(parts) for x in data), strict=True):
                loss = loss_of(*batch)
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
                optimiser.step()
        return loss.item()

    def _actor_loss(
        self, encoded: Tensor, actions: Tensor, old_log_probabilities: Tensor, advantages: Tensor
    ) -> Tensor:
        (mean, log_std), clip = self.policy.gaussian(encoded), self.settings.clip_range
        ratio = (log_probability((actions - mean) * (-log_std).exp(), log_std) - old_log_probabilities).exp()
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()
        return -gain - self.ent_coef * log_std.sum(-1).mean()

    def _critic_loss(self, encoded: Tensor, targets: Tensor) -> Tensor:
        return self.vf_coef * nn.functional.mse_loss(self.policy.critic(encoded), targets)

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer", "policy.critic_optimizer"], []


def log_probability(noise: Tensor, log_std: Tensor) -> Tensor:
    """Up to a constant, of the action that lies `noise` deviations from the mean."""
    return -0.5 * noise.square().sum(-1) - log_std.sum(-1)


def standardise(x: Tensor) -> Tensor:
    return (x - x.mean()) / (x.std(correction=0) + 1e-8)
