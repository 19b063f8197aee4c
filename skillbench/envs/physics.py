"""n copies of one robot on `mujoco.batch`. This is what a feature function reads."""

from collections.abc import Sequence
from importlib import resources

import mujoco
import numpy as np
from mujoco.batch import Batch

from skillbench.envs.robots import Robot
from skillbench.errors import unknown

INTEGRATORS = {"implicitfast": mujoco.mjtIntegrator.mjINT_IMPLICITFAST, "rk4": mujoco.mjtIntegrator.mjINT_RK4}

# `mj_step` leaves positions and contacts one substep behind the state. Running to this stage brings them up to date,
# and a persistent batch reuses that work in its next step.
_UP_TO_DATE = int(mujoco.mjtStage.mjSTAGE_VEL)
_NO_STAGE = int(mujoco.mjtStage.mjSTAGE_NONE)
# MuJoCo's default is 14 MB for each copy. A robot lying on the floor needs under a fifth of this.
_ARENA_BYTES = 1 << 20


def robot_spec(robot: Robot, integrator: str) -> mujoco.MjSpec:
    """Gymnasium's model, with a ground contact sensor for each foot."""
    if integrator not in list(INTEGRATORS):
        raise unknown("integrator", integrator, INTEGRATORS)
    spec = mujoco.MjSpec.from_file(str(resources.files("gymnasium") / "envs" / "mujoco" / "assets" / robot.model_file))
    spec.option.integrator = INTEGRATORS[integrator]
    # One robot is one island, and its bodies have too few geoms for a bounding-volume tree to pay.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    spec.memory = _ARENA_BYTES
    for geom in robot.feet.values():
        # Counts the contacts between this foot and the world body, which holds the floor and any terrain.
        spec.add_sensor(
            name=geom,
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=mujoco.mjtObj.mjOBJ_GEOM,
            objname=geom,
            reftype=mujoco.mjtObj.mjOBJ_BODY,
            refname="world",
            intprm=[1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 0, 1],
        )
    return spec


class RobotBatch:
    """The arrays are live views with one row for each robot, current at the end of the control step."""

    def __init__(self, robot: Robot, spec: mujoco.MjSpec, n: int, threads: int | None) -> None:
        _stop_mujoco_log_file()
        self.robot, self.n = robot, n
        self.model = spec.compile()
        self.dt: float = self.model.opt.timestep * robot.substeps
        """The control step, in seconds."""
        self.batch = Batch(self.model, n, min(threads, n) if threads else 0, persistent=True)
        self._fields: dict[str, np.ndarray] = {}
        self.qpos, self.qvel, self.ctrl = self.field("qpos"), self.field("qvel"), self.field("ctrl")
        torso = self.model.body("torso").id
        self.position = self.field("xpos")[:, torso, :2]
        """(n, 2): the torso's x and y."""
        self.height = self.field("xpos")[:, torso, 2]
        """(n,): the torso's z."""
        self.rotation = self.field("xmat")[:, torso].reshape(n, 3, 3)
        """(n, 3, 3): the torso's axes, as columns."""
        self.velocity = np.zeros((n, 2))
        """(n, 2): the torso's displacement over the last control step, over its length. Zero after a reset."""
        self.foot_geoms = np.array([self.model.geom(geom).id for geom in robot.feet.values()])
        self._contact_counts = self.field("sensordata")[:, : len(robot.feet)]

    @property
    def contacts(self) -> np.ndarray:
        """(n, feet): whether each foot touches the ground."""
        return self._contact_counts > 0.0

    def field(self, name: str) -> np.ndarray:
        """Any `MjData` field that depends on positions and velocities, such as `xpos`, with a leading row axis."""
        if name not in self._fields:
            self._fields[name] = self.batch.bind(name)
            self.batch.forward(stage=_UP_TO_DATE)  # a newly bound field is zero until the next call
        return self._fields[name]

    def place(self, rows: np.ndarray, qpos: np.ndarray, qvel: np.ndarray | float) -> None:
        """Put `rows` in a state, with nothing left of their past, not even the solver's warm start."""
        self.batch.reset(rows, stage=_NO_STAGE)
        self.qpos[rows], self.qvel[rows], self.velocity[rows] = qpos, qvel, 0.0
        self.batch.forward(rows, _UP_TO_DATE)

    def restart(self, rows: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        """Draw start states as Gymnasium does, so that a seed gives the same start in both."""
        positions, scale = self.model.nq, self.robot.reset_noise
        noise = np.empty((len(rows), positions + self.model.nv))
        if self.robot.normal_velocity_noise:
            for row, rng in zip(noise, generators, strict=True):
                row[:positions] = rng.uniform(-scale, scale, positions)
                row[positions:] = scale * rng.standard_normal(len(row) - positions)
        else:
            for row, rng in zip(noise, generators, strict=True):
                rng.random(out=row)
            noise = 2 * scale * noise - scale
        self.place(rows, self.model.qpos0 + noise[:, :positions], noise[:, positions:])

    def step(self, rows: np.ndarray | None) -> np.ndarray | None:
        """One control step under `ctrl`. Returns the rows that diverged, if any; they are left in the rest pose."""
        before = self.position.copy()
        self.batch.step(rows, self.robot.substeps, _UP_TO_DATE)
        if rows is None:
            np.divide(self.position - before, self.dt, out=self.velocity)
        else:
            self.velocity[rows] = (self.position - before)[rows] / self.dt
        if not np.count_nonzero(self.batch.warning):
            return None
        failed = np.flatnonzero(self.batch.warning.any(axis=(1, 2)))
        self.place(failed, self.model.qpos0, 0.0)
        return failed


def _stop_mujoco_log_file() -> None:
    """MuJoCo would drop MUJOCO_LOG.TXT in the working directory at each divergence. The setting is process-wide."""
    config = mujoco.MjLogConfig.get()
    config.logto_file = False
    config.set()
