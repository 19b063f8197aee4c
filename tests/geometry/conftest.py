"""MDPs for the geometry tests, and slow, plain references that share no code with the package."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from skillbench.polytope import MDP, examples


class Reference:
    @staticmethod
    def occupancy(mdp, policy):
        """The definition's series, summed by doubling: 2 ** 20 terms."""
        chain = (np.asarray(policy)[:, :, None] * mdp.transitions).sum(axis=1)
        total, power = chain, mdp.gamma * chain
        for _ in range(20):
            total, power = total + power @ total, power @ power
        return (1 - mdp.gamma) * mdp.initial @ total

    @classmethod
    def vertices(cls, mdp):
        """Every deterministic policy's occupancy that some reward strictly prefers to all the others."""
        points = []
        for actions in product(range(mdp.n_actions), repeat=mdp.n_states):
            point = cls.occupancy(mdp, np.eye(mdp.n_actions)[list(actions)])
            if all(np.abs(point - other).max() > 1e-10 for other in points):
                points.append(point)
        points = np.array(points)

        def lead(index):
            gaps = np.delete(points, index, axis=0) - points[index]
            rows = np.column_stack([gaps, np.ones(len(gaps))])
            return -linprog([0] * mdp.n_states + [-1], rows, np.zeros(len(rows)), bounds=(-1, 1)).fun

        return points[[len(points) == 1 or lead(index) > 1e-9 for index in range(len(points))]]

    @staticmethod
    def hull_distance(point, hull, cost):
        """Equation 15 by Kantorovich duality, where the package solves the primal."""
        states = len(point)
        pairs = np.array([np.concatenate(pair) for pair in product(np.eye(states), repeat=2)])
        skills = np.column_stack([np.zeros((len(hull), states)), -np.asarray(hull)])
        limits = np.concatenate([np.ravel(cost), np.zeros(len(hull))])
        gains = np.concatenate([point, np.zeros(states)])
        return -linprog(-gains, np.vstack([pairs, skills]), limits, bounds=(None, None)).fun

    @staticmethod
    def same_points(found, expected):
        """Whether each point of either set is exactly one point of the other."""
        matches = np.abs(np.asarray(found)[:, None] - np.asarray(expected)).max(axis=2) < 1e-9
        return (matches.sum(axis=0) == 1).all() and (matches.sum(axis=1) == 1).all()


def _with_third_action(mix):
    first_two = examples.random(3, 2, 5).transitions
    return examples.custom(np.concatenate([first_two, np.einsum("a,sat->st", mix, first_two)[:, None]], axis=1))


def _unreachable():
    transitions = examples.random(4, 2, 6).transitions.copy()
    transitions[:3, :, 3] = 0
    return MDP(transitions / transitions.sum(axis=2, keepdims=True), [0.5, 0.5, 0, 0], 0.9)


def _coarse(seed):
    """Probabilities of 0, 1/2 and 1, which are full of ties."""
    generator = np.random.default_rng(seed)
    return MDP(generator.multinomial(2, [1 / 3] * 3, (3, 3)) / 2, [1, 0, 0], 0.5)


MDPS = {
    "random-3x3": lambda: examples.random(3, 3, 1),
    "random-4x3": examples.random,
    "random-5x2": lambda: examples.random(5, 2, 2),
    "grid": examples.grid,
    "duplicate-actions": lambda: _with_third_action([1, 0]),
    "action-between-two": lambda: _with_third_action([0.3, 0.7]),
    "action-on-an-edge": lambda: examples.from_points([[0.2, 0.4, 0.4], *examples.triangle().transitions[0]]),
    "parallel-faces": lambda: examples.from_points(
        [[0.3, 0.3, 0.4], [0.3, 0.5, 0.2], [0.3, 0.1, 0.6], [0.1, 0.6, 0.3], [0.1, 0.2, 0.7]]
    ),
    "unreachable-state": _unreachable,
    "states-that-can-be-avoided": lambda: MDP(np.eye(4)[[[0, 1], [2, 0], [3, 1], [3, 0]]], [1, 0, 0, 0], 0.8),
    "one-point": lambda: examples.from_points([[0.2, 0.3, 0.5]] * 2),
    "one-state": lambda: examples.random(1, 2),
    "two-states": lambda: examples.random(2, 3),
    "gamma-zero": lambda: MDP(examples.random(3, 3, 3).transitions, [0.5, 0.5, 0], 0),
    "gamma-near-one": lambda: examples.custom(examples.random(3, 3, 4).transitions, gamma=0.999),
    **{f"ties-{seed}": lambda seed=seed: _coarse(seed) for seed in range(4)},
}


@pytest.fixture(scope="session")
def reference():
    return Reference


@pytest.fixture(scope="session", params=MDPS)
def mdp(request):
    return MDPS[request.param]()


@pytest.fixture(scope="session")
def true_vertices(mdp):
    return Reference.vertices(mdp)


@pytest.fixture(scope="session")
def large():
    return examples.random(200, 4)
