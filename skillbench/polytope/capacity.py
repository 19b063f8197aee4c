"""The optimum of MISL (equation 2), which is the capacity of the channel from vertices to states."""

from dataclasses import dataclass
from math import comb

import numpy as np

from skillbench.errors import SolverError
from skillbench.metrics.information import divergences, indicator_terms
from skillbench.polytope.search import Members, best_by_swaps, best_of_all, fit, joined, random_starts

# Values of I(S; Z) that are this close, in nats, count as equal.
TOLERANCE = 1e-9
# A skill lighter than this is dropped. An interior-point method never takes a weight all the way to zero.
LEAST_WEIGHT = 1e-6
MAX_SETS = 20_000
_GAP = 1e-13
_MAX_STEPS = 200


@dataclass(frozen=True, eq=False)
class Circle:
    """The smallest KL "circle" that holds every vertex (appendix E)."""

    centre: np.ndarray
    """(S,) The average state distribution of every MISL optimum."""
    radius: float
    """The greatest I(S; Z), in nats."""
    weights: np.ndarray
    """(V,) One optimum, with at most S skills."""


def _optimal_weights(points: np.ndarray) -> np.ndarray:
    """The weights (N, K) that maximise I(S; Z) for each of N sets of skills (N, K, S).

    At the optimum every skill's divergence from the average, plus a slack, is the same, and a skill has either no
    weight or no slack. A primal-dual Newton method solves that in tens of steps. Blahut-Arimoto slows to a crawl
    whenever a vertex lies close to the circle.
    """
    count, size, _ = points.shape
    weights = np.full((count, size), 1 / size)
    slacks = np.ones((count, size))
    running = np.arange(count)
    for _ in range(_MAX_STEPS):
        weight, skills = weights[running], points[running]
        joint = weight[..., None] * skills
        average = joint.sum(axis=1, keepdims=True)
        excess = divergences(skills, average)
        excess -= (weight * excess).sum(axis=1, keepdims=True)
        products = weight * slacks[running]
        unfinished = np.maximum(excess.max(axis=1), products.mean(axis=1)) > _GAP
        if not unfinished.any():
            break
        barrier = np.maximum(products.mean(axis=1, keepdims=True) / 5, _GAP / 10)
        # The unknowns are relative changes in the weights, which keeps the system scaled as some of them vanish.
        system = np.zeros((len(running), size + 1, size + 1))
        system[:, :size, :size] = (joint / np.where(average > 0, average, 1.0)) @ joint.transpose(0, 2, 1)
        system[:, range(size), range(size)] += np.maximum(products, _GAP / 100)
        system[:, size, :size] = system[:, :size, size] = weight
        gradient = np.pad(weight * excess + barrier, ((0, 0), (0, 1)))
        change = np.linalg.solve(system, gradient[..., None])[:, :size, 0]
        slack_change = barrier / products - 1 - change
        step = unfinished[:, None] * 0.9 / np.maximum(-np.minimum(change, slack_change).min(axis=1)[:, None], 0.9)
        weight = weight * (1 + step * change)
        weights[running] = weight / weight.sum(axis=1, keepdims=True)
        slacks[running] *= 1 + step * slack_change
        running = running[unfinished]
    else:
        if not excess.max() <= TOLERANCE:
            raise SolverError(f"MISL stopped {excess.max():.3g} nats short of the channel capacity")
    return weights


def circle(vertices: np.ndarray) -> Circle:
    """The MISL optimum over (V, S) vertices. No vertex lies more than `TOLERANCE` outside the circle."""
    # These reach every state that any vertex does, so all divergences are finite from the start.
    used = np.unique(vertices.argmax(axis=0))
    while True:
        weights = _optimal_weights(vertices[None, used])[0]
        centre = weights @ vertices[used]
        radii = divergences(vertices, centre)
        radius = float(weights @ radii[used])
        farthest = np.argsort(-radii)[: vertices.shape[1]]
        outside = np.setdiff1d(farthest[radii[farthest] > radius + _GAP], used)
        if not len(outside):
            break
        used = np.union1d(used, outside)
    # Newton's method spreads weight over all tied optima. A basic solution is one of them.
    used, weights = used[weights > LEAST_WEIGHT], weights[weights > LEAST_WEIGHT]
    basic, _ = fit(vertices[used], weights @ vertices[used])
    used = used[basic > LEAST_WEIGHT]
    optimum = np.zeros(len(vertices))
    optimum[used] = _optimal_weights(vertices[None, used])[0]
    return Circle(centre, radius, optimum)


def best_weights(vertices: np.ndarray, n_skills: int | None, *, separable: bool = False) -> tuple[np.ndarray, bool]:
    """The (V,) weights of greatest I(S; Z) on at most `n_skills` vertices, and whether that is certain.

    With `separable`, a tie between sets that are too small to reach the capacity goes to the higher LSEPIN.
    """
    whole = circle(vertices)
    if n_skills is None or np.count_nonzero(whole.weights) <= n_skills:
        return whole.weights, True

    def objective(members: Members, candidates: np.ndarray) -> np.ndarray:
        points = vertices[joined(members, candidates)]
        weights = _optimal_weights(points)
        average = (weights[..., None] * points).sum(axis=1, keepdims=True)
        information = (weights * divergences(points, average)).sum(axis=1)
        return information + separable * TOLERANCE * indicator_terms(points, weights, average).min(axis=1)

    exhaustive = comb(len(vertices), n_skills) <= MAX_SETS
    if exhaustive:
        chosen = best_of_all(objective, len(vertices), n_skills, repeats=False)
    else:
        starts = [np.argsort(-whole.weights)[:n_skills].tolist()]
        starts += random_starts(len(vertices), n_skills, 2, repeats=False)
        chosen = best_by_swaps(objective, len(vertices), starts, repeats=False)
    weights = np.zeros(len(vertices))
    weights[list(chosen)] = circle(vertices[list(chosen)]).weights
    return weights, exhaustive
