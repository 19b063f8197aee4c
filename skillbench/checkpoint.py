"""A run's checkpoint: nested dictionaries and lists of tensors and plain values, without pickle."""

from pathlib import Path
from typing import Any

import numpy as np

from skillbench import tensorfile
from skillbench.errors import InputError

FORMAT = 1
CHECKPOINT_FILE = "checkpoint.safetensors"


def write(path: Path, record: dict[str, Any], state: dict[str, Any]) -> None:
    """`record` is plain JSON about the run, and `state` is the agent's."""
    arrays: dict[str, np.ndarray] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, dict):  # as pairs, since an optimiser's keys are integers
            return {"dict": [[key, pack(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [pack(item) for item in value]
        if hasattr(value, "detach"):
            arrays[name := str(len(arrays))] = value.detach().cpu().numpy()
            return {"tensor": name}
        return value

    tensorfile.write(path, {"format": FORMAT, "record": record, "state": pack(state)}, arrays)


def read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    header, arrays = tensorfile.read(path)
    if header.get("format") != FORMAT or "state" not in header:
        raise InputError(f"{path} is no checkpoint that this release can go on from; delete it to start again")

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return [unpack(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "dict" in value:
            return {key: unpack(item) for key, item in value["dict"]}
        import torch  # here, so that an agent with no tensors never loads it

        return torch.from_numpy(arrays[value["tensor"]])

    return header["record"], unpack(header["state"])
