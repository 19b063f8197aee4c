"""The skills and weights with the greatest AWD (equation 9).

Unlike I(S; Z), AWD is not concave in the weights. A local search finds a good value, and branch and bound then tries
to prove that there is no better one. With the average held fixed AWD is linear in the weights, so S skills suffice.
"""

from itertools import combinations
from math import comb

import numpy as np

from skillbench.metrics.transport import distances
from skillbench.polytope.capacity import LEAST_WEIGHT
from skillbench.polytope.search import Members, best_by_swaps, joined

# An exhaustive result is within this share of the largest cost from the optimum.
TOLERANCE = 1e-7
# How many distances the proof may compute. Each is a call to POT unless the cost is the unit one.
MAX_DISTANCES_WITHOUT_COST = 4_000_000
MAX_DISTANCES_WITH_COST = 40_000
_MAX_ENTRIES = 4_000_000  # of the proof's largest array
# The local search's work grows with the cube of the number of skills, so it stops at this many.
MAX_LOCAL_SKILLS = 24


def most_dispersed(vertices: np.ndarray, n_skills: int | None, cost: np.ndarray | None) -> tuple[np.ndarray, bool]:
    """The (V,) weights on at most `n_skills` of the (V, S) vertices, and whether they were proved optimal."""
    size = min(*vertices.shape, n_skills or len(vertices))
    scaled = None if cost is None else cost / cost.max()
    best, proved = np.eye(1, len(vertices))[0], True
    if size > 1:
        best, proved = _branch_and_bound(vertices, size, scaled, _local_search(vertices, size, scaled))
    return best, proved


def _to_average(points: np.ndarray, weights: np.ndarray, cost: np.ndarray | None) -> np.ndarray:
    """(..., K) Each skill's distance to the average, for skills (..., K, S) with weights (..., K)."""
    return distances(points, weights[..., None, :] @ points, cost)


def _value(vertices: np.ndarray, weights: np.ndarray, cost: np.ndarray | None) -> float:
    used = weights > 0
    return float(weights[used] @ _to_average(vertices[used], weights[used], cost))


def _tuned(vertices: np.ndarray, weights: np.ndarray, cost: np.ndarray | None) -> np.ndarray:
    """(V,) A local optimum of the weights among the skills that already have some, and never a worse one."""
    from scipy.optimize import minimize

    used = weights > 0
    points = vertices[used]
    result = minimize(
        lambda shares: -_value(points, shares / shares.sum(), cost),
        weights[used],
        method="SLSQP",
        bounds=[(0, 1)] * len(points),
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        tol=1e-12,
    )
    tuned = np.zeros(len(vertices))
    tuned[used] = np.where(result.x > LEAST_WEIGHT, result.x, 0.0)
    return max(weights, tuned / tuned.sum(), key=lambda option: _value(vertices, option, cost))


def _local_search(vertices: np.ndarray, size: int, cost: np.ndarray | None) -> np.ndarray:
    """(V,) Grows a set one skill at a time, swapping members at equal weights, and tunes the weights at each size."""

    def objective(members: Members, candidates: np.ndarray) -> np.ndarray:
        sets = joined(members, candidates)
        return _to_average(vertices[sets], np.full(sets.shape, 1 / sets.shape[1]), cost).mean(axis=1)

    options = []
    members: Members = (0,)
    for _ in range(min(size, MAX_LOCAL_SKILLS) - 1):
        start = (next(vertex for vertex in range(len(vertices)) if vertex not in members), *members)
        members = best_by_swaps(objective, len(vertices), [start], repeats=False)
        options.append(_tuned(vertices, np.bincount(members, minlength=len(vertices)) / len(members), cost))
    return max(options, key=lambda option: _value(vertices, option, cost))


def _branch_and_bound(
    vertices: np.ndarray, size: int, cost: np.ndarray | None, best: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Improves on the (V,) weights `best` until nothing better can exist, or the budget is spent.

    A cell is a simplex of weights on one set of skills. Distance is convex in the average, so AWD within a cell is at
    most a mean of the terms (weights at corner i) @ (distances at corner j). The largest such term bounds the cell,
    and the cell is cut across the edge that gives it.
    """
    budget = MAX_DISTANCES_WITHOUT_COST if cost is None else MAX_DISTANCES_WITH_COST
    most_cells = _MAX_ENTRIES // (size * vertices.shape[1])
    budget -= len(vertices) ** 2
    if budget < 0 or comb(len(vertices), size) > most_cells:
        return best, False
    sets = np.array(list(combinations(range(len(vertices)), size)))
    pairs = np.array([distances(vertices, vertex, cost) for vertex in vertices])
    corners = np.tile(np.eye(size), (len(sets), 1, 1))  # cell, corner, skill
    lengths = pairs[sets[:, :, None], sets[:, None, :]]  # the same axes: the distances to that corner's average
    record = _value(vertices, best, cost)
    while True:
        terms = corners @ lengths.transpose(0, 2, 1)
        terms = (terms + terms.transpose(0, 2, 1)).reshape(len(sets), -1) / 2
        alive = terms.max(axis=1) > record + TOLERANCE
        sets, corners, lengths = sets[alive], corners[alive], lengths[alive]
        budget -= sets.size
        if not len(sets) or budget < 0 or 2 * len(sets) > most_cells:
            return best, not len(sets)
        cells = np.arange(len(sets))
        ends = np.divmod(terms[alive].argmax(axis=1), size)
        middle = (corners[cells, ends[0]] + corners[cells, ends[1]]) / 2
        middle_lengths = _to_average(vertices[sets], middle, cost)
        values = (middle * middle_lengths).sum(axis=1)
        if values.max() > record + TOLERANCE / 10:
            top = values.argmax()
            best = _tuned(vertices, np.bincount(sets[top], middle[top], minlength=len(vertices)), cost)
            record = _value(vertices, best, cost)
        sets, corners, lengths = (np.concatenate([array, array]) for array in (sets, corners, lengths))
        halves, replaced = np.arange(len(sets)), np.concatenate(ends)
        corners[halves, replaced] = np.tile(middle, (2, 1))
        lengths[halves, replaced] = np.tile(middle_lengths, (2, 1))
