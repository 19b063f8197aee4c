"""SAC, TQC and CrossQ, unchanged, with a replay buffer that computes rewards as it is sampled."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import TQC, CrossQ
from sb3_contrib.common.torch_layers import BatchRenorm1d
from stable_baselines3 import SAC
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from skillbench.agents.networks import Normaliser, to_numpy
from skillbench.agents.policies import Layer
from skillbench.agents.ppo import Relabel

ALGORITHMS = {"sac": SAC, "tqc": TQC, "crossq": CrossQ}
_STORED = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class RelabellingBuffer(ReplayBuffer):
    """A learned reward keeps changing, so a stored one would be stale."""

    def __init__(self, *args: Any, relabel: Relabel | None, watch: Callable[[Tensor], None], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._relabel, self._watch = relabel, watch

    def add(self, obs: np.ndarray, *args: Any, **kwargs: Any) -> None:
        self._watch(self.to_torch(obs))
        super().add(obs, *args, **kwargs)

    def sample(self, batch_size: int, env: Any = None) -> ReplayBufferSamples:
        batch = super().sample(batch_size, env)
        if self._relabel is None:
            return batch
        rewards = self._relabel(batch.observations, batch.next_observations, batch.rewards[:, 0])
        return batch._replace(rewards=rewards[:, None])

    def state_dict(self) -> dict[str, Any]:
        arrays = {name: torch.from_numpy(getattr(self, name)[: self.size()]) for name in _STORED}
        return arrays | {"position": self.pos, "full": self.full}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.pos, self.full = state["position"], state["full"]
        for name in _STORED:
            getattr(self, name)[: self.size()] = state[name].numpy()


class _Inputs(BaseFeaturesExtractor):
    """The leading columns of the observation, normalised. Actor, critics and targets share the one normaliser."""

    def __init__(self, observation_space: spaces.Space, normaliser: Normaliser) -> None:
        super().__init__(observation_space, len(normaliser.mean))
        self.normaliser = normaliser

    def forward(self, observations: Tensor) -> Tensor:
        return self.normaliser(observations[:, : self.features_dim])


def build(env: VecEnv, settings: Any, *, inputs: int, relabel: Relabel | None, seed: int, device: str) -> Any:
    normaliser = Normaliser(inputs)
    return ALGORITHMS[settings.learner](
        "MlpPolicy",
        env,
        learning_rate=lambda remaining: settings.learning_rate * remaining,
        buffer_size=max(settings.buffer_size, env.num_envs),
        learning_starts=settings.warm_up,
        batch_size=settings.batch_size,
        gamma=settings.gamma,
        # SB3 counts both for each step of the whole vector. A train_freq of 1 also keeps it within its budget.
        train_freq=1,
        gradient_steps=settings.updates,
        ent_coef="auto_0.1",
        replay_buffer_class=RelabellingBuffer,
        replay_buffer_kwargs={"relabel": relabel, "watch": lambda rows: normaliser.update(rows[:, :inputs])},
        policy_kwargs={
            "net_arch": [settings.width] * settings.depth,
            "activation_fn": nn.SiLU,
            "features_extractor_class": _Inputs,
            "features_extractor_kwargs": {"normaliser": normaliser},
            "optimizer_kwargs": {"fused": True} | ({"betas": (0.5, 0.999)} if settings.learner == "crossq" else {}),
        },
        seed=seed,
        device=device,
    )


def export(actor: Any) -> list[Layer]:
    """The actor's layers, with each of CrossQ's batch normalisations folded into the layer after it."""
    head = nn.Linear(actor.mu.in_features, 2 * actor.mu.out_features)
    head.weight.data = torch.cat([actor.mu.weight, actor.log_std.weight])
    head.bias.data = torch.cat([actor.mu.bias, actor.log_std.bias])
    layers, normalisation = [], None
    for module in [*actor.latent_pi, head]:
        if isinstance(module, BatchRenorm1d):
            normalisation = module
        elif isinstance(module, nn.Linear):
            weight, bias = module.weight, module.bias
            if normalisation is not None:
                # Out of training it is affine, so its value at 0 and at 1 say all.
                was_training, probe = normalisation.training, weight.new_zeros(2, module.in_features)
                probe[1] = 1.0
                shift, at_one = normalisation.eval()(probe)
                normalisation.train(was_training)
                weight, bias, normalisation = weight * (at_one - shift), bias + weight @ shift, None
            layers.append((to_numpy(weight), to_numpy(bias)))
    return layers
