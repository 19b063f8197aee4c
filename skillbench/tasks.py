"""The task table: every environment id, with the constants that its protocol needs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from skillbench.errors import InputError, unknown
from skillbench.skills import Box, Circle, OneHot, SkillSpace


@dataclass(frozen=True, kw_only=True)
class Task:
    family: ClassVar[str]

    name: str
    summary: str
    simulation: str
    """`module:class` of the batched dynamics, so that registering imports none of them."""
    options: Mapping[str, Any]
    """The keywords that make that simulation this task."""
    episode_steps: int
    budget: int
    """The steps that `skillbench run` trains for by default."""
    ranked: bool = True
    version: int = 0

    @property
    def env_id(self) -> str:
        return f"SkillBench/{self.name}-v{self.version}"

    @property
    def robot(self) -> str | None:
        return self.options.get("robot")


@dataclass(frozen=True, kw_only=True)
class ControlTask(Task):
    family = "control"

    skills: SkillSpace
    d_eval: float
    """A skill is executed when its distance is below this."""
    delta: float
    """The SCOPA paper's threshold for training (table C.1)."""
    step_bonus: float = 0.0
    """What `mastery` adds for each step lived, so that a skill whose return is negative still counts."""


@dataclass(frozen=True, kw_only=True)
class AdaptationTask(ControlTask):
    """A control task in a changed world. Policies are trained on its base, and only scored here."""

    family = "adaptation"

    base: str
    keyword: str | None = None
    """The option that sets the level of the change. A task without one is scored by the hierarchical protocol."""
    levels: tuple[float, ...] = ()
    neutral: float = 0.0
    """The level at which it equals its base."""
    by_distance: bool = False
    """Whether an episode scores the metres that it gained, where standing still would earn the most return."""


@dataclass(frozen=True, kw_only=True)
class DiscoveryTask(Task):
    family = "discovery"

    skills: OneHot


@dataclass(frozen=True, kw_only=True)
class ExactTask(Task):
    family = "exact"

    n_skills: int | None
    """The most skills that a ranked result may have."""


TASKS: dict[str, Task] = {}


def get_task(name: str | Task) -> Task:
    """The task of this name or full id, in any letter case."""
    if isinstance(name, Task):
        return name
    wanted = str(name).strip().lower().removeprefix("skillbench:").removeprefix("skillbench/")
    for task in TASKS.values():
        if wanted in (task.name.lower(), f"{task.name.lower()}-v{task.version}"):
            return task
    raise unknown("task", re.sub(r"(?i)^.*skillbench/", "", str(name)), TASKS)


def register_control_task(
    name: str, robot: str, features: Callable[[Any], np.ndarray], skills: SkillSpace, d_eval: float
) -> ControlTask:
    """Add an unranked task, `SkillBench/<name>-v0`, on a feature function of your own.

    `features` maps a `skillbench.envs.physics.RobotBatch` of n robots to an (n, skills.size) array.
    """
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise InputError(f"a task's name is letters, digits and underscores, not {name!r}")
    if name.lower() in (known.lower() for known in _BUILT_IN):
        raise InputError(f"{name} is one of SkillBench's own tasks; choose another name")
    if not 0 < d_eval < np.inf:
        raise InputError(f"d_eval must be above 0, not {d_eval}")
    return _control(name, robot, features, "features of your own", skills, d_eval / 5, d_eval, ranked=False)


def register(task: Task) -> None:
    TASKS[task.name] = task
    gym.register(
        task.env_id,
        entry_point="skillbench.envs.single:SingleEnv",
        vector_entry_point="skillbench.envs.vector:VectorEnv",
        max_episode_steps=task.episode_steps,
        kwargs={"simulation": task.simulation, **task.options},
    )


def _control(
    name: str, robot: str, features: Any, summary: str, skills: SkillSpace, delta: float, d_eval: float, **rest: Any
) -> ControlTask:
    task = ControlTask(
        name=name,
        summary=summary,
        simulation="skillbench.envs.locomotion:Locomotion",
        options={"robot": robot, "features": features},
        episode_steps=1000,
        budget=10_000_000,
        skills=skills,
        delta=delta,
        d_eval=d_eval,
        **rest,
    )
    register(task)
    return task


