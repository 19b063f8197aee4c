"""PWSEP (algorithm 1): each new skill is the occupancy farthest from the convex hull of those before it.

That distance is convex, so a vertex always attains its maximum, even when a whole face ties with it (appendix G.4.1).
"""

from itertools import islice

import numpy as np

from skillbench.metrics.hull import TOLERANCE, nearest
from skillbench.metrics.transport import distances
from skillbench.polytope.mdp import MDP

_CLIMBS = 4
_MAX_TRIES = 64
# The share of noise in a climb's reward. Without it, a tie between actions could leave a skill inside a face.
_TIE_BREAK = 1e-6


def _random_occupancy(mdp: MDP, generator: np.random.Generator) -> np.ndarray:
    """The occupancy of z_rand, from which the first skill is the farthest."""
    return mdp.occupancy(generator.dirichlet(np.ones(mdp.n_actions), mdp.n_states))


def discover(mdp: MDP, n_skills: int, cost: np.ndarray | None) -> np.ndarray:
    """The indices (K,) of the first `n_skills` vertices that PWSEP finds, each the exact maximiser of equation 15."""
    vertices = mdp.vertices()
    scaled = None if cost is None else cost / cost.max()
    order = [int(distances(vertices, _random_occupancy(mdp, np.random.default_rng(0)), scaled).argmax())]
    # A growing hull only comes closer, so an old distance is an upper bound. It is still exact unless a newer skill
    # has a negative price, and it needs computing again only once it is the largest bound left.
    bounds = distances(vertices, vertices[order[0]], scaled)
    bounds[order[0]] = -np.inf
    prices = np.zeros_like(vertices)
    exact = np.zeros(len(vertices), dtype=bool)
    while len(order) < n_skills:
        top = int(bounds.argmax())
        if exact[top]:
            order.append(top)
            bounds[top] = -np.inf
            exact &= prices @ vertices[top] >= -TOLERANCE
        else:
            projection = nearest(vertices[top], vertices[order], scaled)
            bounds[top], prices[top], exact[top] = projection.distance, projection.price, True
    return np.array(order)


def discover_locally(mdp: MDP, n_skills: int, cost: np.ndarray | None) -> np.ndarray:
    """Up to `n_skills` policies (K, S, A) at different vertices, each a local maximiser of equation 15."""
    generator = np.random.default_rng(0)
    scaled = None if cost is None else cost / cost.max()
    hull = _random_occupancy(mdp, generator)[None]
    policies: list[np.ndarray] = []
    while len(policies) < n_skills:
        # A climb that starts at a known skill has no slope to follow, so it does not count.
        tries = (_climb(mdp, hull, scaled, generator) for _ in range(_MAX_TRIES))
        climbs = list(islice((climb for climb in tries if climb[0] > TOLERANCE or not policies), _CLIMBS))
        if not climbs:
            break
        _, policy = max(climbs, key=lambda climb: climb[0])
        hull = np.vstack([hull[: len(policies)], mdp.occupancy(policy)])
        policies.append(policy)
    return np.array(policies)


def _climb(
    mdp: MDP, hull: np.ndarray, cost: np.ndarray | None, generator: np.random.Generator
) -> tuple[float, np.ndarray]:
    """From a random vertex, follows the projection's dual reward while that leads farther from the hull."""
    noise = generator.standard_normal(mdp.n_states)
    policy = best = mdp.optimal_policy(noise)
    record = -np.inf
    while (projection := nearest(mdp.occupancy(policy), hull, cost)).distance > record + TOLERANCE:
        record, best = projection.distance, policy
        policy = mdp.optimal_policy(projection.reward + _TIE_BREAK * noise)
        if np.array_equal(policy, best):
            break
    return record, best
