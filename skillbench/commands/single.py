"""The commands on one agent or policy: `list`, `run`, `evaluate` and `play`."""

import itertools
import re
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from skillbench import agents, typed
from skillbench.commands import terminal
from skillbench.errors import InputError, whole_number
from skillbench.tasks import TASKS, ExactTask, get_task

if TYPE_CHECKING:
    from skillbench.results import Result

MAX_OPTION_BYTES = 64 << 20


def list_command(arguments: Namespace) -> None:
    if arguments.agent:
        _list_settings(arguments.agent, arguments.task)
        return
    tasks = [(task.name, task.family, "yes" if task.ranked else "no", task.summary) for task in TASKS.values()]
    terminal.table(("Task", "Family", "Ranked", "Skills"), tasks)
    print()
    terminal.table(
        ("Agent", "Fits", "Idea"), [(name, ", ".join(row.classes), row.summary) for name, row in agents.AGENTS.items()]
    )
    print("\nDiscovery agents run on the features of control tasks too, unranked.")
    print("An adaptation task scores a policy of its base task: skillbench evaluate RUN WalkerFriction")


def run_command(arguments: Namespace) -> None:
    from skillbench import runs

    conditions = arguments.steps, arguments.quick, _seed(arguments), arguments.threads, env_options(arguments)
    kind, job = runs.job_for(arguments.agent, arguments.task, *conditions)
    _summarise(*runs.run(kind, job, dict(arguments.set), arguments.quick, arguments.out))


def evaluate_command(arguments: Namespace) -> None:
    from skillbench import runs, sources
    from skillbench.evaluation.episodes import Trial

    source = sources.open_source(arguments.source)  # first, since the user's module may register the task
    task = sources.named_task(arguments.task)
    trial = Trial(task, _seed(arguments), arguments.quick, arguments.threads, env_options(arguments))
    _summarise(*runs.evaluate_source(source, trial, arguments.out, arguments.n_skills))


def play_command(arguments: Namespace) -> None:
    from skillbench import files, sources, storage
    from skillbench.evaluation import skill_space
    from skillbench.evaluation.episodes import Trial
    from skillbench.play import play

    source = sources.open_source(arguments.source)
    if not (arguments.task or source.training.trained_on):
        raise InputError(f"say which task {arguments.source} is for, with --task")
    # A name in a file is only looked up. Only one that the user typed may import a module.
    task = sources.named_task(arguments.task) if arguments.task else get_task(str(source.training.trained_on))
    if isinstance(task, ExactTask):
        raise InputError(f"{task.name} has nothing to film; its report.html draws the skills")
    space = skill_space(source.policy, task, arguments.n_skills)
    skills = np.array(_skills(arguments.skill, space)) if arguments.skill else space.examples()
    options = ({} if arguments.task else source.policy.training_env_options) | env_options(arguments)
    folder = source.file.parent if source.file and source.file.parent != storage.SHIPPED else Path()
    path = arguments.out or files.free(folder / "skills", ".gif")
    trial = Trial(task, _seed(arguments), threads=arguments.threads, env_options=options)
    play(source.policy, skills, [space.label(skill) for skill in skills], trial, arguments.seconds, path)
    print(path)


def _list_settings(agent: str, task_name: str | None) -> None:
    from skillbench import sources

    if task_name:
        task = sources.named_task(task_name)
    else:
        family = next(iter(agents.AGENTS[agents.get_name(agent)].classes))
        task = next(task for task in TASKS.values() if task.family == family)
    settings = sources.named_agent(agent, task)[1].configure(task)
    rows = [(name, getattr(settings, name), field.description) for name, field in type(settings).model_fields.items()]
    terminal.table(("Setting", f"On {task.name}", "Meaning"), rows)


def _seed(arguments: Namespace) -> int:
    return whole_number("--seed", arguments.seed, 0, typed.MAX_SEED)


def env_options(arguments: Namespace) -> dict[str, Any]:
    """A .json file, or a value that starts like a number or list, is read as JSON. Any other is text."""
    from skillbench.results import parse_json

    options = {}
    for name, text in arguments.env:
        json_file = text.startswith("@") and text.lower().endswith(".json")
        if text.startswith("@"):
            text = typed.read_text(Path(text[1:]).expanduser(), MAX_OPTION_BYTES)
        options[name] = parse_json(text, f"--env {name}") if json_file or re.match(r"\s*(-|\.?\d|\[)", text) else text
    return options


def _skills(groups: list[list[str]], space: Any) -> list[np.ndarray]:
    """`--skill 0.2,0.7 0.5,0.5` is two skills. `--skill 0.2 0.7` is one, where a skill has just that many numbers."""
    skills = []
    for words in groups:
        try:
            numbers = [[float(part) for part in word.strip("[]() ").replace(",", " ").split()] for word in words]
        except ValueError:
            raise InputError(f"--skill takes numbers such as 0.2,0.7, not {' '.join(words)!r}") from None
        joined = list(itertools.chain(*numbers))
        together = len(joined) == space.size and not space.has_short_form
        skills += [space.parse(values) for values in ([joined] if together else numbers)]
    return skills


def _summarise(folder: Path, result: Result) -> None:
    from skillbench.report import REPORT_FILE, remarks
    from skillbench.report.tables import show_number

    terminal.table(
        ("Score", f"{result.agent} on {result.task}"), [(k, show_number(v)) for k, v in result.scores.items()]
    )
    print(*remarks(result), f"Report: {folder / REPORT_FILE}", sep="\n")