def _adaptation(name: str, base: str, change: str, summary: str, **rest: Any) -> None:
    inherited: dict[str, Any] = vars(TASKS[base]) | {"name": name, "summary": f"those of {base}, {summary}"}
    inherited["simulation"] = "skillbench.envs.locomotion:Perturbed"
    inherited["options"] = {**inherited["options"], "change": change}
    register(AdaptationTask(**inherited, base=base, **rest))


def _levels(keyword: str, first: float, last: float, neutral: float) -> dict[str, Any]:
    return {"keyword": keyword, "levels": tuple(np.linspace(first, last, 11).round(6).tolist()), "neutral": neutral}


def _exact(name: str, example: str, summary: str, n_skills: int | None) -> None:
    register(
        ExactTask(
            name=name,
            summary=summary,
            simulation="skillbench.envs.tabular:Tabular",
            options={"example": example},
            episode_steps=100,
            budget=0,
            n_skills=n_skills,
            ranked=n_skills is not None,
        )
    )


_CONTACT = "feet_contact", "each foot's share of time on the ground"
_TWO_FEET = *_CONTACT, Box([0, 0], [1, 1], 25), 0.01, 0.05
_FOUR_FEET = *_CONTACT, Box([0] * 4, [1] * 4, 5), 0.1, 0.5
_JUMP = "jump", "mean height of the lowest foot", Box([0], [0.25], 50), 0.0025, 0.0125
_VELOCITY = "velocity", "mean velocity in the plane", Box([-5, -5], [5, 5], 25), 0.1, 0.5
_FORWARD_VELOCITY = "velocity", "mean forward velocity", Box([-5], [5], 50), 0.1, 0.5
_ANGLE = "angle", "mean heading of the torso", Circle(50), 0.06, 0.3

_control("AntFeetContact", "Ant", *_FOUR_FEET)
_control("WalkerFeetContact", "Walker", *_TWO_FEET)
_control("HumanoidFeetContact", "Humanoid", *_TWO_FEET)
_control("HumanoidJump", "Humanoid", *_JUMP)
_control("AntVelocity", "Ant", *_VELOCITY, step_bonus=6.0)
_control("HumanoidAngle", "Humanoid", *_ANGLE)
_control("AntJump", "Ant", *_JUMP, ranked=False)
_control("AntAngle", "Ant", *_ANGLE, ranked=False)
_control("HumanoidVelocity", "Humanoid", *_VELOCITY, ranked=False)
_control("WalkerJump", "Walker", *_JUMP, ranked=False)
_control("WalkerVelocity", "Walker", *_FORWARD_VELOCITY, ranked=False)

_adaptation(
    "HumanoidHurdles", "HumanoidJump", "Hurdles", "over hurdles", **_levels("height", 0, 0.5, 0), by_distance=True
)
_adaptation(
    "HumanoidMotorFailure", "HumanoidFeetContact", "MotorFailure", "with a weak knee", **_levels("damage", 0, 1, 0)
)
_adaptation("AntGravity", "AntFeetContact", "Gravity", "in other gravity", **_levels("gravity", 0.5, 3, 1))
_adaptation("WalkerFriction", "WalkerFeetContact", "Friction", "on other ground", **_levels("friction", 0, 5, 1))
_adaptation("AntObstacle", "AntVelocity", "Wall", "round a wall")

register(
    DiscoveryTask(
        name="TreeMaze",
        summary="a point in a maze with four dead ends",
        simulation="skillbench.envs.maze:Maze",
        options={},
        episode_steps=50,
        budget=1_000_000,
        skills=OneHot(4),
    )
)
register(
    DiscoveryTask(
        name="AntXY",
        summary="Ant on an open plane",
        simulation="skillbench.envs.locomotion:Roaming",
        options={"robot": "Ant"},
        episode_steps=200,
        budget=10_000_000,
        skills=OneHot(8),
    )
)

_exact("PolytopeTriangle", "triangle", "MISL finds two vertices, WSEP three", 3)
_exact("PolytopeConcyclic", "concyclic", "MISL has two optima; LSEPIN picks the spread one", 3)
_exact("PolytopeCluster", "cluster", "WSEP misses a vertex, PWSEP does not", 4)
_exact("PolytopeRandom", "random", "random transitions that depend on the state", 4)
_exact("PolytopeGrid", "grid", "a slippery 2 x 2 grid", 4)
_exact("Polytope", "custom", "an MDP of your own", None)

_BUILT_IN = frozenset(TASKS)
