"""A finite MDP with no reward, and its polytope of feasible occupancies."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from skillbench.errors import InputError, SolverError
from skillbench.metrics import checks
from skillbench.metrics.adaptation import AT_VERTEX
from skillbench.polytope.search import fit
from skillbench.polytope.vertices import MAX_VERTICES, Choices, distinct

# Differences below these are rounding error: an action that close to an edge is on it.
_RESOLUTION = 1e-10
_FLOAT32_RESOLUTION = 1e-6
_MAX_IMPROVEMENTS = 10_000


def transport_cost(cost: ArrayLike, states: int) -> np.ndarray:
    """An (S, S) cost under which two occupancies are at distance zero only if they are equal."""
    matrix = checks.non_negative("cost", cost, (states, states))
    wrong = (matrix == 0) != np.eye(states, dtype=bool)
    if wrong.any():
        entry, index = checks.place("cost", wrong)
        raise InputError(f"{entry} is {matrix[index]:g}; a cost must be 0 on the diagonal and positive elsewhere")
    return matrix


def _frozen(array: np.ndarray) -> np.ndarray:
    # Vertices are cached, so an edit in place would leave them silently stale.
    array.flags.writeable = False
    return array


class MDP:
    """A Markov decision process over S states and A actions.

    Args:
        transitions: (S, A, S) probabilities, indexed by state, action and next state.
        initial: (S,) probabilities of the first state.
        gamma: the discount, in [0, 1).
        cost: (S, S) price of moving mass between states; by default 1 between any two.

    A policy's occupancy counts the states that its actions lead to:
    p(s) = (1 - gamma) sum over t >= 0 of gamma^t P(s[t + 1] = s).
    """

    def __init__(
        self, transitions: ArrayLike, initial: ArrayLike, gamma: float, *, cost: ArrayLike | None = None
    ) -> None:
        shape = checks.finite("transitions", transitions, ("states", "actions", "states")).shape
        self.n_states: int = shape[0]
        self.n_actions: int = shape[1]
        self.transitions = _frozen(checks.distributions("transitions", transitions, (*shape[:2], self.n_states)))
        self.initial = _frozen(checks.distributions("initial", initial, (self.n_states,)))
        if not checks.is_number(gamma) or not 0 <= gamma < 1:
            raise InputError(f"gamma must be a number in [0, 1), got {gamma!r}")
        self.gamma = float(gamma)
        self.cost = _frozen(1 - np.eye(self.n_states) if cost is None else transport_cost(cost, self.n_states))
        self._resolution = _FLOAT32_RESOLUTION if np.asarray(transitions).dtype == np.float32 else _RESOLUTION

    def __repr__(self) -> str:
        return f"MDP({self.n_states} states, {self.n_actions} actions, gamma={self.gamma:g})"

    def occupancy(self, policy: ArrayLike) -> np.ndarray:
        """The (S,) occupancy of a policy, given as (S, A) action probabilities."""
        return self._occupancy(checks.distributions("policy", policy, (self.n_states, self.n_actions)))

    def occupancies(self, policies: ArrayLike) -> np.ndarray:
        """The (K, S) occupancies of (K, S, A) policies."""
        checked = checks.distributions("policies", policies, ("skills", self.n_states, self.n_actions))
        return np.array([self._occupancy(policy) for policy in checked])

    def _occupancy(self, policy: np.ndarray) -> np.ndarray:
        chain = np.einsum("sa,sat->st", policy, self.transitions)
        # This matrix is dominant down its columns, so elimination swaps no rows and a state that is never reached
        # gets exactly zero. Whether a KL divergence is infinite depends on that.
        visits = np.linalg.solve(np.eye(self.n_states) - self.gamma * chain.T, self.initial)
        arrivals = visits @ chain
        return arrivals / arrivals.sum()

    def policy(self, occupancy: ArrayLike) -> np.ndarray:
        """An (S, A) policy with this (S,) occupancy. Raises `InputError` if there is none."""
        target = checks.distributions("occupancy", occupancy, (self.n_states,))
        # The occupancy fixes how often each state is left, so the flow through each action solves a linear system.
        departures = (1 - self.gamma) * self.initial + self.gamma * target
        leaves = np.repeat(np.eye(self.n_states), self.n_actions, axis=0)
        arrives = self.transitions.reshape(-1, self.n_states)
        flow, _ = fit(np.hstack([leaves, arrives]), np.concatenate([departures, target]))
        policy = flow.reshape(self.n_states, self.n_actions)
        policy[policy.sum(axis=1) == 0] = 1.0
        policy /= policy.sum(axis=1, keepdims=True)
        error = np.abs(self._occupancy(policy) - target)
        if error.max() > AT_VERTEX:
            raise InputError(
                f"occupancy is outside the polytope: the best fit misses occupancy[{error.argmax()}] "
                f"by {error.max():.3g}"
            )
        return policy

    def optimal_policy(self, reward: ArrayLike) -> np.ndarray:
        """A deterministic (S, A) policy that maximises `reward @ occupancy`, by policy iteration."""
        gain = self.transitions @ checks.finite("reward", reward, (self.n_states,))
        states = np.arange(self.n_states)
        actions = gain.argmax(axis=1)
        for _ in range(_MAX_IMPROVEMENTS):
            chain = self.transitions[states, actions]
            value = np.linalg.solve(np.eye(self.n_states) - self.gamma * chain, gain[states, actions])
            action_values = gain + self.gamma * self.transitions @ value
            better = action_values.max(axis=1) > action_values[states, actions] + 1e-13 * np.abs(action_values).max()
            if not better.any():
                return self._deterministic(actions)
            actions = np.where(better, action_values.argmax(axis=1), actions)
        raise SolverError(f"policy iteration did not settle in {_MAX_IMPROVEMENTS:,} steps")

    @cached_property
    def enumerable(self) -> bool:
        """Whether the polytope is sure to have at most `MAX_VERTICES` vertices, so that they can be listed."""
        return self._choices.bound() <= MAX_VERTICES

    def vertices(self) -> np.ndarray:
        """The (V, S) vertices of the polytope, each once. Raises `InputError` unless the MDP is `enumerable`."""
        return self._corners[0]

    def vertex_policies(self, indices: ArrayLike | None = None) -> np.ndarray:
        """Deterministic (V, S, A) policies whose occupancies are `vertices()`, or only the rows at `indices`."""
        actions = self._corners[1]
        return self._deterministic(actions if indices is None else actions[np.asarray(indices)])

    def _deterministic(self, actions: np.ndarray) -> np.ndarray:
        return (actions[..., None] == np.arange(self.n_actions)).astype(np.float64)

    @cached_property
    def _choices(self) -> Choices:
        return Choices(self.transitions, self.initial, self.gamma, self._resolution)

    @cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.enumerable:
            raise InputError(
                f"an MDP with {self.n_states} states and {self.n_actions} actions may have more than "
                f"{MAX_VERTICES:,} vertices, the limit for listing them; pwsep with n_skills works at any size"
            )
        actions = np.array(sorted(self._choices.vertex_actions(), key=tuple))
        points = np.array([self._occupancy(self._deterministic(row)) for row in actions])
        # Policies that differ only in states that they hardly ever visit are one vertex to working precision.
        kept = distinct(points, _RESOLUTION)
        return _frozen(points[kept]), actions[kept]
