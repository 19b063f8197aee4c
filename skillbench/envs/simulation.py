"""What every environment implements: n copies of its dynamics, with no time limit and no autoreset."""

import inspect
import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from skillbench.errors import InputError, unknown, whole_number
from skillbench.tasks import ControlTask, Task

MAX_ENVS = 65_536
MAX_THREADS = 1024


class Simulation(ABC):
    """Subclasses take `(n, threads)` and then their options as keywords."""

    observation_space: spaces.Space
    action_space: spaces.Space
    n_features: int
    frames_per_second: float = 10

    def __init__(self, n: int) -> None:
        self.n = n
        self.diverged = np.zeros(n, dtype=bool)
        """Rows whose physics failed. Their episode is over, and their last step means nothing."""

    @abstractmethod
    def restart(self, rows: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        """Start an episode in each of `rows`, from its own generator."""

    @abstractmethod
    def advance(self, actions: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Step `rows` (default: all) under checked actions for all rows.

        Returns new (n,) arrays of rewards and terminations, which mean nothing outside `rows`.
        """

    @abstractmethod
    def observe(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """New arrays of every row's observation and info."""

    @abstractmethod
    def render(self, row: int) -> np.ndarray:
        """(height, width, 3) picture of one row."""

    def close(self) -> None:  # noqa: B027
        """Free what rendering holds."""

    def checked(self, actions: ArrayLike, batched: bool = True) -> np.ndarray:
        """`actions` as an (n, ...) array, if they are finite and of the right shape."""
        shape: Any = self.action_space.shape
        expected = (self.n, *shape) if batched else shape
        try:
            array = np.asarray(actions)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"expected actions of shape {expected}, but they are no array: {error}") from None
        if array.shape != expected:
            raise InputError(f"expected actions of shape {expected}, not {array.shape}")
        if array.dtype.kind not in "fiu":
            raise InputError(f"actions must be real numbers, not {array.dtype}")
        # The dot product is the cheapest way to see a NaN. It may also overflow, hence the second look.
        if not math.isfinite(np.vdot(array, array)) and not np.isfinite(array).all():
            place = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
            raise InputError(f"actions must be finite, but entry {list(place)} is {array[place]}")
        return array if batched else array[None]


def create(simulation: str, n: int, threads: int | None, options: Mapping[str, Any]) -> Simulation:
    """Build the simulation that `module:class` names. With `threads` of None it may use every core."""
    whole_number("the number of environments", n, 1, MAX_ENVS)
    if threads is not None:
        whole_number("threads", threads, 1, MAX_THREADS)
    factory = pkgutil.resolve_name(simulation)
    if not inspect.getfullargspec(factory).varkw:  # one that takes any keyword checks them itself
        check_options(options, factory)
    return factory(n, threads, **options)


def for_task(task: Task, n: int, threads: int | None, options: Mapping[str, Any]) -> Simulation:
    """The simulation of a task that is to be trained on or scored."""
    for name in options.keys() & task.options.keys():
        raise InputError(f"{name} is what makes {task.name} that task, so it is no option; choose another task")
    simulation = create(task.simulation, n, threads, {**task.options, **options})
    if isinstance(task, ControlTask) and simulation.n_features != task.skills.size:
        raise InputError(f"{task.name} has {simulation.n_features} features, but skills of {task.skills.size} numbers")
    return simulation


def parameters(factory: Callable[..., Any]) -> list[str]:
    return [name for name in inspect.signature(factory).parameters if name not in ("n", "threads")]


def check_options(options: Iterable[str], *factories: Callable[..., Any]) -> None:
    """Refuse a keyword that none of `factories` takes."""
    known = [name for factory in factories for name in parameters(factory)]
    for name in options:
        if name not in known:
            raise unknown("environment option", name, known)


def check_render_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise unknown("render mode", render_mode, ["rgb_array"])
    return render_mode
