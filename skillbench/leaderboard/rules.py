"""The published constants of the boards. None depends on an entry, so a new entry moves no one else's score."""

import functools
from typing import NamedTuple

import numpy as np

from skillbench.results import Result
from skillbench.tasks import TASKS, AdaptationTask, ControlTask, DiscoveryTask, Task

BUDGETS = (1_000_000, 10_000_000)
LEAST_SEEDS = 3

SCALES = {
    "AntFeetContact": (0, 4000),
    "WalkerFeetContact": (0, 4000),
    "HumanoidFeetContact": (0, 8000),
    "HumanoidJump": (0, 8000),
    "AntVelocity": (0, 6000),
    "HumanoidAngle": (0, 8000),
    "HumanoidHurdles": (0, 30),
    "HumanoidMotorFailure": (0, 8000),
    "AntGravity": (0, 4000),
    "WalkerFriction": (0, 4000),
    "AntObstacle": (0, 4000),
    "TreeMaze": (-1, 0),
    "AntXY": (-1, 0),
    "PolytopeTriangle": (1, 0),
    "PolytopeConcyclic": (1, 0),
    "PolytopeCluster": (1, 0),
    "PolytopeRandom": (1, 0),
    "PolytopeGrid": (2, 0),
}
"""For each ranked task, the values of its ranking score that count as 0 and as 1 across tasks."""

COLUMNS = {
    "control": ("mastery", "performance", "distance", "survival", "coverage"),
    "few-shot": ("adaptation", "kept_skill", "gain", "survival"),
    "hierarchical": ("adaptation", "passed", "fixed_skill"),
    "discovery": ("goal_return", "worst_goal_return", "coverage", "wsep", "mutual_information", "lsepin"),
    "exact": ("mac", "vertices", "wac", "mutual_information", "lsepin", "wsep"),
}
"""For each protocol, the scores that a table shows. The first ranks."""

LOWER_IS_BETTER = frozenset({"distance", "window_distance", "mac", "wac"})


class Board(NamedTuple):
    family: str
    budget: int
    """0 on the exact board, whose solvers take no steps."""

    @property
    def name(self) -> str:
        return f"{self.family}-{self.budget // 10**6}M" if self.budget else self.family

    @property
    def title(self) -> str:
        subject = _SUBJECTS[self.family]
        return f"{subject}, {self.budget // 10**6}M steps" if self.budget else subject

    @property
    def tasks(self) -> list[Task]:
        return [TASKS[name] for name in SCALES if TASKS[name].family == self.family]

    @property
    def required(self) -> list[Task]:
        """The tasks that an overall rank needs. Each discovery task has its own budget."""
        return [task for task in self.tasks if self.family != "discovery" or task.budget == self.budget]


_SUBJECTS = {"control": "Control", "adaptation": "Adaptation", "discovery": "Discovery", "exact": "Exact geometry"}
BOARDS = [Board(family, budget) for family in _SUBJECTS for budget in ((0,) if family == "exact" else BUDGETS[::-1])]


def protocol_of(task: Task) -> str:
    if isinstance(task, AdaptationTask):
        return "few-shot" if task.keyword else "hierarchical"
    return task.family


def budget_of(result: Result) -> int | None:
    """The least budget that holds both what a run used and what it was given. None if there is none."""
    if result.protocol == "exact":
        return 0
    given = result.configuration.get("budget")
    steps = max(result.steps or 0, given if isinstance(given, int) else 0)
    return next((budget for budget in BUDGETS if steps <= budget), None)


def across_tasks(task_name: str, ranking_scores: np.ndarray) -> np.ndarray:
    zero, one = SCALES[task_name]
    return (ranking_scores - zero) / (one - zero)


def normalised(task: Task, score: str, values: np.ndarray) -> np.ndarray | None:
    """On a scale that all tasks share, where more is better. None for a score that has no such scale."""
    if isinstance(task, ControlTask) and score in ("distance", "window_distance"):
        return 1 - values / np.linalg.norm(task.skills.high - task.skills.low)
    if score in ("survival", "passed", "vertices") or (
        score.endswith("coverage") and not isinstance(task, DiscoveryTask)
    ):
        return values
    if task.name not in SCALES or score not in (COLUMNS[protocol_of(task)][0], "performance", "worst_goal_return"):
        return None
    return across_tasks(task.name, values)


@functools.cache
def constant_coverage(task_name: str) -> float:
    """The share of a control task's grid that one fixed behaviour executes, at the best of about 10,000 places."""
    task = TASKS[task_name]
    assert isinstance(task, ControlTask)
    space = task.skills
    axes = np.linspace(space.low, space.high, 2 * round(10_000 ** (1 / space.size) / 2) + 1).T
    places = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, space.size)
    executed = sum(np.linalg.norm(places - skill, axis=1) < task.d_eval - 1e-9 for skill in space.grid())
    return float(np.max(executed)) / len(space.grid())
