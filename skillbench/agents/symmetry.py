"""Ways to renumber a robot's legs that give an equal robot.

A policy that always drives the copy on which its skill looks a standard way has a half or a quarter as much to learn.
"""

from typing import NamedTuple

import numpy as np


class Symmetry(NamedTuple):
    """Orthogonal maps from the real robot to each copy. Copy 0 is the robot itself."""

    observations: np.ndarray
    """(copies, size, size)"""
    actions: np.ndarray
    """(copies, size, size)"""

    def observe(self, observation: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """What the (n,) copies observe."""
        return (observation @ self.observations.swapaxes(1, 2))[copy, np.arange(len(copy))]

    def real_action(self, action: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """The real robots' actions, from the copies'."""
        return (action @ self.actions)[copy, np.arange(len(copy))]


def _quarter_turns() -> Symmetry:
    """Copy k of Ant has its front k quarter turns anticlockwise of the real one's."""
    # Legs 1 to 4 run anticlockwise. Hips all turn about the vertical, but ankles 2 and 3 bend the other way.
    signs = np.array([1, 1, 1, -1, 1, -1, 1, 1])
    driven = np.roll(np.arange(8), 2)  # the actuators drive legs 4, 1, 2, 3
    observations, actions = np.tile(np.eye(27, dtype=np.float32), (4, 1, 1)), np.zeros((4, 8, 8), dtype=np.float32)
    for turns, observation in enumerate(observations):
        real = (np.arange(8) + 2 * turns) % 8
        joints = np.eye(8)[real] * (signs * signs[real])[:, None]
        c, s = np.cos(turns * np.pi / 4), np.sin(turns * np.pi / 4)
        observation[1:5, 1:5] = [[c, 0, 0, -s], [0, c, s, 0], [0, -s, c, 0], [s, 0, 0, c]]  # the torso's quaternion
        observation[16:18, 16:18] = np.linalg.matrix_power([[0, 1], [-1, 0]], turns)  # its spin, in its own frame
        observation[5:13, 5:13] = observation[19:27, 19:27] = joints
        actions[turns] = joints[np.ix_(driven, driven)]
    return Symmetry(observations, actions)


def _swapped_legs() -> Symmetry:
    """Copy 1 of Walker has its right and left legs swapped."""
    swaps = np.r_[0:2, 5:8, 2:5, 8:11, 14:17, 11:14], np.r_[3:6, 0:3]
    return Symmetry(*(np.eye(len(swap), dtype=np.float32)[[np.sort(swap), swap]] for swap in swaps))


SYMMETRIES = {"quarter_turns": _quarter_turns(), "swapped_legs": _swapped_legs()}
