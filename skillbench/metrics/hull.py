"""The Wasserstein projection of a state distribution on the convex hull of some skills, as a linear programme."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skillbench.errors import SolverError
from skillbench.metrics import checks

# HiGHS's tightest. Its default of 1e-7 cannot order vertices that barely stand out from the hull.
TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Projection:
    """The point of a hull that is nearest to an occupancy, and the dual solution that proves it."""

    distance: float
    """PWSEP(i), equation 15."""
    mixture: np.ndarray
    """(K,) The convex coefficients of the nearest point."""
    reward: np.ndarray
    """(S,) Moving the occupancy by d raises the distance by at least `reward @ d`."""
    price: np.ndarray
    """(S,) Adding a skill z to the hull can shorten the distance only if `price @ z < 0`."""


def project(occupancy: ArrayLike, hull: ArrayLike, cost: ArrayLike | None = None) -> Projection:
    """The projection of an occupancy (S,) on the convex hull of skills (K, S), equation 15."""
    point = checks.distributions("occupancy", occupancy, ("states",))
    corners = checks.distributions("hull", hull, ("skills", len(point)))
    return nearest(point, corners, checks.cost_matrix(cost, len(point), len(point)))


def spwd(occupancies: ArrayLike, cost: ArrayLike | None = None) -> float:
    """Each of the (K, S) skills' distance to the hull of the others, summed: equation 76. One skill alone gives 0."""
    points, _ = checks.skills(occupancies)
    matrix = checks.cost_matrix(cost, points.shape[1], points.shape[1])
    if len(points) == 1:
        return 0.0
    return sum(nearest(point, np.delete(points, skill, axis=0), matrix).distance for skill, point in enumerate(points))


def nearest(point: np.ndarray, hull: np.ndarray, cost: np.ndarray | None) -> Projection:
    """`project` for input that is already checked."""
    # A mixture needs at most S skills. Starting from the closest and adding those with a negative price keeps
    # the programme small however large the hull is.
    batch = 10 * len(point)
    used = np.argsort(np.abs(hull - point).sum(axis=1))[:batch]
    scale = 1.0 if cost is None else cost.max() or 1.0
    while True:
        found = _by_surplus(point, hull[used]) if cost is None else _by_plan(point, hull[used], cost / scale)
        prices = hull @ found.price
        prices[used] = 0.0
        cheapest = np.argsort(prices)[:batch]
        entering = cheapest[prices[cheapest] < -TOLERANCE]
        if not len(entering):
            break
        used = np.concatenate([used, entering])
    mixture = np.zeros(len(hull))
    mixture[used] = np.maximum(found.mixture, 0.0)
    return Projection(
        float(max(found.distance, 0.0) * scale), mixture / mixture.sum(), found.reward * scale, found.price * scale
    )


def _by_surplus(point: np.ndarray, hull: np.ndarray) -> Projection:
    """Under the unit cost the distance is the mass by which `point` exceeds the mixture: S unknowns and not S x S."""
    skills, states = hull.shape
    is_mixture = np.concatenate([np.ones(skills), np.zeros(states)])
    result = _minimise(
        1 - is_mixture, A_ub=-np.hstack([hull.T, np.eye(states)]), b_ub=-point, A_eq=is_mixture[None], b_eq=[1.0]
    )
    reward = -result.ineqlin.marginals
    return Projection(result.fun, result.x[:skills], reward, (hull @ reward).max() - reward)


def _by_plan(point: np.ndarray, hull: np.ndarray, cost: np.ndarray) -> Projection:
    """The unknowns are the mixture and a plan whose rows sum to `point` and whose columns sum to the mixture."""
    from scipy import sparse

    skills, states = hull.shape
    source, target = np.divmod(np.arange(states**2), states)
    moves = np.arange(states**2)
    plan = sparse.coo_array((np.ones(2 * states**2), (np.concatenate([source, states + target]), np.tile(moves, 2))))
    mixing = sparse.coo_array(np.vstack([np.zeros((states, skills)), -hull.T]))
    # The plan carries unit mass, which already makes the mixture sum to one.
    result = _minimise(
        np.concatenate([np.zeros(skills), cost.ravel()]),
        A_eq=sparse.hstack([mixing, plan]),
        b_eq=np.concatenate([point, np.zeros(states)]),
    )
    reward, price = np.split(result.eqlin.marginals, 2)
    return Projection(result.fun, result.x[:skills], reward, price)


def _minimise(objective: np.ndarray, **constraints: Any) -> Any:
    from scipy.optimize import linprog

    options = {"presolve": False, "primal_feasibility_tolerance": TOLERANCE, "dual_feasibility_tolerance": TOLERANCE}
    result = linprog(objective, **constraints, options=options)
    if not result.success:
        raise SolverError(f"the projection on the hull failed: {result.message}")
    return result
