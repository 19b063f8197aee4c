"""`random`: the floor under every score."""

from typing import Any

from skillbench.agents.base import Agent
from skillbench.agents.policies import RandomPolicy, domain_of
from skillbench.envs.simulation import for_task


class Random(Agent):
    def policy(self) -> RandomPolicy:
        task: Any = self.job.task
        simulation: Any = for_task(task, 1, 1, self.job.env_options)
        domain = domain_of(task, simulation.observation_space.shape[0], task.skills.size)
        return RandomPolicy(domain, {}, {"action_limit": simulation.action_space.high})
