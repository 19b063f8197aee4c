"""The policy protocol. A plain function `(observation, skill) -> action` needs none of it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from skillbench.errors import InputError


class Inputs(NamedTuple):
    """What a policy is given at one step of n parallel episodes."""

    observation: np.ndarray
    """(n, observation size)"""
    skill: np.ndarray
    """(n, skill size): target features, or one-hot."""
    features: np.ndarray | None
    """(n, feature size), of the state that `observation` shows. None if the policy sets `reads_features = False`."""
    starts: np.ndarray
    """(n,): true where this is the first step of an episode, so that row's memory is stale."""
    rng: np.random.Generator
    """The one source of noise that keeps an evaluation repeatable."""


class Policy(Protocol):
    """A policy with memory or noise.

    Optional attributes: `reads_features` (default true), and `check(task, observation_space, action_space)`, which
    raises if the policy cannot run there.
    """

    def act(self, inputs: Inputs, memory: Any) -> tuple[np.ndarray, Any]:
        """(n, action size) actions, and the memory to be handed back next. `memory` is None on the first call."""


PolicyLike = Policy | Callable[[np.ndarray, np.ndarray], np.ndarray]


def reads_features(policy: object) -> bool:
    return hasattr(policy, "act") and bool(getattr(policy, "reads_features", True))


def check_fit(policy: object, task: object, environment: Any) -> None:
    """Let a policy that knows where it can run refuse this task."""
    if hasattr(policy, "check"):
        policy.check(task, environment.observation_space, environment.action_space)


class Runner:
    """Drives either kind of policy over a fixed set of rows, and keeps its memory and noise."""

    def __init__(self, policy: PolicyLike, seed: int | np.random.Generator | None = None) -> None:
        if isinstance(policy, type) or not (hasattr(policy, "act") or callable(policy)):
            raise InputError(
                f"a policy is a function (observation, skill) -> action or an object with `act`, not {policy!r}"
            )
        self._policy: Any = policy
        self._reads_features = reads_features(policy)
        self._rng = np.random.default_rng(seed)
        self._memory: Any = None

    def __call__(
        self, observation: np.ndarray, skill: np.ndarray, features: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        # Copies, so that a policy which works in place cannot change what it is scored on.
        observation, skill = observation.copy(), np.array(skill, dtype=np.float32)
        if not hasattr(self._policy, "act"):
            return self._policy(observation, skill)
        inputs = Inputs(observation, skill, features.copy() if self._reads_features else None, starts.copy(), self._rng)
        answer = self._policy.act(inputs, self._memory)
        if not (isinstance(answer, tuple) and len(answer) == 2):
            raise InputError("a policy's `act` must return the pair (actions, memory)")
        actions, self._memory = answer
        return actions
