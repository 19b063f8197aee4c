"""The controller of the hierarchical protocol. Every setting here is part of that protocol."""

import contextlib
import random
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from threadpoolctl import threadpool_limits

from skillbench import hierarchy
from skillbench.evaluation.episodes import Trial
from skillbench.policy import PolicyLike
from skillbench.sb3 import BatchedVecEnv
from skillbench.seeding import Stream, generator
from skillbench.threads import torch_threads

ENVS = 32
# 3,125 steps of 32 environments, each held for 10, are 1,000,000 robot steps. 2,500 x 10 are the 25,000 updates.
RANDOM_STEPS, LEARNING_STEPS, UPDATES_PER_STEP = 625, 2500, 10
QUICK_SHARE = 0.02
REWARD_SCALE = 0.02
ROBOT_WEIGHT, POSITION_WEIGHT = 0.1, 3.0
DETOUR_CHANCE, LONGEST_DETOUR = 0.03, 19


class _Weighted(BaseFeaturesExtractor):
    """Unweighted, the joints' speeds would drown the position, which is what the choice turns on."""

    def __init__(self, observation_space: gym.Space) -> None:
        super().__init__(observation_space, gym.spaces.flatdim(observation_space))
        self._weights = torch.tensor([ROBOT_WEIGHT] * (self.features_dim - 2) + [POSITION_WEIGHT] * 2)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return observations * self._weights


class _DetouringSAC(SAC):
    """Explores by holding a random skill for several decisions, as in Dabney, Ostrovski and Barreto (2021).

    A robot takes about three decisions to change course. Noise that is drawn afresh at each one averages out, and SAC
    then never learns that another course is faster.
    """

    def _setup_model(self) -> None:
        super()._setup_model()
        self._rng = np.random.default_rng(self.seed)
        self._left = np.zeros(self.n_envs, dtype=int)
        self._held = np.zeros((self.n_envs, gym.spaces.flatdim(self.action_space)), dtype=np.float32)

    def _sample_action(self, learning_starts: int, *args: Any) -> tuple[np.ndarray, np.ndarray]:
        _, scaled = super()._sample_action(learning_starts, *args)
        chance = 1 if self.num_timesteps < learning_starts else DETOUR_CHANCE
        begin = (self._left <= 0) & (self._rng.random(self.n_envs) < chance)
        self._held[begin] = self._rng.uniform(-1, 1, self._held[begin].shape)
        self._left[begin] = self._rng.integers(1, LONGEST_DETOUR, begin.sum(), endpoint=True)
        scaled = np.where(self._left[:, None] > 0, self._held, scaled)
        self._left -= 1
        return self.policy.unscale_action(scaled), scaled


def train_controller(policy: PolicyLike, trial: Trial) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    share = QUICK_SHARE if trial.quick else 1
    warm_up, total = (ENVS * round(share * steps) for steps in (RANDOM_STEPS, RANDOM_STEPS + LEARNING_STEPS))
    envs = hierarchy.make_vec(policy, trial.task, ENVS, hierarchy.HOLD, "SameStep", trial.threads, **trial.env_options)
    with _isolated():
        model = _DetouringSAC(
            "MlpPolicy",
            BatchedVecEnv(gym.wrappers.vector.TransformReward(envs, lambda reward: REWARD_SCALE * reward)),
            learning_rate=lambda remaining: 1e-3 * remaining,
            buffer_size=total,
            learning_starts=warm_up,
            batch_size=256,
            tau=0.01,
            gamma=0.9,
            gradient_steps=UPDATES_PER_STEP,
            ent_coef="auto_0.1",
            policy_kwargs={
                "net_arch": [64, 64],
                "features_extractor_class": _Weighted,
                "optimizer_kwargs": {"fused": True},
            },
            seed=int(generator(trial.seed, Stream.CONTROLLER).integers(2**32)),
            device="cpu",
        )
        model.set_logger(Logger(None, []))

        def report(*_: object) -> bool:
            if trial.progress:
                trial.progress(model.num_timesteps / total)
            return True

        model.learn(total, report)
    return lambda observation, _: model.predict(observation, deterministic=True)[0]


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    """One thread, for the same result on any machine size; and SB3's reseeding kept from the caller's generators."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng([]), torch_threads(1), threadpool_limits(1):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
