"""Skill spaces: what a policy can be asked for, and the grid that it is scored on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from skillbench.errors import InputError, whole_number

MAX_GRID = 100_000
MAX_SKILLS = 256


class SkillSpace(ABC):
    """A set of skills, each a vector between `low` and `high`."""

    low: np.ndarray
    high: np.ndarray
    has_short_form = False
    """Whether `parse` also takes one number for a whole skill."""

    @property
    def size(self) -> int:
        return len(self.low)

    @abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """(n, size) skills, uniform over the space."""

    @abstractmethod
    def grid(self, quick: bool = False) -> np.ndarray:
        """(skills, size): the skills that are scored, or a few of them."""

    @abstractmethod
    def examples(self) -> np.ndarray:
        """(skills, size): a handful of unlike skills, for pictures."""

    def parse(self, values: ArrayLike) -> np.ndarray:
        """(size,): one skill, from what a user typed."""
        skill = np.asarray(values, dtype=float).ravel()
        if skill.shape != self.low.shape:
            raise InputError(f"a skill of this task has {self.size} numbers, not {skill.size}")
        if not np.all((skill >= self.low - 1e-6) & (skill <= self.high + 1e-6)):
            raise InputError(f"skill {skill.tolist()} is not between {self.low.tolist()} and {self.high.tolist()}")
        return skill

    def label(self, skill: np.ndarray) -> str:
        return f"z = ({', '.join(f'{value:.3g}' for value in skill)})"


class Box(SkillSpace):
    """Target features in a box, scored at the centres of `cells` cells along each axis."""

    def __init__(self, low: Sequence[float], high: Sequence[float], cells: int) -> None:
        self.low, self.high = np.array(low, dtype=float, ndmin=1), np.array(high, dtype=float, ndmin=1)
        if self.low.ndim != 1 or self.low.shape != self.high.shape or not self.size:
            raise InputError(f"low and high must be lists of the same length, not {low} and {high}")
        if not np.all(np.isfinite(self.high - self.low) & (self.low < self.high)):
            raise InputError(f"low must be finite and below high on every axis, not {low} and {high}")
        self.cells = whole_number("cells", cells, 1)
        if self.cells**self.size > MAX_GRID:
            raise InputError(f"a grid of {cells}^{self.size} skills is past the limit of {MAX_GRID:,}")

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self._scale(rng.random((n, self.size)))

    def grid(self, quick: bool = False) -> np.ndarray:
        cells = min(self.cells, {1: 10, 2: 5}.get(self.size, 3)) if quick else self.cells
        index = np.indices((cells,) * self.size).reshape(self.size, -1).T
        return self._scale((index + 0.5) / cells)

    def examples(self) -> np.ndarray:
        if self.size == 1:
            return self._scale(np.array([[0.1], [0.35], [0.6], [0.85]]))
        pairs = np.array([[0.2, 0.2], [0.7, 0.7], [0.7, 0.1], [0.3, 0.7]])
        return self._scale(pairs[:, np.arange(self.size) % 2])

    def _scale(self, unit: np.ndarray) -> np.ndarray:
        return self.low + unit * (self.high - self.low)


class Circle(SkillSpace):
    """Headings as (cos, sin), scored at the centres of `cells` equal arcs."""

    has_short_form = True

    def __init__(self, cells: int) -> None:
        self.low, self.high = np.full(2, -1.0), np.full(2, 1.0)
        self.cells = whole_number("cells", cells, 1, MAX_GRID)

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self._point(rng.uniform(-np.pi, np.pi, n))

    def grid(self, quick: bool = False) -> np.ndarray:
        cells = min(self.cells, 10) if quick else self.cells
        return self._point((2 * (np.arange(cells) + 0.5) / cells - 1) * np.pi)

    def examples(self) -> np.ndarray:
        return self._point(np.arange(4) * np.pi / 2)

    def parse(self, values: ArrayLike) -> np.ndarray:
        """A (cos, sin) pair, or one angle in radians."""
        given = np.asarray(values, dtype=float).ravel()
        skill = super().parse(self._point(given) if given.size == 1 else given)
        if abs(np.hypot(*skill) - 1) > 0.02:
            raise InputError(f"skill {skill.tolist()} is not on the unit circle; give (cos, sin) or an angle")
        return skill

    def label(self, skill: np.ndarray) -> str:
        return f"heading {np.degrees(np.arctan2(skill[1], skill[0])):.0f}°"

    @staticmethod
    def _point(angle: np.ndarray) -> np.ndarray:
        return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


class OneHot(SkillSpace):
    """`n` discrete skills."""

    has_short_form = True

    def __init__(self, n: int) -> None:
        whole_number("n_skills", n, 2, MAX_SKILLS)
        self.low, self.high = np.zeros(n), np.ones(n)

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self.grid()[rng.integers(self.size, size=n)]

    def grid(self, quick: bool = False) -> np.ndarray:
        return np.eye(self.size)

    def examples(self) -> np.ndarray:
        return self.grid()[:8]

    def parse(self, values: ArrayLike) -> np.ndarray:
        """A one-hot vector, or the skill's number from 0."""
        given = np.asarray(values, dtype=float).ravel()
        if given.size == 1 and given[0] in range(self.size):
            return self.grid()[int(given[0])]
        if given.size == self.size and (given == self.grid()[given.argmax()]).all():
            return given
        raise InputError(f"a skill of this task is a number from 0 to {self.size - 1}, not {given.tolist()}")

    def label(self, skill: np.ndarray) -> str:
        return f"skill {skill.argmax()}"
