"""The policies that agents produce. Each is plain arrays and a small description. These run on NumPy alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import BaseModel, ConfigDict

from skillbench.agents.encoding import Encoder
from skillbench.errors import InputError
from skillbench.policy import Inputs
from skillbench.tasks import AdaptationTask, ControlTask, Task

INPUT_CLIP = 8.0
"""Normalised inputs are clipped to this many standard deviations."""
LOG_STD_RANGE = (-20.0, 2.0)

Layer = tuple[np.ndarray, np.ndarray]
"""(outputs, inputs) weights and (outputs,) biases."""


class Domain(BaseModel):
    """Where a policy was trained, which is also where it can run."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: str
    body: str
    """The robot, or the task if it has none."""
    features: str | None = None
    """What its skills are targets for. None if they are one-hot."""
    observation_size: int = 0
    skill_size: int


class SavedPolicy(ABC):
    kind: ClassVar[str]

    def __init__(self, domain: Domain, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.domain, self.description, self.arrays = domain, dict(description), dict(arrays)
        self.training: dict[str, Any] = {}
        """The agent, seed, steps and configuration, where it came from a file."""
        self._prepare()

    @property
    def n_skills(self) -> int | None:
        """How many one-hot skills it has, if its skills are not target features."""
        return None if self.domain.features else self.domain.skill_size

    @property
    def training_env_options(self) -> dict[str, Any]:
        return self.training.get("configuration", {}).get("env_options", {})

    @abstractmethod
    def _prepare(self) -> None:
        """Unpack the description and arrays. Raises if they do not make a policy."""


class ActingPolicy(SavedPolicy):
    reads_features = False

    def check(self, task: Task, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        mine = self.domain
        if isinstance(task, AdaptationTask) and mine.task != task.base:
            raise InputError(f"{task.name} takes a policy trained on {task.base}, and this one is of {mine.task}")
        if mine.body != (task.robot or task.name):
            raise InputError(f"this policy drives {mine.body} (it was trained on {mine.task}), not {task.name}")
        same_skills = mine.features == feature_name(task) if mine.features else True
        if not same_skills or observation_space.shape != (mine.observation_size,):
            raise InputError(f"this policy has the skills and observations of {mine.task}, not those of {task.name}")

    @abstractmethod
    def act(self, inputs: Inputs, memory: Any) -> tuple[np.ndarray, Any]: ...


class RandomPolicy(ActingPolicy):
    """Uniform over the box of actions."""

    kind = "random"

    def _prepare(self) -> None:
        self._limit = self.arrays["action_limit"]

    def act(self, inputs: Inputs, memory: None) -> tuple[np.ndarray, None]:
        return inputs.rng.uniform(-self._limit, self._limit, (len(inputs.skill), len(self._limit))), None


def named(layers: Sequence[Layer], prefix: str = "") -> dict[str, np.ndarray]:
    """Weights are kept in half precision, which halves the file. It is this rounded policy that is scored."""
    arrays: dict[str, np.ndarray] = {}
    for index, (weight, bias) in enumerate(layers):
        arrays |= {f"{prefix}weight_{index}": weight.astype(np.float16), f"{prefix}bias_{index}": bias}
    return arrays


class _Network:
    """The SiLU network of `named` arrays."""

    def __init__(self, arrays: Mapping[str, np.ndarray], layers: int, prefix: str = "") -> None:
        *hidden, self._output = (
            (arrays[f"{prefix}weight_{i}"].T.astype(np.float32, order="C"), arrays[f"{prefix}bias_{i}"])
            for i in range(layers)
        )
        # With h = x / 2, SiLU(x) is h (1 + tanh h): no exponential to overflow, and the halving folds into the weights.
        self._hidden = [(weight / 2, bias / 2) for weight, bias in hidden]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        for weight, bias in self._hidden:
            half = x @ weight
            half += bias
            x = np.tanh(half)
            x += 1.0
            x *= half
        return x @ self._output[0] + self._output[1]


class NetworkPolicy(ActingPolicy):
    """A SiLU network on encoded, normalised inputs. Its outputs are a Gaussian's mean and log deviation."""

    kind = "network"

    @classmethod
    def assemble(
        cls,
        domain: Domain,
        encoder: Encoder,
        normalisation: tuple[np.ndarray, np.ndarray],
        layers: Sequence[Layer],
        action_limit: np.ndarray,
        *,
        squashed: bool,
        samples: bool,
    ) -> NetworkPolicy:
        arrays = {"input_mean": normalisation[0], "input_std": normalisation[1], "action_limit": action_limit}
        arrays |= named(layers)
        description = {"encoder": encoder.model_dump(), "layers": len(layers), "squashed": squashed, "samples": samples}
        return cls(domain, description, arrays)

    def _prepare(self) -> None:
        self._encoder = Encoder(**self.description["encoder"])
        self._squashed, self._samples = self.description["squashed"], self.description["samples"]
        self.reads_features = self._encoder.error_scale is not None
        arrays = {name: array.astype(np.float32) for name, array in self.arrays.items()}
        self._mean, self._std, self._limit = arrays["input_mean"], arrays["input_std"], arrays["action_limit"]
        self._network = _Network(arrays, self.description["layers"])
        skill = np.ones((1, self.domain.skill_size))
        probe = Inputs(
            np.ones((1, self.domain.observation_size)), skill, skill, np.ones(1, bool), np.random.default_rng(0)
        )
        self.act(probe, None)  # shapes that do not chain fail here, not in mid-evaluation

    def act(self, inputs: Inputs, memory: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The memory is the (n, features) running skill error."""
        error = np.zeros_like(inputs.skill) if memory is None else memory
        if self.reads_features and inputs.features is not None:
            error = self._encoder.integrate(error, inputs.features, inputs.skill)
            error[inputs.starts] = 0.0
        encoded, copy = self._encoder.encode(inputs.observation, inputs.skill, inputs.features, error)
        x = np.clip((encoded - self._mean) / self._std, -INPUT_CLIP, INPUT_CLIP)
        action, log_std = np.hsplit(self._network(x), 2)
        if self._samples:
            noise = inputs.rng.standard_normal(action.shape, dtype=np.float32)
            action = action + np.exp(np.clip(log_std, *LOG_STD_RANGE)) * noise
        action = np.tanh(action) if self._squashed else np.clip(action, -1.0, 1.0)
        return self._encoder.decode(action * self._limit, copy, inputs.observation), error


class MappedPolicy(NetworkPolicy):
    """A `NetworkPolicy` on latents in [-1, 1], behind a second network that maps a requested skill to one."""

    kind = "mapped"

    @classmethod
    def around(cls, inner: NetworkPolicy, layers: Sequence[Layer]) -> MappedPolicy:
        domain = inner.domain.model_copy(update={"skill_size": layers[0][0].shape[1]})
        return cls(domain, inner.description | {"map_layers": len(layers)}, inner.arrays | named(layers, "map_"))

    def _prepare(self) -> None:
        self._map = _Network(self.arrays, self.description["map_layers"], "map_")
        super()._prepare()

    def latent(self, skill: np.ndarray) -> np.ndarray:
        return np.clip(self._map(skill.astype(np.float32)), -1.0, 1.0)

    def act(self, inputs: Inputs, memory: None) -> tuple[np.ndarray, Any]:  # type: ignore[override]
        return super().act(inputs._replace(skill=self.latent(inputs.skill)), None)[0], None


class TabularSkills(SavedPolicy):
    """Skills for a finite MDP."""

    kind = "tabular"

    def _prepare(self) -> None:
        self.policies = self.arrays["policies"]
        """(skills, states, actions) action probabilities."""
        self.weights = self.arrays["weights"]
        self.exhaustive = self.description["exhaustive"]


KINDS = {
    "random": f"{__name__}:RandomPolicy",
    "network": f"{__name__}:NetworkPolicy",
    "mapped": f"{__name__}:MappedPolicy",
    "tabular": f"{__name__}:TabularSkills",
    "latent": "skillbench.agents.scopa.latent_policy:LatentPolicy",  # the one kind that needs torch
}


def feature_name(task: Task) -> str | None:
    """What a control task's skills are targets for."""
    if not isinstance(task, ControlTask):
        return None
    features = task.options["features"]
    return features if isinstance(features, str) else task.name


def domain_of(task: Task, observation_size: int, skill_size: int, one_hot: bool = False) -> Domain:
    return Domain(
        task=task.name,
        body=task.robot or task.name,
        features=None if one_hot else feature_name(task),
        observation_size=observation_size,
        skill_size=skill_size,
    )
