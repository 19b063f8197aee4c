"""The exact solvers as agents. They read the model and take no steps."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from skillbench import polytope
from skillbench.agents.base import Agent, Settings
from skillbench.agents.policies import TabularSkills, domain_of
from skillbench.envs.simulation import for_task


class Uniform(Agent):
    """One skill that takes every action equally often."""

    @cached_property
    def mdp(self) -> polytope.MDP:
        simulation: Any = for_task(self.job.task, 1, 1, self.job.env_options)
        return simulation.mdp

    def policy(self) -> TabularSkills:
        states, actions, _ = self.mdp.transitions.shape
        return self._skills(np.full((1, states, actions), 1 / actions), np.ones(1), None)

    def _skills(self, policies: np.ndarray, weights: np.ndarray, exhaustive: bool | None) -> TabularSkills:
        domain = domain_of(self.job.task, self.mdp.n_states, len(policies))
        return TabularSkills(domain, {"exhaustive": exhaustive}, {"policies": policies, "weights": weights})


class ExactSettings(Settings):
    n_skills: int | None = Field(None, ge=1, description="the most skills to find; `all` leaves it to the solver")

    @field_validator("n_skills", mode="before")
    @classmethod
    def _read_all(cls, value: Any) -> Any:
        return None if value == "all" else value


class Exact(Uniform):
    Settings = ExactSettings

    @classmethod
    def defaults(cls, task: Any, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return {"n_skills": task.n_skills}

    def learn(self, monitor: Any = None) -> None:
        self._found = polytope.solve(self.mdp, self.job.agent, self.settings.n_skills)

    def policy(self) -> TabularSkills:
        return self._skills(self._found.policies, self._found.weights, self._found.exhaustive)
