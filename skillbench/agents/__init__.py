"""The agent table. It imports no agent, so that listing them and checking a name stay instant."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skillbench.errors import InputError, unknown
from skillbench.tasks import AdaptationTask, Task

if TYPE_CHECKING:
    from skillbench.agents.base import Agent


@dataclass(frozen=True)
class Row:
    summary: str
    classes: dict[str, str]
    """For each family of tasks that the agent fits, its `module:class` within this package."""


def _control(summary: str, agent: str) -> Row:
    return Row(summary, {"control": agent})


def _discovery(summary: str, agent: str, exact: bool = False) -> Row:
    return Row(summary, {"discovery": agent, "control": agent} | ({"exact": "exact:Exact"} if exact else {}))


AGENTS = {
    "random": Row("random actions", {"control": "floor:Random", "discovery": "floor:Random", "exact": "exact:Uniform"}),
    "blind": _control("the task's reward alone, ignoring the skill", "blind:Blind"),
    "servo": _control("sees its running skill error and steers it to zero", "servo:Servo"),
    "scopa": _control("successor features and a learned multiplier, in a world model", "scopa.dreaming:Scopa"),
    "fixed-lambda": _control("scopa with a fixed multiplier", "scopa.dreaming:FixedLambda"),
    "sep-z": _control("scopa with a per-step distance", "scopa.dreaming:SepZ"),
    "uvfa": _control("scopa with both changes", "scopa.dreaming:Uvfa"),
    "scopa-ppo": _control("scopa's objective on PPO, with no world model", "scopa.on_ppo:ScopaPPO"),
    "fixed-lambda-ppo": _control("scopa-ppo with a fixed multiplier", "scopa.on_ppo:FixedLambdaPPO"),
    "sep-z-ppo": _control("scopa-ppo with a per-step distance", "scopa.on_ppo:SepZPPO"),
    "uvfa-ppo": _control("scopa-ppo with both changes", "scopa.on_ppo:UvfaPPO"),
    "smerl": _control("the task's reward, and diversity once the return is near the best", "smerl:Smerl"),
    "reverse-smerl": _control("diversity, and the task's reward until then", "smerl:ReverseSmerl"),
    "dcg-me": _control("MAP-Elites with a descriptor-conditioned critic, distilled", "dcg_me.agent:DcgMe"),
    "diayn": _discovery("a skill classifier", "diayn:Diayn"),
    "misl": _discovery("a skill classifier and state entropy", "misl:Misl", exact=True),
    "lsepin": _discovery("MISL and a one-against-the-rest discriminator", "lsepin:Lsepin", exact=True),
    "lsepin-particle": _discovery("MISL and a one-against-the-rest particle term", "lsepin_particle:LsepinParticle"),
    "wsep": _discovery("Wasserstein distance between skills", "wsep:Wsep", exact=True),
    "pwsep": _discovery("each skill far from the hull of those before", "pwsep:Pwsep", exact=True),
    "dads": _discovery("skills with predictable, distinct dynamics", "dads:Dads"),
    "metra": _discovery("moves far along the skill in a learned space", "metra:Metra"),
    "awd": Row("average Wasserstein distance to the mean occupancy", {"exact": "exact:Exact"}),
}


def get_name(name: str) -> str:
    """The table's spelling of `name`."""
    if name.strip().lower() not in AGENTS:
        raise unknown("agent", name, AGENTS)
    return name.strip().lower()


def get_agent(name: str, task: Task) -> type[Agent]:
    """The class that runs the agent `name` on `task`."""
    classes = AGENTS[get_name(name)].classes
    if isinstance(task, AdaptationTask):
        raise InputError(
            f"{task.name} is for scoring, not training: `skillbench run {name} {task.base}`, "
            f"then `skillbench evaluate RUN {task.name}`"
        )
    if task.family not in classes:
        fitting = ", ".join(other for other, row in AGENTS.items() if task.family in row.classes)
        raise InputError(f"the agent {name} does not fit {task.name}; these do: {fitting}")
    return pkgutil.resolve_name(f"{__name__}.{classes[task.family]}")
