"""`dcg-me`: it trains the archive and the actor, and saves the actor with a picture of the archive."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from skillbench.agents.dcg_me.algorithm import DCGME, DcgMeSettings
from skillbench.agents.learner import Learner
from skillbench.agents.policies import NetworkPolicy


class DcgMe(Learner):
    Settings = DcgMeSettings
    tuned = {"Ant": {"reward_offset": 3.0}, "AntVelocity": {"reward_offset": 6.0}}

    def encoder_options(self) -> dict[str, Any]:
        return {"skill": "hidden"}  # an elite is given no skill: it has one

    def build(self, env: VecEnv) -> DCGME:
        return DCGME(env, self.settings, self.job.task, self.training_env, self.job.seed)

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"archive": self.algorithm.evolution}

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in super().figures().items() if name != "episode_distance"}

    def policy(self) -> NetworkPolicy:
        algorithm, size, observed = self.algorithm, self.skills.size, self.encoder.observed
        (weight, bias), *hidden, last = algorithm.policy.actor.export()
        mean, std = algorithm.policy.normaliser.export()
        # The actor takes its descriptor last. An encoder puts the skill straight after the observation.
        order = np.insert(np.arange(len(mean)), observed, len(mean) + np.arange(size))
        mean, std = (
            np.r_[x, y][order].astype(np.float32) for x, y in [(mean, algorithm.centre), (std, algorithm.half_range)]
        )
        no_noise = tuple(np.concatenate([x, np.zeros_like(x)]) for x in last)
        policy = NetworkPolicy.assemble(
            self.domain,
            self.encoder.model_copy(update={"skill": "plain"}),
            (mean, std),
            [(weight[:, order], bias), *hidden, (no_noise[0], no_noise[1])],
            algorithm.action_space.high,
            squashed=True,
            samples=False,
        )
        archive = algorithm.evolution.archive
        policy.arrays |= {
            "archive_centroids": (archive.centroids * algorithm.half_range + algorithm.centre).astype(np.float32),
            "archive_cells": archive.data("index"),
            "archive_fitness": archive.data("objective"),
        }
        return policy
