"""What each command does with its arguments. Heavy modules load inside the command that needs them."""

from __future__ import annotations

import itertools
import re
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from skillbench import agents
from skillbench.errors import InputError, whole_number
from skillbench.tasks import TASKS, ExactTask, Task, get_task

if TYPE_CHECKING:
    from skillbench.results import Result

QUICK_STEPS = 200_000
MAX_SEED = 2**32 - 1
MAX_OPTION_BYTES = 64 << 20


def list_command(arguments: Namespace) -> None:
    if arguments.agent:
        _list_settings(arguments.agent, arguments.task)
        return
    tasks = [(task.name, task.family, "yes" if task.ranked else "no", task.summary) for task in TASKS.values()]
    _table(("Task", "Family", "Ranked", "Skills"), tasks)
    print()
    _table(
        ("Agent", "Fits", "Idea"), [(name, ", ".join(row.classes), row.summary) for name, row in agents.AGENTS.items()]
    )
    print("\nDiscovery agents run on the features of control tasks too, unranked.")
    print("An adaptation task scores a policy of its base task: skillbench evaluate RUN WalkerFriction")


def run_command(arguments: Namespace) -> None:
    from skillbench.agents.base import Job

    task = _task(arguments.task)
    name, kind = _agent(arguments.agent, task)
    steps = arguments.steps or (QUICK_STEPS if arguments.quick else kind.budget or task.budget)
    job = Job(name, task, steps if task.budget else 0, _seed(arguments), arguments.threads, _env_options(arguments))
    from skillbench import runs

    _summarise(*runs.run(kind, job, dict(arguments.set), arguments.quick, arguments.out))


def evaluate_command(arguments: Namespace) -> None:
    from skillbench import runs, sources
    from skillbench.evaluation.episodes import Trial

    source = sources.open_source(arguments.source)  # first, since the user's module may register the task
    trial = Trial(_task(arguments.task), _seed(arguments), arguments.quick, arguments.threads, _env_options(arguments))
    _summarise(*runs.evaluate_source(source, trial, arguments.out, arguments.n_skills))


def play_command(arguments: Namespace) -> None:
    from skillbench import sources
    from skillbench.evaluation import skill_space
    from skillbench.evaluation.episodes import Trial
    from skillbench.play import play

    source = sources.open_source(arguments.source)
    if not (arguments.task or source.training.trained_on):
        raise InputError(f"say which task {arguments.source} is for, with --task")
    # A name in a file is only looked up. Only one that the user typed may import a module.
    task = _task(arguments.task) if arguments.task else get_task(str(source.training.trained_on))
    if isinstance(task, ExactTask):
        raise InputError(f"{task.name} has nothing to film; its report.html draws the skills")
    space = skill_space(source.policy, task, arguments.n_skills)
    skills = np.array(_skills(arguments.skill, space)) if arguments.skill else space.examples()
    options = ({} if arguments.task else source.policy.training_env_options) | _env_options(arguments)
    path = arguments.out or _free_path(source.file.parent if source.file else Path())
    trial = Trial(task, _seed(arguments), threads=arguments.threads, env_options=options)
    play(source.policy, skills, [space.label(skill) for skill in skills], trial, arguments.seconds, path)
    print(path)


def _list_settings(agent: str, task_name: str | None) -> None:
    if task_name:
        task = _task(task_name)
    else:
        family = next(iter(agents.AGENTS[agents.get_name(agent)].classes))
        task = next(task for task in TASKS.values() if task.family == family)
    settings = _agent(agent, task)[1].configure(task)
    rows = [(name, getattr(settings, name), field.description) for name, field in type(settings).model_fields.items()]
    _table(("Setting", f"On {task.name}", "Meaning"), rows)


def _task(text: str) -> Task:
    """A task's name, or `module:name` for one that the user's module registers."""
    module, _, name = text.rpartition(":")
    if module:
        from skillbench.sources import import_named

        import_named(f"{module}:")
    return get_task(name)


def _agent(text: str, task: Task) -> tuple[str, Any]:
    from skillbench import sources
    from skillbench.agents.base import Agent

    if not sources.is_code(text):
        return agents.get_name(text), agents.get_agent(text, task)
    kind = sources.import_named(text)
    if not (isinstance(kind, type) and issubclass(kind, Agent)):
        raise InputError(f"{text} is no agent class; to score a policy, use `skillbench evaluate`")
    return text, kind


def _seed(arguments: Namespace) -> int:
    return whole_number("--seed", arguments.seed, 0, MAX_SEED)


def _env_options(arguments: Namespace) -> dict[str, Any]:
    """A .json file, or a value that starts like a number or list, is read as JSON. Any other is text."""
    from skillbench.results import parse_json

    options = {}
    for name, text in arguments.env:
        json_file = text.startswith("@") and text.lower().endswith(".json")
        if text.startswith("@"):
            path = Path(text[1:]).expanduser()
            try:
                if path.stat().st_size > MAX_OPTION_BYTES:
                    raise InputError(f"{path} is past the limit of {MAX_OPTION_BYTES >> 20} MB")
                text = path.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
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


def _free_path(folder: Path) -> Path:
    paths = (folder / ("skills.gif" if n == 1 else f"skills-{n}.gif") for n in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _summarise(folder: Path, result: Result) -> None:
    from skillbench.report import REPORT_FILE, remarks, show_number

    _table(("Score", f"{result.agent} on {result.task}"), [(k, show_number(v)) for k, v in result.scores.items()])
    print(*remarks(result), f"Report: {folder / REPORT_FILE}", sep="\n")


def _table(header: tuple[str, ...], rows: list[Any]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(table)
