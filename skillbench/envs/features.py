"""Feature functions: n robots in, an (n, features) array out (SCOPA paper, section 5.1)."""

from collections.abc import Callable

import numpy as np

from skillbench.envs.physics import RobotBatch

FeatureFunction = Callable[[RobotBatch], np.ndarray]


def feet_contact(body: RobotBatch) -> np.ndarray:
    """1 for each foot on the ground."""
    return body.contacts


def jump(body: RobotBatch) -> np.ndarray:
    """The lowest foot's clearance, in metres.

    It is measured from the height at which contact begins, since a standing robot floats on its contact margins.
    """
    model, feet = body.model, body.foot_geoms
    radius, half_length, _ = model.geom_size[feet].T  # a sphere's half-length is 0
    margin = model.geom_margin[feet] + model.geom("floor").margin
    centre, tilt = body.field("geom_xpos")[:, feet, 2], body.field("geom_xmat")[:, feet, 8]
    clearance = centre - np.abs(tilt) * half_length - (radius + margin)
    return np.maximum(clearance.min(axis=1, keepdims=True), 0.0)


def velocity(body: RobotBatch) -> np.ndarray:
    """The torso's (vx, vy) in m/s; vx alone for a planar robot."""
    return body.velocity[:, :1] if body.robot.planar else body.velocity


def angle(body: RobotBatch) -> np.ndarray:
    """(cos, sin) of the torso's heading about the vertical."""
    heading = np.arctan2(body.rotation[:, 1, :1], body.rotation[:, 0, :1])
    return np.concatenate([np.cos(heading), np.sin(heading)], axis=1)


def position(body: RobotBatch) -> np.ndarray:
    """The torso's (x, y) in metres."""
    return body.position


FEATURES: dict[str, FeatureFunction] = {
    function.__name__: function for function in (feet_contact, jump, velocity, angle, position)
}
