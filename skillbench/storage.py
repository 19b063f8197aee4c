"""`policy.safetensors`: saving and loading a reference agent's policy."""

import contextlib
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skillbench import tensorfile
from skillbench.agents.policies import KINDS, Domain, SavedPolicy
from skillbench.errors import InputError, SolverError
from skillbench.tasks import get_task

FORMAT = 1
POLICY_FILE = "policy.safetensors"
MAX_BYTES = 1 << 30
SHIPPED = Path(__file__).with_name("trained")
"""The best reference policy of each task, as `<Task>.safetensors`."""


def save(policy: SavedPolicy, path: Path, training: Mapping[str, Any]) -> None:
    if not _finite(policy.arrays):
        raise SolverError("training left weights that are not finite, so there is no policy to save")
    header = {
        "format": FORMAT,
        "kind": policy.kind,
        "domain": policy.domain.model_dump(),
        "description": policy.description,
        "training": training,
    }
    tensorfile.write(path, header, policy.arrays)


def policy_path(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.safetensors"))}
        with contextlib.suppress(InputError, KeyError):
            return shipped[get_task(str(source)).name]
        raise InputError(f"there is no run folder or policy file at {path}. These come trained: {', '.join(shipped)}")
    if path.is_dir() and not (path / POLICY_FILE).is_file():
        raise InputError(f"{path} has no {POLICY_FILE}; if its run was cut short, repeat the run's command")
    return path / POLICY_FILE if path.is_dir() else path


def load(source: str | os.PathLike[str]) -> SavedPolicy:
    """The policy in a run folder or a policy file, or the one that ships for a task. It runs no code from the file."""
    path = policy_path(source)
    header, arrays = tensorfile.read(path, MAX_BYTES)
    if "kind" not in header:
        raise InputError(f"{path} is no policy file")
    if header.get("format") != FORMAT or header["kind"] not in list(KINDS):
        raise InputError(
            f"{path} is of format {header.get('format')} ({header['kind']}); upgrade SkillBench to read it"
        )
    if not _finite(arrays):
        raise InputError(f"{path} is damaged: it holds numbers that are not finite")
    try:
        policy = pkgutil.resolve_name(KINDS[header["kind"]])(Domain(**header["domain"]), header["description"], arrays)
        policy.training = dict(header["training"])
    except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its parts do not make a policy ({type(error).__name__})") from error
    return policy


def _finite(arrays: Mapping[str, np.ndarray]) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())
