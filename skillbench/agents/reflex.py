"""A pull toward a robot's stance. Saved policies rely on these numbers, so they never change."""

from typing import NamedTuple

import numpy as np

from skillbench.agents.symmetry import ANT_DRIVEN, HUMANOID_DRIVEN


class _Body(NamedTuple):
    stance: np.ndarray
    """Each joint's angle, in radians."""
    driven: np.ndarray
    action_limit: float


_BODY_BY_JOINTS = {
    # Ant: the middle of each joint's range.
    8: _Body(np.array([0, 0.87, 0, -0.87, 0, -0.87, 0, 0.87], dtype=np.float32), ANT_DRIVEN, 1.0),
    # Humanoid: upright, with hips and knees a little bent.
    17: _Body(np.array([0] * 3 + [0, 0, -0.15, -0.3] * 2 + [0] * 6, dtype=np.float32), HUMANOID_DRIVEN, 0.4),
}
_TORSO_SPEEDS = 6


def with_reflex(action: np.ndarray, state: np.ndarray, stiffness: float, damping: float) -> np.ndarray:
    """`state` ends with the joints' angles, the torso's speeds and the joints' speeds. Gains are in action limits."""
    joints = action.shape[1]
    stance, driven, limit = _BODY_BY_JOINTS[joints]
    angles, speeds = state[:, -2 * joints - _TORSO_SPEEDS : -joints - _TORSO_SPEEDS], state[:, -joints:]
    pull = stiffness * (stance - angles) - damping * speeds
    return np.clip(action + limit * pull[:, driven], -limit, limit, dtype=np.float32)
