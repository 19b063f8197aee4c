"""All that can be checked of an entry without simulating. It lists every problem, and runs none of the entry's code."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skillbench import sources, storage, typed
from skillbench.agents.policies import SavedPolicy
from skillbench.errors import InputError
from skillbench.evaluation import VERSIONS
from skillbench.leaderboard import entry, measurements, rules
from skillbench.leaderboard.entry import ENTRY_FILE, Metadata
from skillbench.policy import reads_features
from skillbench.results import RESULT_FILE, Result, comparable
from skillbench.storage import POLICY_FILE
from skillbench.tasks import TASKS, AdaptationTask

MUJOCO = "4.2"
"""Its minor releases change the physics."""


@dataclass
class Entry:
    folder: Path
    metadata: Metadata | None = None
    results: dict[str, Result] = field(default_factory=dict)
    """By `<Task>/seed-<n>`."""
    digests: dict[str, str] = field(default_factory=dict)
    """By file."""
    problems: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.folder.absolute().resolve().name

    @property
    def sha256(self) -> str:
        return entry.combined(self.digests)

    def by_task(self) -> dict[str, list[Result]]:
        ordered = sorted(self.results.values(), key=lambda result: (list(TASKS).index(result.task), result.seed or 0))
        return {task: list(group) for task, group in itertools.groupby(ordered, lambda result: result.task)}


def inspect(folder: Path) -> Entry:
    found = Entry(folder)
    try:
        if folder.is_symlink():
            raise InputError("it is a link, and an entry holds only files of its own")
        files, runs, refused = entry.contents(folder)
    except InputError as error:
        found.problems.append(str(error))
        return found
    found.digests = entry.digests(folder, files)
    found.problems += [f"{path}: {reason}" for path, reason in sorted(refused.items())]
    try:
        entry.check_name(found.name)
    except InputError as error:
        found.problems.append(str(error))
    try:
        if ENTRY_FILE in files:
            found.metadata = Metadata.read(folder)
        elif ENTRY_FILE not in refused:
            found.problems.append(f"{ENTRY_FILE} is missing; `skillbench submit` writes one")
    except InputError as error:
        found.problems.append(str(error).replace(str(folder / ENTRY_FILE), ENTRY_FILE))
    if not runs:
        found.problems.append(f"it has no <Task>/seed-<n>/{RESULT_FILE}")

    fingerprints: dict[tuple, str] = {}
    for run in runs:
        if not any(path.startswith(f"{run}/") and path.endswith((RESULT_FILE, POLICY_FILE)) for path in refused):
            found.problems += [f"{run}: {problem}" for problem in _run_problems(found, run, fingerprints)]
    found.problems += _problems_across_runs(found, runs)
    return found


def _run_problems(found: Entry, run: str, fingerprints: dict[tuple, str]) -> Iterator[str]:
    """It keeps the result in `found`, if it can be read and is of the folder's task."""
    folder, (task_name, _, seed) = found.folder / run, run.partition("/seed-")
    if f"{run}/{RESULT_FILE}" not in found.digests:
        yield f"{RESULT_FILE} is missing"
        return
    policy_digest, policy = found.digests.get(f"{run}/{POLICY_FILE}"), None
    try:
        policy = storage.load(folder) if policy_digest else None
    except InputError as error:
        yield str(error).replace(str(folder / POLICY_FILE), POLICY_FILE)
    try:
        result = Result.read(folder / RESULT_FILE)
    except InputError as error:
        yield str(error).replace(str(folder / RESULT_FILE), RESULT_FILE)
        return
    if task_name not in rules.SCALES or result.task != task_name:
        yield f"it is a result of {result.task:.60}" if task_name in rules.SCALES else f"{task_name} is no ranked task"
        return

    found.results[run] = result
    if result.seed != int(seed):
        yield f"it is a run of seed {result.seed}, filed under seed {seed}"
    yield from _standing(result)
    yield from _provenance(result, policy, policy_digest)
    if result.protocol == rules.protocol_of(TASKS[task_name]) and not (result.quick or result.env_options):
        yield from measurements.problems(result)
    for what, fingerprint in _fingerprints(result, policy):
        if (other := fingerprints.setdefault((task_name, what, fingerprint), run)) != run:
            yield f"it has the same {what} as {other}: one run is filed under two seeds"
            break


