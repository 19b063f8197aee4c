"""The controller of the hierarchical protocol. Every setting here is part of that protocol."""

import contextlib
import random
from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger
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


def train_controller(policy: PolicyLike, trial: Trial) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    share = QUICK_SHARE if trial.quick else 1
    warm_up, total = (ENVS * round(share * steps) for steps in (RANDOM_STEPS, RANDOM_STEPS + LEARNING_STEPS))
    envs = hierarchy.make_vec(policy, trial.task, ENVS, hierarchy.HOLD, "SameStep", trial.threads, **trial.env_options)
    with _isolated():
        model = SAC(
            "MlpPolicy",
            BatchedVecEnv(gym.wrappers.vector.TransformReward(envs, lambda reward: REWARD_SCALE * reward)),
            learning_rate=lambda remaining: 1e-3 * remaining,
            buffer_size=total,
            learning_starts=warm_up,
            batch_size=256,
            tau=0.01,
            gamma=0.95,
            gradient_steps=UPDATES_PER_STEP,
            ent_coef="auto_0.1",
            policy_kwargs={"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}},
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
