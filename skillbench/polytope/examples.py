"""The MDPs behind the tabular tasks. Unless the caller says otherwise, the start is uniform and gamma is 0.9."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from skillbench.errors import InputError, whole_number
from skillbench.metrics import checks
from skillbench.metrics.information import divergences
from skillbench.polytope.mdp import MDP

GAMMA = 0.9
# The chance that a move on the grid goes in a random direction.
SLIP = 0.2
# The most entries in a random MDP's transitions: 160 MB.
MAX_ENTRIES = 20_000_000


def _uniform(states: int) -> np.ndarray:
    return np.full(states, 1 / states)


def from_points(points: ArrayLike) -> MDP:
    """An MDP whose polytope is the hull of (A, S) points: from any state, action a draws the next from `points[a]`."""
    rows = checks.distributions("points", points, ("actions", "states"))
    states = rows.shape[1]
    return MDP(np.tile(rows, (states, 1, 1)), _uniform(states), GAMMA)


def triangle() -> MDP:
    """Appendix G.6: the third vertex is inside MISL's circle, so MISL misses it and WSEP does not."""
    return from_points([[0.2, 0.7, 0.1], [0.2, 0.1, 0.7], [0.4, 0.3, 0.3]])


def concyclic() -> MDP:
    """Figure 3: five vertices on MISL's circle around the uniform distribution, and a sixth inside it.

    Vertices 0, 1 and 2 are the spread optimum, and vertices 0, 3 and 4 the bunched one. Vertex 5, opposite vertex 0,
    is the optimum of the figure's downstream task.
    """
    spread = 0.2 + 0.4 * np.eye(3)
    centre = _uniform(3)
    radius = divergences(spread[0], centre)
    # Newton's method slides a point along p(0) = 0.12 until it is on the circle.
    point = np.array([0.12, 0.53, 0.35])
    for _ in range(6):
        point -= np.array([0, 1, -1]) * (divergences(point, centre) - radius) / np.log(point[1] / point[2])
    return from_points(np.vstack([spread, point, point[[0, 2, 1]], [0.105, 0.4475, 0.4475]]))


def cluster() -> MDP:
    """Appendix G.7: three vertices lie close together, so WSEP takes the far one twice and misses one of them."""
    return from_points(
        [[0.85, 0.05, 0.05, 0.05], [0.05, 0.35, 0.3, 0.3], [0.05, 0.3, 0.35, 0.3], [0.05, 0.3, 0.3, 0.35]]
    )


def random(states: int = 4, actions: int = 3, mdp_seed: int = 0) -> MDP:
    """Each state and action has its own next-state distribution, drawn uniformly from the simplex."""
    states, actions = whole_number("states", states, 1), whole_number("actions", actions, 1)
    if states * actions * states > MAX_ENTRIES:
        raise InputError(f"states={states} and actions={actions} need more than {MAX_ENTRIES:,} transition entries")
    generator = np.random.default_rng(whole_number("mdp_seed", mdp_seed, 0))
    return MDP(generator.dirichlet(np.ones(states), (states, actions)), _uniform(states), GAMMA)


def grid() -> MDP:
    """A slippery 2 x 2 grid, numbered row by row, with Manhattan cost. Actions are up, down, left and right."""
    cells = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    moves = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
    intended = np.eye(4)[np.clip(cells[:, None] + moves, 0, 1) @ [2, 1]]
    transitions = (1 - SLIP) * intended + SLIP * intended.mean(axis=1, keepdims=True)
    return MDP(transitions, _uniform(4), GAMMA, cost=np.abs(cells[:, None] - cells).sum(axis=2))


def custom(transitions: ArrayLike | None = None, initial: ArrayLike | None = None, gamma: float = GAMMA) -> MDP:
    """The caller's own MDP, with the triangle's transitions if none are given."""
    if transitions is None:
        transitions = triangle().transitions
    if initial is None:
        initial = _uniform(len(checks.finite("transitions", transitions, ("states", "actions", "states"))))
    return MDP(transitions, initial, gamma)


EXAMPLES: dict[str, Callable[..., MDP]] = {
    "triangle": triangle,
    "concyclic": concyclic,
    "cluster": cluster,
    "random": random,
    "grid": grid,
    "custom": custom,
}
