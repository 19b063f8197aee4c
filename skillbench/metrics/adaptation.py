"""What it costs to adapt skills (K, S) to downstream tasks, whose optimal occupancies are the vertices (V, S).

Functions that take no weights count every skill as learned, so leave out any whose weight is zero.
"""

import numpy as np
from numpy.typing import ArrayLike

from skillbench.errors import InputError
from skillbench.metrics import checks
from skillbench.metrics.information import divergence_matrix
from skillbench.metrics.transport import wasserstein_matrix, wsep

# A skill is at a vertex if they are this close in total variation, which allows for policies kept in float32.
AT_VERTEX = 1e-6


def _checked(occupancies: ArrayLike, vertices: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    points, _ = checks.skills(occupancies)
    return points, checks.distributions("vertices", vertices, ("vertices", points.shape[1]))


def discovered(occupancies: ArrayLike, vertices: ArrayLike) -> np.ndarray:
    """(V,) Whether some skill lies at each vertex."""
    return wasserstein_matrix(*_checked(occupancies, vertices)).min(axis=0) <= AT_VERTEX


def wac(occupancies: ArrayLike, vertices: ArrayLike) -> float:
    """The worst-case adaptation cost, equation 4. Infinite if some vertex has no skill within its support."""
    return float(divergence_matrix(*_checked(occupancies, vertices)).min(axis=0).max())


def indicator_costs(occupancies: ArrayLike, weights: ArrayLike | None, vertices: ArrayLike) -> np.ndarray:
    """IC_z for each skill as (K,), equation 5, over the vertices from which that skill is the farthest.

    It is -inf for a skill that is the farthest from none, and +inf for a skill that has all the weight.
    """
    points, prior = checks.skills(occupancies, weights)
    costs = divergence_matrix(*_checked(points, vertices))
    learned = prior > 0
    farthest = np.isclose(costs, costs[learned].max(axis=0), rtol=0, atol=1e-12)
    result = np.full(len(points), -np.inf)
    for skill in np.flatnonzero(learned & farthest.any(axis=1)):
        others = learned & (np.arange(len(points)) != skill)
        # C_z is the weighted mean of every skill's cost, so equation 5 is the mean over the other skills.
        # That form never subtracts one infinity from another.
        result[skill] = (
            np.average(costs[others][:, farthest[skill]], axis=0, weights=prior[others]).max()
            if others.any()
            else np.inf
        )
    return result


def wac_bound(occupancies: ArrayLike, weights: ArrayLike | None, vertices: ArrayLike) -> float:
    """The upper bound on WAC of corollary 3.1.1, equation 8."""
    return float(indicator_costs(occupancies, weights, vertices).max())


def mac(occupancies: ArrayLike, vertices: ArrayLike, cost: ArrayLike | None = None) -> float:
    """The mean adaptation cost, equation 11. It is 0 when no vertex is missing."""
    points, targets = _checked(occupancies, vertices)
    matrix = checks.cost_matrix(cost, points.shape[1], points.shape[1])
    missing = targets[~discovered(points, targets)]
    return float(wasserstein_matrix(missing, points, matrix).min(axis=1).mean()) if len(missing) else 0.0


def mac_bounds(occupancies: ArrayLike, vertices: ArrayLike, cost: ArrayLike | None = None) -> tuple[float, float]:
    """The tighter and the looser upper bound on MAC of theorem 3.4, for skills at distinct vertices.

    These follow the proof (equation 68). Equations 12 and 13 multiply WSEP by K - 1, and then bound nothing.
    """
    points, targets = _checked(occupancies, vertices)
    gaps = wasserstein_matrix(points, targets)
    at = gaps.argmin(axis=1)
    for skill, vertex in enumerate(at):
        if gaps[skill, vertex] > AT_VERTEX or vertex in at[:skill]:
            raise InputError(f"occupancies[{skill}] is not at a vertex of its own, which the bounds on MAC require")
    pairs = (len(targets) - len(points)) * len(points)
    if pairs == 0:
        return 0.0, 0.0
    lengths = wasserstein_matrix(targets, targets, cost).sum(axis=0)  # equation 14
    separation = wsep(targets[at], cost)
    return float((lengths[at].sum() - separation) / pairs), float((len(points) * lengths.max() - separation) / pairs)
