"""Changes to a robot or its world (SCOPA paper, appendix C.2). Each edits the model before it is compiled.

Any function of a `mujoco.MjSpec` will do as one: pass it in the keyword `perturbations`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import mujoco

from skillbench.errors import InputError, unknown

Perturbation = Callable[[mujoco.MjSpec], None]

HURDLE_POSITIONS = (5, 10, 15, 20, 25)
HURDLE_THICKNESS = 0.1
HURDLE_WIDTH = 40.0
_FRICTIONLESS_BELOW = 1e-3


@dataclass(frozen=True)
class Hurdles:
    """Five hurdles across the way, of this full height in metres."""

    height: float = 0.25

    def __post_init__(self) -> None:
        _check_level("height", self.height, 0, 0.5)

    def __call__(self, spec: mujoco.MjSpec) -> None:
        for x in HURDLE_POSITIONS if self.height else ():
            _add_box(spec, f"hurdle_{x}", x, HURDLE_THICKNESS, HURDLE_WIDTH, self.height)


@dataclass(frozen=True)
class MotorFailure:
    """One joint's torque, times 1 - damage. The action still costs what it did."""

    damage: float = 1.0
    joint: str = "left_knee"

    def __post_init__(self) -> None:
        _check_level("damage", self.damage, 0, 1)

    def __call__(self, spec: mujoco.MjSpec) -> None:
        motors = {actuator.target: actuator for actuator in spec.actuators}
        if self.joint not in list(motors):
            raise unknown("joint", self.joint, motors)
        motors[self.joint].gear *= 1 - self.damage


@dataclass(frozen=True)
class Gravity:
    gravity: float = 2.0

    def __post_init__(self) -> None:
        _check_level("gravity", self.gravity, 0.5, 3)

    def __call__(self, spec: mujoco.MjSpec) -> None:
        spec.option.gravity *= self.gravity


@dataclass(frozen=True)
class Friction:
    friction: float = 0.5

    def __post_init__(self) -> None:
        _check_level("friction", self.friction, 0, 5)

    def __call__(self, spec: mujoco.MjSpec) -> None:
        before = max(geom.friction[0] for geom in spec.geoms)
        if self.friction >= _FRICTIONLESS_BELOW:
            # MuJoCo's pyramidal contacts soften as mu^2 (1 + mu^2). Left alone, grippy ground would be a swamp.
            spec.option.impratio *= self.friction**2 * (1 + (before * self.friction) ** 2) / (1 + before**2)
        # Every geom's, since a contact takes the larger of its two.
        for geom in spec.geoms:
            geom.friction *= self.friction
            if self.friction < _FRICTIONLESS_BELOW:
                geom.condim = 1  # a friction cone with no width would make the solver's problem singular


@dataclass(frozen=True)
class Wall:
    """A wall across the way, to be gone round."""

    near, far, half_width, top = 10.0, 11.0, 3.5, 2.0

    def __call__(self, spec: mujoco.MjSpec) -> None:
        _add_box(spec, "wall", (self.near + self.far) / 2, self.far - self.near, 2 * self.half_width, self.top)


PERTURBATIONS: dict[str, Callable[..., Perturbation]] = {
    kind.__name__: kind for kind in (Hurdles, MotorFailure, Gravity, Friction, Wall)
}


def _add_box(spec: mujoco.MjSpec, name: str, x: float, thickness: float, width: float, height: float) -> None:
    """A box that stands on the floor and collides as the floor does. With the robots' defaults it would not."""
    floor = spec.geom("floor")
    spec.worldbody.add_geom(
        name=name,
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=[x, 0, height / 2],
        size=[thickness / 2, width / 2, height / 2],
        conaffinity=floor.conaffinity,
        condim=floor.condim,
        friction=floor.friction,
        rgba=[0.3, 0.5, 0.75, 1],
    )
    # A long box's bounding sphere rules nothing out, so here the bounding-volume tree does pay.
    spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)


def _check_level(name: str, level: object, low: float, high: float) -> None:
    if isinstance(level, bool) or not isinstance(level, Real) or not low <= float(level) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, got {level!r}")
