"""What every agent is: settings, a way to learn, and a policy to save."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from skillbench.agents.policies import SavedPolicy
from skillbench.errors import InputError, unknown
from skillbench.tasks import Task, get_task

Monitor = Callable[[dict[str, float]], None]
"""Called with the latest figures, `steps` among them, at each moment when the agent's state can be saved."""


class Settings(BaseModel):
    """An agent's settings: its `--set` options, and its record in `result.json`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


@dataclass(frozen=True)
class Job:
    """What to train, apart from the agent's own settings."""

    agent: str
    task: Task
    steps: int
    seed: int = 0
    threads: int = 1
    env_options: Mapping[str, Any] = field(default_factory=dict)


class Agent(ABC):
    Settings: ClassVar[type[Settings]] = Settings
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Defaults for a family, a robot or a task, each overriding the one before. A subclass's add to its parent's."""
    budget: ClassVar[int | None] = None
    """The steps that it trains for by default, if not the task's."""

    def __init__(self, job: Job, settings: Any) -> None:
        self.job, self.settings = job, settings

    @classmethod
    def configure(cls, task: str | Task, overrides: Mapping[str, Any] | None = None) -> Any:
        """The settings for `task`: tuned defaults, then `overrides`, whose values may be text."""
        chosen = {name.replace("-", "_"): value for name, value in (overrides or {}).items()}
        for name in chosen:
            if name not in cls.Settings.model_fields:
                raise unknown("setting", name, cls.Settings.model_fields)
        try:
            return cls.Settings(**cls.defaults(get_task(task), chosen) | chosen)
        except ValidationError as error:
            problems = (f"{e['loc'][0]}={e['input']!r}: {e['msg'].lower()}" for e in error.errors())
            raise InputError(f"bad setting {'; '.join(problems)}") from None

    @classmethod
    def defaults(cls, task: Task, chosen: Mapping[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for parent in reversed(cls.__mro__):
            for scope in cls.scopes(task, chosen):
                values |= vars(parent).get("tuned", {}).get(scope, {})
        return values

    @classmethod
    def scopes(cls, task: Task, chosen: Mapping[str, Any]) -> list[str | None]:
        """The keys of `tuned` that apply, the most general first."""
        return [task.family, task.robot, task.name]

    @property
    def steps(self) -> int:
        """The environment steps used so far."""
        return 0

    def learn(self, monitor: Monitor | None = None) -> None:  # noqa: B027
        """Train until the job's budget is spent."""

    def state(self) -> dict[str, Any]:
        """Nested tensors and plain values, from which `restore` lets `learn` go on."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:  # noqa: B027
        """Take up a `state` of the same job and settings."""

    @abstractmethod
    def policy(self) -> SavedPolicy:
        """The policy learned so far, as it is saved and scored."""