def _standing(result: Result) -> Iterator[str]:
    """Whether it is a standard evaluation, of the current versions and within a budget."""
    task = TASKS[result.task]
    protocol, mujoco = rules.protocol_of(task), ".".join(result.versions.get("mujoco", "").split(".")[:2])
    for name, there, wanted in (
        ("env_id", result.env_id, task.env_id),
        ("protocol", result.protocol, protocol),
        ("protocol_version", result.protocol_version, VERSIONS[protocol]),
        ("trained_on", result.trained_on, task.base if isinstance(task, AdaptationTask) else task.name),
        ("the version of MuJoCo", mujoco if task.robot else MUJOCO, MUJOCO),
    ):
        if there != wanted:
            yield f"{name} is {there!r:.60}, and the boards take {wanted!r}"
    options = result.env_options or result.configuration.get("env_options")
    if options:
        yield f"it changes the environment options, to {options!r:.80}, and the boards take the defaults"
    if result.quick:
        yield "it is a --quick evaluation, and the boards take full ones"
    if not (result.rankable or result.quick or options):
        yield "it is marked as not rankable, which takes the task's own number of skills"

    given = result.configuration.get("budget")
    if result.steps is None or not isinstance(given, int) or result.steps < 0:
        yield "it does not say how many steps it trained for; `skillbench submit --steps` declares that"
    elif result.steps > given or rules.budget_of(result) is None:
        limit = typed.show_steps(min(given, rules.BUDGETS[-1]))
        yield f"it overruns the budget of {limit} steps: it used {result.steps:,}, and was given {given:,}"
    if not 0 <= (result.seconds or 0) < 1e10 or not (result.threads is None or 1 <= result.threads < 1e6):
        yield "its seconds or threads are out of range"


def _provenance(result: Result, policy: SavedPolicy | None, digest: str | None) -> Iterator[str]:
    """Whether its policy is at hand, and says of itself what the result says."""
    if result.policy_sha256 is None and digest is None:
        if not sources.looks_like_code(result.agent):
            yield f"it has no {POLICY_FILE}, and its agent is no module:attribute, so it cannot be rerun"
    elif digest is None:
        yield f"{POLICY_FILE} is missing"
    elif digest != result.policy_sha256:
        yield f"{POLICY_FILE} is not the policy that was scored: its hash is not the result's policy_sha256"
    elif policy is not None:
        says = {name: policy.training.get(name) for name in ("agent", "trained_on", "seed", "steps", "configuration")}
        for name, value in (says | {"reads_features": reads_features(policy)}).items():
            if value != getattr(result, name):
                yield f"{name} is not that of its policy file{f', {value!r:.60}' * (name != 'configuration')}"


def _fingerprints(result: Result, policy: SavedPolicy | None) -> Iterator[tuple[str, object]]:
    """What two seeds cannot share. An exact solver needs no luck, and a random policy has no weights."""
    if result.protocol == "exact":
        return
    if result.policy_sha256 is None:
        yield "policy", result.agent
    elif policy is not None and policy.kind != "random":
        yield "policy", hashlib.sha256(b"".join(array.tobytes() for _, array in sorted(policy.arrays.items()))).digest()
    yield "measurements", hash(json.dumps([sorted(result.scores.items()), result.evaluation_seed]))


def _problems_across_runs(found: Entry, runs: list[str]) -> Iterator[str]:
    for task_name, results in found.by_task().items():
        budgets = {rules.budget_of(result) for result in results} - {None}
        kinds = [(r.policy_sha256 and r.agent, comparable(r.configuration)["settings"]) for r in results]
        if len(budgets) > 1:
            yield f"{task_name}: its seeds are of two budgets; make an entry for each, such as {found.name}-1m"
        elif any(kind != kinds[0] for kind in kinds):
            yield f"{task_name}: its seeds differ in agent or settings, and must differ in seed alone"
    for run, result in found.results.items():
        if isinstance(task := TASKS[result.task], AdaptationTask):
            base_run = run.replace(task.name, task.base, 1)
            if base_run not in runs:
                yield f"{run}: an adaptation result needs its base task's, {base_run}"
            elif (base := found.results.get(base_run)) and _policy_of(base) != _policy_of(result):
                yield f"{run}: its policy is not the very one of {base_run}"


def _policy_of(result: Result) -> tuple:
    return result.policy_sha256, result.agent, result.steps
