"""What a user names on the command line: a task, an agent, a run folder, or `module:attribute` of their own code."""

import hashlib
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from skillbench import agents, storage
from skillbench.agents.base import Agent
from skillbench.errors import InputError
from skillbench.results import RESULT_FILE, Result, Training
from skillbench.tasks import Task, get_task


class Source(NamedTuple):
    policy: Any
    name: str
    """Fit to be part of a file name."""
    training: Training
    file: Path | None


def looks_like_code(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", text))


def is_code(text: str) -> bool:
    return looks_like_code(text) and not Path(text).exists()


def import_named(text: str) -> Any:
    """The object that `module:attribute` names. The module may lie in the working directory."""
    module, attribute = text.split(":")
    if "" not in sys.path:
        sys.path.insert(0, "")
    try:
        found = pkgutil.resolve_name(f"{module.removesuffix('.py')}:")
    except ModuleNotFoundError as error:
        raise InputError(f"cannot import {module}: {error}") from None
    except ValueError:
        if not all(part.isidentifier() for part in module.split(".")):
            raise InputError(f"{module} is not the name of a module") from None
        raise
    for part in attribute.split(".") if attribute else ():
        if not hasattr(found, part):
            raise InputError(f"the module {module} has no attribute {attribute}")
        found = getattr(found, part)
    return found


def named_task(text: str) -> Task:
    """A task's name, or `module:name` for one that the user's module registers."""
    module, _, name = text.rpartition(":")
    if module:
        import_named(f"{module}:")
    return get_task(name)


def named_agent(text: str, task: Task) -> tuple[str, type[Agent]]:
    if not is_code(text):
        return agents.get_name(text), agents.get_agent(text, task)
    kind = import_named(text)
    if not (isinstance(kind, type) and issubclass(kind, Agent)):
        raise InputError(f"{text} is no agent class; to score a policy, use `skillbench evaluate`")
    return text, kind


def open_source(text: str) -> Source:
    if is_code(text):
        return Source(import_named(text), text.replace(":", "."), Training(agent=text), None)
    path = storage.policy_path(text)
    policy, digest = storage.load(path), sha256(path)
    try:
        training = Training(**policy.training, policy_sha256=digest)
    except ValidationError, TypeError:
        raise InputError(f"{path} is damaged: its record of training cannot be read") from None
    # Time and the learning curve stay out of the policy file, so that equal policies have equal hashes.
    beside = path.with_name(RESULT_FILE)
    if beside.exists() and (result := Result.read(beside)).policy_sha256 == digest:
        training = result
    name = path.resolve().parent.name if path.name == storage.POLICY_FILE else path.stem
    return Source(policy, name, training, path)


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
