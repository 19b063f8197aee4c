"""Independent random streams from one seed.

Gymnasium seeds row i of a vector environment with seed + i, so runs with seeds 0 and 1 would share all rows but one.
Everything that SkillBench seeds goes through a `SeedSequence` with a key for its purpose instead.
"""

from enum import IntEnum

import numpy as np

from skillbench.errors import whole_number


class Stream(IntEnum):
    """What a stream is for. The values are part of the protocols."""

    TRAINING = 1
    SKILLS = 2
    EPISODES = 3
    POLICY = 4
    ESTIMATORS = 5
    CONTROLLER = 6


def generator(seed: int, stream: Stream, *index: int) -> np.random.Generator:
    """A generator that no plain integer seed gives, which keeps evaluation starts apart from training starts."""
    return np.random.default_rng(np.random.SeedSequence(whole_number("seed", seed, 0), spawn_key=(stream, *index)))


def derive(seed: int, *index: int) -> int:
    """A seed for training environments, far from that of any other `seed` and `index`."""
    return int(generator(seed, Stream.TRAINING, *index).integers(2**62))
