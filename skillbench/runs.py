"""The main job: train, evaluate and report, into one folder."""

import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skillbench import checkpoint, files, storage
from skillbench.agents.base import Agent, Job
from skillbench.errors import InputError
from skillbench.evaluation import VERSIONS, evaluate
from skillbench.evaluation.episodes import Trial
from skillbench.progress import progress
from skillbench.report import REPORT_FILE, render
from skillbench.results import RESULT_FILE, Result, Training, comparable
from skillbench.sources import Source, named_agent, named_task, sha256
from skillbench.training import Trainer

RUNS = Path("runs")
QUICK_STEPS = 200_000


def job_for(
    agent: str, task: str, steps: int | None, quick: bool, seed: int, threads: int, env_options: Mapping[str, Any]
) -> tuple[type[Agent], Job]:
    """The class and the job for an agent and a task as a user names them."""
    found = named_task(task)
    name, kind = named_agent(agent, found)
    steps = steps or (QUICK_STEPS if quick else kind.budget or found.budget)
    return kind, Job(name, found, steps if found.budget else 0, seed, threads, env_options)


def finished(kind: type[Agent], job: Job, overrides: Mapping[str, Any], quick: bool, folder: Path) -> Result:
    """The result in `folder`, which must be that of this very run."""
    result = Result.read(folder / RESULT_FILE)
    asked = {"task": job.task.name, "quick": quick, "evaluation_seed": job.seed}
    wanted = _identity(job, kind.configure(job.task, overrides)) | asked
    _require_same_run(folder, "a finished run", result.model_dump(exclude={"measurements"}), wanted)
    return current(result, folder)


def current(result: Result, folder: Path) -> Result:
    """The result of `folder`, provided that it was scored as this release would score it."""
    version = {"protocol_version": VERSIONS.get(result.protocol)}
    _require_same(folder, "a result", {"protocol_version": result.protocol_version}, version)
    return result


def run(
    kind: type[Agent], job: Job, overrides: Mapping[str, Any], quick: bool, out: Path | None
) -> tuple[Path, Result]:
    """Repeating a call resumes it, or returns its result if it finished. It never touches another run's files."""
    settings = kind.configure(job.task, overrides)
    trial = Trial(job.task, job.seed, quick, job.threads, job.env_options)
    trial.simulation(1)  # refuses bad environment options
    identity = _identity(job, settings)
    folder = out or RUNS / f"{job.agent.replace(':', '.')}-{job.task.name}-seed{job.seed}{'-quick' * quick}"
    policy_file, checkpoint_file = folder / storage.POLICY_FILE, folder / checkpoint.CHECKPOINT_FILE

    with files.claim(folder):
        if (folder / RESULT_FILE).exists():
            result = finished(kind, job, overrides, quick, folder)
            checkpoint_file.unlink(missing_ok=True)
            _say(f"{folder} already holds this run, finished.")
            return folder, result

        trainer = Trainer(kind(job, settings), folder, identity)
        if checkpoint_file.exists():
            record, state = checkpoint.read(checkpoint_file)
            _require_same_run(folder, "an unfinished run", record["identity"], identity)
            trainer.resume(record, state)
            _say(f"Resuming {folder} from step {trainer.agent.steps:,}.")
        elif policy_file.exists():
            raise InputError(f"{folder} already holds a policy; choose another --out")
        trainer.train()

        record = identity | {"steps": trainer.agent.steps}
        storage.save(trainer.agent.policy(), policy_file, record)
        training = Training(
            **record,
            seconds=round(trainer.seconds, 2),
            threads=job.threads,
            policy_sha256=sha256(policy_file),
            curve=trainer.curve,
        )
        del trainer  # its environments and buffers are not needed again
        result = _finish(storage.load(policy_file), trial, training, folder)
        checkpoint_file.unlink()
    return folder, result


def evaluate_source(source: Source, trial: Trial, out: Path | None, n_skills: int | None = None) -> tuple[Path, Result]:
    """Score a policy into a folder of its own, with a copy of its file if it has one."""
    stem = f"{source.name}-on-{trial.task.name}-seed{trial.seed}{'-quick' * trial.quick}"
    folder = out or files.free(RUNS / "evaluations" / stem)
    copy = folder / storage.POLICY_FILE
    with files.claim(folder):
        holds_other_policy = copy.exists() and sha256(copy) != source.training.policy_sha256
        if holds_other_policy or (folder / RESULT_FILE).exists() or (folder / checkpoint.CHECKPOINT_FILE).exists():
            raise InputError(f"{folder} already holds a run or an evaluation; choose another --out")
        return folder, _finish(source.policy, trial, source.training, folder, n_skills, source.file)


def _finish(
    policy: Any, trial: Trial, training: Training, folder: Path, n_skills: int | None = None, file: Path | None = None
) -> Result:
    start = time.monotonic()
    with progress("Evaluating") as show:
        evaluation = evaluate(
            policy,
            trial.task,
            trial.seed,
            quick=trial.quick,
            n_skills=n_skills,
            threads=trial.threads,
            env_options=trial.env_options,
            progress=show,
        )
    result = Result.of(evaluation, time.monotonic() - start, training)
    if file is not None:
        files.write(folder / storage.POLICY_FILE, file.read_bytes())
    files.write(folder / REPORT_FILE, render(result, policy))
    result.write(folder / RESULT_FILE)  # last: it is what marks the folder as finished
    return result


def _identity(job: Job, settings: Any) -> dict[str, Any]:
    configuration = {"budget": job.steps, "env_options": dict(job.env_options), "settings": settings.model_dump()}
    identity = {"agent": job.agent, "trained_on": job.task.name, "seed": job.seed, "configuration": configuration}
    return json.loads(json.dumps(identity))  # as it will read back


def _require_same_run(folder: Path, what: str, found: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Whichever release began it."""
    found, wanted = (fields | {"configuration": comparable(fields["configuration"])} for fields in (found, wanted))
    _require_same(folder, what, found, wanted)


def _require_same(folder: Path, what: str, found: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    for name, value in wanted.items():
        there = found.get(name)
        if there != value:
            if isinstance(there, dict) and isinstance(value, dict):
                _require_same(folder, what, there, dict.fromkeys(there) | value)
            raise InputError(
                f"{folder} holds {what} with {name} {there!r:.60}, not {value!r:.60}; choose another --out or delete it"
            )


def _say(message: str) -> None:
    print(message, file=sys.stderr)
