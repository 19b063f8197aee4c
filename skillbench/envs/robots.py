"""The three robots: Gymnasium's models, with the constants of Ant-v5, Walker2d-v5 and Humanoid-v5."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from skillbench.errors import unknown

if TYPE_CHECKING:
    from skillbench.envs.physics import RobotBatch


@dataclass(frozen=True, kw_only=True)
class Robot:
    name: str
    model_file: str
    substeps: int
    """Physics steps in a control step."""
    feet: dict[str, str]
    """Each foot's name and geom, in feature order."""
    planar: bool = False
    """Whether it moves in the x-z plane alone."""
    reset_noise: float
    normal_velocity_noise: bool = False
    forward_weight: float = 1.0
    forward_by_centre_of_mass: bool = False
    alive_bonus: float
    action_cost: float
    healthy: Callable[[RobotBatch], np.ndarray]
    observe: Callable[[RobotBatch], tuple[np.ndarray, ...]]
    """The (n, ...) parts of the observation."""
    camera_distance: float
    """In metres."""


def _ant_healthy(body: RobotBatch) -> np.ndarray:
    # Ant-v5 has no rule against lying on the back, where the low-contact skills would cost nothing.
    return (body.height >= 0.2) & (body.height <= 1.0) & (body.rotation[:, 2, 2] >= 0.0)


def _walker_healthy(body: RobotBatch) -> np.ndarray:
    return (body.height > 0.8) & (body.height < 2.0) & (np.abs(body.qpos[:, 2]) < 1.0)


def _humanoid_healthy(body: RobotBatch) -> np.ndarray:
    return (body.height > 1.0) & (body.height < 2.0)


def _ant_observation(body: RobotBatch) -> tuple[np.ndarray, ...]:
    return body.qpos[:, 2:], body.qvel


def _walker_observation(body: RobotBatch) -> tuple[np.ndarray, ...]:
    return body.qpos[:, 1:], np.minimum(np.maximum(body.qvel, -10.0), 10.0)


def _humanoid_observation(body: RobotBatch) -> tuple[np.ndarray, ...]:
    inertia, velocity = body.field("cinert"), body.field("cvel")
    return (
        body.qpos[:, 2:],
        body.qvel,
        inertia[:, 1:].reshape(body.n, -1),
        velocity[:, 1:].reshape(body.n, -1),
        body.field("qfrc_actuator")[:, 6:],
    )


ROBOTS = {
    robot.name: robot
    for robot in (
        Robot(
            name="Ant",
            model_file="ant.xml",
            substeps=5,
            feet={
                "leg 1": "left_ankle_geom",
                "leg 2": "right_ankle_geom",
                "leg 3": "third_ankle_geom",
                "leg 4": "fourth_ankle_geom",
            },
            reset_noise=0.1,
            normal_velocity_noise=True,
            alive_bonus=1.0,
            action_cost=0.5,
            healthy=_ant_healthy,
            observe=_ant_observation,
            camera_distance=3.6,
        ),
        Robot(
            name="Walker",
            model_file="walker2d_v5.xml",
            substeps=4,
            feet={"right": "foot_geom", "left": "foot_left_geom"},
            planar=True,
            reset_noise=5e-3,
            alive_bonus=1.0,
            action_cost=1e-3,
            healthy=_walker_healthy,
            observe=_walker_observation,
            camera_distance=3.0,
        ),
        Robot(
            name="Humanoid",
            model_file="humanoid.xml",
            substeps=5,
            feet={"right": "right_foot", "left": "left_foot"},
            reset_noise=1e-2,
            forward_weight=1.25,
            forward_by_centre_of_mass=True,
            alive_bonus=5.0,
            action_cost=0.1,
            healthy=_humanoid_healthy,
            observe=_humanoid_observation,
            camera_distance=3.0,
        ),
    )
}


def get_robot(name: str) -> Robot:
    if name not in ROBOTS:
        raise unknown("robot", name, ROBOTS)
    return ROBOTS[name]
