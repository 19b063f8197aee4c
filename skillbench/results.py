"""`result.json`: what was trained, how it was measured, and what it scored."""

import json
import math
import platform
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, ValidationError

from skillbench import files, typed
from skillbench.errors import InputError
from skillbench.evaluation import VERSIONS, Evaluation
from skillbench.tasks import get_task

FORMAT = 1
RESULT_FILE = "result.json"
MAX_BYTES = 64 << 20
MAX_DEPTH = 32
_BEFORE_THEY_EXISTED = {
    "pace": 2.0,
    **dict.fromkeys(("retry", "switch", "alive_growth", "stiffness", "damping"), 0.0),
    **dict.fromkeys(("effort", "steadiness", "posture", "alignment", "haste", "pace_growth"), 0.0),
    **dict.fromkeys(("local_noise", "leg_first", "jolt"), False),
}
"""Settings that older results do not record, with the values that give those runs."""
_LIBRARIES = (
    "skillbench-rl",
    "gymnasium",
    "mujoco",
    "numpy",
    "scipy",
    "pot",
    "torch",
    "stable-baselines3",
    "sb3-contrib",
)

# JSON has no infinity, and WAC can be infinite.
Score = Annotated[
    float,
    BeforeValidator(lambda value: math.inf if value == "inf" else value),
    PlainSerializer(lambda value: "inf" if value == math.inf else value),
]


class Training(BaseModel):
    """Where a policy came from. For one trained outside SkillBench, only `agent` is known."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    agent: str
    trained_on: str | None = None
    seed: int | None = None
    steps: int | None = None
    seconds: float | None = None
    threads: int | None = None
    policy_sha256: str | None = None
    configuration: dict[str, Any] = {}
    curve: list[dict[str, float]] = []


class Result(Training):
    format: Literal[1] = 1
    task: str
    env_id: str
    env_options: dict[str, Any]
    protocol: str
    protocol_version: int
    evaluation_seed: int
    evaluation_seconds: float
    quick: bool
    rankable: bool
    reads_features: bool
    diverged: int
    scores: dict[str, Score]
    versions: dict[str, str]
    measurements: dict[str, Any]

    @classmethod
    def of(cls, evaluation: Evaluation, seconds: float, training: Training) -> Result:
        return cls(
            **{name: getattr(training, name) for name in Training.model_fields},
            task=evaluation.task,
            env_id=get_task(evaluation.task).env_id,
            env_options=evaluation.env_options,
            protocol=evaluation.protocol,
            protocol_version=VERSIONS[evaluation.protocol],
            evaluation_seed=evaluation.seed,
            evaluation_seconds=round(seconds, 2),
            quick=evaluation.quick,
            rankable=evaluation.rankable,
            reads_features=evaluation.reads_features,
            diverged=evaluation.diverged,
            scores=evaluation.scores,
            versions={"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES},
            measurements={name: array.tolist() for name, array in evaluation.measurements.items()},
        )

    def write(self, path: Path) -> None:
        """One line for each field, with the long ones last."""
        fields = {"format": self.format} | self.model_dump()
        fields["curve"] = fields.pop("curve")
        lines = (f"  {json.dumps(name)}: {json.dumps(value, allow_nan=False)}" for name, value in fields.items())
        files.write(path, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def read(cls, path: Path) -> Result:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is past the limit of {typed.show_bytes(MAX_BYTES)}")
        fields = parse_json(path.read_bytes(), str(path))
        if isinstance(fields, dict) and fields.get("format") != FORMAT:
            raise InputError(f"{path} is of format {fields.get('format')!r:.20}, and this release reads {FORMAT}")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{path} is no result: {'; '.join(typed.faults(error)[:3])}") from None


def comparable(configuration: Mapping[str, Any]) -> dict[str, Any]:
    """A run's configuration, in a form that is equal for equal runs of any two releases."""
    settings = configuration.get("settings")
    return {**configuration, "settings": _BEFORE_THEY_EXISTED | (settings if isinstance(settings, dict) else {})}


def result_files(sources: Iterable[Path]) -> list[Path]:
    """Each source that is a file, and every result at any depth in those that are folders."""
    found = []
    for source in map(Path.expanduser, sources):
        if not (within := [source] if source.is_file() else sorted(source.rglob(RESULT_FILE))):
            raise InputError(f"there is no {RESULT_FILE} in {source}" if source.exists() else f"there is no {source}")
        found += within
    return found


def parse_json(text: str | bytes, source: str) -> Any:
    """Strict JSON. Python's own reader would let NaN, 1e999 and a repeated key through."""

    def refuse(number: str) -> NoReturn:
        raise ValueError(f"{number} is not a finite number")

    def finite(number: str) -> float:
        return value if math.isfinite(value := float(number)) else refuse(number)

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r:.60} appears twice")
        return fields

    try:
        value = json.loads(text, parse_constant=refuse, parse_float=finite, object_pairs_hook=unique)
        if not _deeper(value, MAX_DEPTH):
            return value
    except ValueError as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None
    except RecursionError:
        pass
    raise InputError(f"{source} is nested past the limit of {MAX_DEPTH} levels")


def _deeper(value: Any, levels: int) -> bool:
    level = [[value]]
    for _ in range(levels + 1):
        level = [
            x for part in level for x in (part.values() if type(part) is dict else part) if type(x) in (list, dict)
        ]
    return bool(level)
