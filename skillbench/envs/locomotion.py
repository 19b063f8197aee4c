"""A robot and a feature function, with the reward for running forward or with none."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from skillbench.envs.camera import Camera
from skillbench.envs.features import FEATURES, FeatureFunction
from skillbench.envs.perturbations import PERTURBATIONS, Perturbation
from skillbench.envs.physics import RobotBatch, robot_spec
from skillbench.envs.robots import get_robot
from skillbench.envs.simulation import Simulation, check_options, parameters
from skillbench.errors import InputError, unknown


class Locomotion(Simulation):
    """Earns forward speed and an alive bonus, less an action cost, and ends when the robot falls."""

    def __init__(
        self,
        n: int,
        threads: int | None,
        *,
        robot: str,
        features: str | FeatureFunction = "position",
        integrator: str = "implicitfast",
        perturbations: Sequence[Perturbation] = (),
    ) -> None:
        super().__init__(n)
        if not callable(features) and features not in list(FEATURES):
            raise unknown("feature function", features, FEATURES)
        self._features = features if callable(features) else FEATURES[features]
        self._users_features = callable(features)
        self.robot = get_robot(robot)
        if not isinstance(perturbations, list | tuple) or not all(map(callable, perturbations)):
            raise InputError(f"perturbations must be a list such as [Friction(0.5)], not {perturbations!r}")
        spec = robot_spec(self.robot, integrator)
        for perturb in perturbations:
            perturb(spec)
        self.body = RobotBatch(self.robot, spec, n, threads)
        self.frames_per_second = 1 / self.body.dt

        self._action_limit = float(self.body.model.actuator_ctrlrange.max())
        self.action_space = spaces.Box(-self._action_limit, self._action_limit, (self.body.model.nu,), np.float32)
        observation, info = self.observe()
        self.observation_space = spaces.Box(-np.inf, np.inf, observation.shape[1:], np.float32)
        self.n_features = info["features"].shape[1]
        self._centre_of_mass = None
        if self.robot.forward_by_centre_of_mass:
            self._centre_of_mass = self.body.field("subtree_com")[:, self.body.model.body("torso").id, 0]

    def restart(self, rows: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        self.body.restart(rows, generators)
        self.diverged[rows] = False

    def advance(self, actions: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        body = self.body
        body.ctrl[:] = actions
        np.minimum(np.maximum(body.ctrl, -self._action_limit), self._action_limit, out=body.ctrl)
        before = None if self._centre_of_mass is None else self._centre_of_mass.copy()
        failed = body.step(rows)
        speed = body.velocity[:, 0] if before is None else (self._centre_of_mass - before) / body.dt
        reward, terminated = self._judge(speed)
        if failed is not None:
            reward[failed], terminated[failed], self.diverged[failed] = 0.0, True, True
        return reward, terminated

    def observe(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        features = np.array(self._features(self.body), dtype=np.float32)
        if self._users_features and (features.ndim != 2 or len(features) != self.n or not np.isfinite(features).all()):
            raise InputError(
                f"a feature function must return finite numbers of shape ({self.n}, features); "
                f"this one gave {features.shape}, with {np.count_nonzero(~np.isfinite(features))} not finite"
            )
        info = {"features": features, "position": self.body.position.copy(), "diverged": self.diverged.copy()}
        return np.concatenate(self._observation_parts(), axis=1, dtype=np.float32), info

    def render(self, row: int) -> np.ndarray:
        return self.camera.shoot(self.body.qpos[row])

    def close(self) -> None:
        if camera := self.__dict__.pop("camera", None):
            camera.close()

    @cached_property
    def camera(self) -> Camera:
        return Camera(self.body.model, self.robot)

    def _observation_parts(self) -> tuple[np.ndarray, ...]:
        return self.robot.observe(self.body)

    def _judge(self, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        robot, ctrl = self.robot, self.body.ctrl
        healthy = robot.healthy(self.body)
        reward = robot.forward_weight * speed - robot.action_cost * np.vecdot(ctrl, ctrl)
        np.add(reward, robot.alive_bonus, out=reward, where=healthy)
        return reward, ~healthy


class Perturbed(Locomotion):
    """An adaptation task: the keywords of one named perturbation stand beside the robot's own."""

    def __init__(self, n: int, threads: int | None, *, change: str, **options: Any) -> None:
        kind = PERTURBATIONS[change]
        check_options(options, Locomotion, kind)
        own = kind(**{name: options.pop(name) for name in parameters(kind) if name in options})
        further = options.pop("perturbations", ())
        super().__init__(
            n, threads, perturbations=[own, *further] if isinstance(further, list | tuple) else further, **options
        )


class Roaming(Locomotion):
    """For skill discovery: the robot sees its (x, y), earns nothing and never falls."""

    def _observation_parts(self) -> tuple[np.ndarray, ...]:
        return self.body.position, *super()._observation_parts()

    def _judge(self, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(self.n), np.zeros(self.n, dtype=bool)
