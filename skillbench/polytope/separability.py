"""The MISL optimum with the greatest LSEPIN (equation 3), for a fixed number of skills.

All MISL optima share one average state distribution. With that fixed, I(S; 1_z) depends on the skill's own weight
alone and grows with it (theorem 3.1). So a level of LSEPIN is a floor under each weight, and a set of skills reaches
that level if weights above the floors can still mix to the average.
"""

from functools import cache
from math import comb

import numpy as np

from skillbench.metrics.information import divergences, indicator_terms, mutual_information
from skillbench.polytope import capacity
from skillbench.polytope.search import Members, best_by_swaps, best_of_all, fit

MAX_SETS = 20_000
_HALVINGS = 40


class _Levels:
    """The levels of LSEPIN that sets drawn from (M, S) points on the circle can reach, mixed to (S,) `average`."""

    def __init__(self, points: np.ndarray, average: np.ndarray) -> None:
        self._points, self._average = points, average
        self._floors = cache(self._find_floors)
        self._record = 0.0

    def _find_floors(self, level: float) -> np.ndarray:
        """(M,) The weight at which each point has I(S; 1_z) = level; infinite if it has not at any weight."""
        with np.errstate(divide="ignore", invalid="ignore"):
            heaviest = np.where(self._points > 0, self._average / self._points, np.inf).min(axis=1)
        low, high = np.zeros(len(heaviest)), heaviest
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            enough = indicator_terms(self._points, middle, self._average) >= level
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.where(high < heaviest, high, np.inf) if level > 0 else np.zeros(len(heaviest))

    def weights(self, members: Members, level: float) -> np.ndarray | None:
        """(K,) Weights that give each member at least this I(S; 1_z), or None if there are none."""
        items, position, copies = np.unique(members, return_inverse=True, return_counts=True)
        floors = copies * self._floors(level)[items]
        if floors.sum() > 1:
            return None
        spare, miss = fit(self._points[items], self._average - floors @ self._points[items])
        if miss > capacity.TOLERANCE:
            return None
        weights = ((floors + spare) / copies)[position]
        return weights / weights.sum()

    def highest(self, members: Members) -> float:
        """The greatest LSEPIN of a set that can mix to the average."""
        low, high = 0.0, np.log(2)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if self.weights(members, middle) is None else (middle, high)
        return low

    def objective(self, members: Members, candidates: np.ndarray) -> np.ndarray:
        """`highest` for each set, or -inf for one that does not beat the record: a single test settles that."""
        values = np.full(len(candidates), -np.inf)
        for index, candidate in enumerate(candidates):
            extended = (*members, int(candidate))
            if self.weights(extended, self._record + capacity.TOLERANCE) is not None:
                values[index] = self._record = self.highest(extended)
        return values


def most_separable(vertices: np.ndarray, n_skills: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """The skills' indices (K,) among (V, S) vertices, their weights (K,), and whether the search was exhaustive."""
    optimum, exhaustive = capacity.best_weights(vertices, n_skills, separable=True)
    support = np.flatnonzero(optimum)
    whole = capacity.circle(vertices)
    if len(support) == n_skills and mutual_information(vertices, optimum) < whole.radius - capacity.TOLERANCE:
        return support, optimum[support], exhaustive

    average = optimum @ vertices
    on_circle = divergences(vertices, whole.centre) >= whole.radius - capacity.TOLERANCE
    items = np.union1d(np.flatnonzero(on_circle), support)
    # Start from the optimum at hand, and split whichever skill can best afford it until there are enough.
    copies = np.ones(len(support), dtype=int)
    for _ in range(n_skills - len(support)):
        copies[indicator_terms(vertices[support], optimum[support] / (copies + 1), average).argmax()] += 1
    start = np.repeat(support, copies)
    start_weights = np.repeat(optimum[support] / copies, copies)
    if len(items) == len(support):
        # Independent vertices mix to the average in only one way, and then that split is the best.
        return start, start_weights, True

    levels = _Levels(vertices[items], average)
    exhaustive = comb(len(items) + n_skills - 1, n_skills) <= MAX_SETS
    if exhaustive:
        chosen = best_of_all(levels.objective, len(items), n_skills, repeats=True)
    else:
        chosen = best_by_swaps(levels.objective, len(items), [np.searchsorted(items, start).tolist()], repeats=True)
    weights = levels.weights(chosen, levels.highest(chosen)) if chosen else None
    if weights is None or not weights.all():
        # No set has an LSEPIN that can be told from zero.
        return start, start_weights, exhaustive
    return items[list(chosen)], weights, exhaustive
