"""From a sweep's options and file to its list of runs. Every mistake is found here, before any training."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from skillbench import runs, sources, typed
from skillbench.errors import InputError
from skillbench.evaluation.episodes import Trial
from skillbench.tasks import AdaptationTask

MAX_RUNS = 100_000

Names = Annotated[list[str], BeforeValidator(typed.words), Field(min_length=1)]


class Grid(BaseModel):
    """Agents x tasks x seeds."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    agents: Names
    tasks: Names
    seeds: Annotated[list[int], BeforeValidator(typed.parse_seeds), Field(min_length=1)] = [0, 1, 2]
    steps: Annotated[int, BeforeValidator(typed.parse_steps)] | None = None
    quick: bool = False
    suffix: str = Field("", pattern=r"^[\w.=-]{0,60}$")
    """Added to each agent's folder, to keep this grid's runs apart from another's."""
    set: dict[str, JsonValue] = {}
    env: dict[str, JsonValue] = {}


class Run(BaseModel):
    """All that a worker needs to know. On an adaptation task, it scores the policy of `base`."""

    agent: str
    task: str
    seed: int
    steps: int | None
    quick: bool
    settings: dict[str, Any]
    env_options: dict[str, Any]
    folder: str
    """Within the sweep's."""
    base: str | None = None
    """The folder of the run that trains the policy."""

    def resolve(self, threads: int = 1) -> tuple[Any, Any]:
        """The agent's class and its job."""
        return runs.job_for(self.agent, self.task, self.steps, self.quick, self.seed, threads, self.env_options)


def grids(file: Path | None, options: Mapping[str, Any]) -> list[Grid]:
    """One for each `[[grid]]` of the file. Its keys override the file's top-level ones, and options override both."""
    shared = typed.read_toml(file) if file else {}
    blocks = shared.pop("grid", [{}])
    blocks = [blocks] if isinstance(blocks, dict) else blocks
    if not (isinstance(blocks, list) and blocks and all(isinstance(block, dict) for block in blocks)):
        raise InputError(f"{file}: grid must be a [[grid]] table")
    found = []
    for number, block in enumerate(blocks, 1):
        fields: dict[str, Any] = {}
        for name, value in [*shared.items(), *block.items(), *options.items()]:
            both_tables = isinstance(value, dict) and isinstance(fields.get(name), dict)
            fields[name] = fields[name] | value if both_tables else value
        try:
            found.append(grid := Grid(**fields))
        except ValidationError as error:
            where = f"{file}{f', grid {number}' * (len(blocks) > 1)}" if file else "a sweep with no file"
            raise InputError(f"{where}: {'; '.join(typed.faults(error))}") from None
        for key in {"agents", "tasks"} - options.keys():
            for name in getattr(grid, key):
                if ":" in name and not name.lower().startswith("skillbench:"):
                    raise InputError(f"{file} names the code {name}. To run it, name it yourself: --{key} {name}")
    return found


def plan(all_grids: list[Grid]) -> list[Run]:
    """Seed by seed, so that a sweep cut short has some of everything. A base run comes before those that score it."""
    if sum(len(grid.agents) * len(grid.tasks) * len(grid.seeds) for grid in all_grids) > MAX_RUNS:
        raise InputError(f"that is past the limit of {MAX_RUNS:,} runs")
    by_folder: dict[str, Run] = {}
    for grid in all_grids:
        for agent, task in itertools.product(grid.agents, grid.tasks):
            patterns = _first_seed(grid, agent, task)
            for seed, pattern in itertools.product(grid.seeds, patterns):
                base = pattern.base and f"{pattern.base}/seed-{seed}"
                run = pattern.model_copy(update={"seed": seed, "folder": f"{pattern.folder}/seed-{seed}", "base": base})
                if by_folder.setdefault(run.folder, run) != run:
                    raise InputError(f'two grids would both write {run.folder}; give one a suffix, such as "-long"')
    return sorted(by_folder.values(), key=lambda run: run.seed)


def _first_seed(grid: Grid, agent: str, task_text: str) -> list[Run]:
    """The checked runs of one agent on one task, with no seed in their folders yet."""
    task = sources.named_task(task_text)
    adapting = isinstance(task, AdaptationTask)
    trained_on = task.base if isinstance(task, AdaptationTask) else task_text
    kind, job = runs.job_for(agent, trained_on, grid.steps, grid.quick, 0, 1, grid.env)
    try:
        kind.configure(job.task, grid.set)
        Trial(job.task, env_options=grid.env).simulation(1)
    except InputError as error:
        raise InputError(f"{job.agent} on {job.task.name}: {error}") from None
    group = re.sub(r"[^\w.=-]", ".", job.agent) + grid.suffix
    training = Run(
        agent=job.agent,
        task=trained_on if ":" in trained_on else job.task.name,
        seed=0,
        steps=job.steps or None,
        quick=grid.quick,
        settings=grid.set,
        env_options=grid.env,
        folder=f"{group}/{job.task.name}",
    )
    scoring = {"task": task.name, "folder": f"{group}/{task.name}", "base": training.folder}
    return [training, *[training.model_copy(update=scoring)] * adapting]
