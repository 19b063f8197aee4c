"""Ways to mirror a robot, or renumber its legs, that give an equal robot.

A policy that always drives the copy on which its skill looks a standard way has a half to an eighth as much to learn.
"""

from typing import Literal, NamedTuple

import numpy as np

Name = Literal["quarter_turns", "sorted_legs", "swapped_legs", "mirrored_feet", "mirrored_plane"]


class Symmetry(NamedTuple):
    """Orthogonal (copies, size, size) maps from the real robot to each copy. Copy 0 is the robot itself."""

    observations: np.ndarray
    actions: np.ndarray
    features: np.ndarray | None = None
    """None if all copies have the same features. Otherwise the skill alone decides which one is driven."""
    preferred: tuple[float, ...] = ()
    """That is the copy whose skill lies furthest along this."""

    def choose(self, skill: np.ndarray) -> np.ndarray:
        """The (n,) copies for (n, size) skills."""
        return (skill @ (np.array(self.preferred) @ self.features).T).argmax(axis=1)

    def observe(self, observation: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """What the (n,) copies observe."""
        return _mapped(observation, self.observations, copy)

    def order(self, features: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """The copies' features or skills."""
        return features if self.features is None else _mapped(features, self.features, copy)

    def real_action(self, action: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """The real robots' actions, from the copies'."""
        return _mapped(action, self.actions.swapaxes(1, 2), copy)


def _mapped(rows: np.ndarray, maps: np.ndarray, copy: np.ndarray) -> np.ndarray:
    return (rows @ maps.swapaxes(1, 2))[copy, np.arange(len(copy))]


def _picking(sources: object, signs: object = 1) -> np.ndarray:
    """The map whose entry i is entry `sources[i]` of its input, times `signs[i]`."""
    order = np.array(sources)
    return (np.eye(len(order))[order].T * np.array(signs)).T.astype(np.float32)


def _pairs(*maps: np.ndarray) -> list[np.ndarray]:
    return [np.stack([np.eye(len(other), dtype=np.float32), other]) for other in maps]


def _mirrored(joints: np.ndarray, driven: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The observation and action of a robot with a free torso, with y reversed. `driven` are the actuators' joints."""
    n = len(joints)
    observation = np.diag(np.r_[1, 1, -1, 1, -1, [0] * n, 1, -1, 1, -1, 1, -1, [0] * n]).astype(np.float32)
    observation[5 : 5 + n, 5 : 5 + n] = observation[-n:, -n:] = joints
    return observation, joints[np.ix_(driven, driven)]


ANT_DRIVEN = np.roll(np.arange(8), 2)
"""The joint of each of Ant's actuators. They drive legs 4, 1, 2, 3."""
HUMANOID_DRIVEN = np.r_[1, 0, 2:17]


def _quarter_turns() -> Symmetry:
    """Copy k of Ant has its front k quarter turns anticlockwise of the real one's."""
    # Legs 1 to 4 run anticlockwise. Hips all turn about the vertical, but ankles 2 and 3 bend the other way.
    signs = np.array([1, 1, 1, -1, 1, -1, 1, 1])
    observations, actions = np.tile(np.eye(27, dtype=np.float32), (4, 1, 1)), np.zeros((4, 8, 8), dtype=np.float32)
    for turns, observation in enumerate(observations):
        real = (np.arange(8) + 2 * turns) % 8
        joints = _picking(real, signs * signs[real])
        c, s = np.cos(turns * np.pi / 4), np.sin(turns * np.pi / 4)
        observation[1:5, 1:5] = [[c, 0, 0, -s], [0, c, s, 0], [0, -s, c, 0], [s, 0, 0, c]]  # the torso's quaternion
        observation[16:18, 16:18] = np.linalg.matrix_power([[0, 1], [-1, 0]], turns)  # its spin, in its own frame
        observation[5:13, 5:13] = observation[19:27, 19:27] = joints
        actions[turns] = joints[np.ix_(ANT_DRIVEN, ANT_DRIVEN)]
    return Symmetry(observations, actions)


def _sorted_legs() -> Symmetry:
    """Ant's four quarter turns, and their mirror images."""
    turned = *_quarter_turns()[:2], np.stack([_picking((np.arange(4) + turns) % 4) for turns in range(4)])
    mirrors = *_mirrored(_picking([6, 7, 4, 5, 2, 3, 0, 1], [-1, 1] * 4), ANT_DRIVEN), _picking([3, 2, 1, 0])
    observations, actions, feet = (np.concatenate([x, mirror @ x]) for x, mirror in zip(turned, mirrors, strict=True))
    return Symmetry(observations, actions, feet, (1, 8, 3, 0))


def _swapped_legs() -> Symmetry:
    """Copy 1 of Walker has its right and left legs swapped."""
    swaps = np.r_[0:2, 5:8, 2:5, 8:11, 14:17, 11:14], np.r_[3:6, 0:3], [1, 0]
    observations, actions, feet = _pairs(*map(_picking, swaps))
    return Symmetry(observations, actions, feet, (1, 0))


def _mirrored_humanoid(features: np.ndarray, preferred: tuple[float, ...]) -> Symmetry:
    """Its two sides differ a little in stiffness and armature, which a policy does not notice."""
    joints = _picking(np.r_[0:3, 7:11, 3:7, 14:17, 11:14], np.r_[-1, 1, -1, [1] * 8, [-1, -1, 1] * 2])
    observations, actions, features = _pairs(*_mirrored(joints, HUMANOID_DRIVEN), features)
    return Symmetry(observations, actions, features, preferred)


SYMMETRIES: dict[Name, Symmetry] = {
    "quarter_turns": _quarter_turns(),
    "sorted_legs": _sorted_legs(),
    "swapped_legs": _swapped_legs(),
    "mirrored_feet": _mirrored_humanoid(_picking([1, 0]), (1, 0)),
    "mirrored_plane": _mirrored_humanoid(_picking([0, 1], [1, -1]), (0, 1)),
}
