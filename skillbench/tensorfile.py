"""Safetensors files with a JSON header and a checksum. Reading one unpickles nothing."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from skillbench import files
from skillbench.errors import InputError

_KEY = "skillbench"


def write(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    # One key, since safetensors writes several in no fixed order, and equal policies should have equal hashes.
    metadata = {_KEY: json.dumps({"header": header, "sha256": _digest(header, arrays)}, allow_nan=False)}
    files.write(path, safetensors.numpy.save(arrays, metadata))


def read(path: Path, limit: float = np.inf) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if path.stat().st_size > limit:
        raise InputError(f"{path} is past the limit of {limit / 2**20:.0f} MB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_KEY)
            arrays = {name: file.get_tensor(name) for name in (file.keys() if text else ())}
        content = json.loads(text or "null")
        intact = content is None or content["sha256"] == _digest(content["header"], arrays)
    except (safetensors.SafetensorError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is no safetensors file ({error})") from None
    if content is None or not isinstance(content["header"], dict):
        raise InputError(f"{path} was not written by SkillBench")
    if not intact:
        raise InputError(f"{path} is damaged: its contents do not match its checksum")
    return content["header"], arrays


def _digest(header: Any, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
