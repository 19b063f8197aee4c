"""The numerical steps that several solvers share: a fit by non-negative weights, and a search over sets."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np

from skillbench.errors import SolverError

Members = tuple[int, ...]

# The values (N,) of the sets made by adding each of N candidates to the same members.
Objective = Callable[[Members, np.ndarray], np.ndarray]

# A gain below this is rounding error, and following it could cycle for ever.
_GAIN = 1e-13


def fit(rows: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights (N,) >= 0 that bring a sum of `rows` (N, D) closest to `target` (D,), and the distance left.

    The rows that get a positive weight are linearly independent.
    """
    from scipy.optimize import nnls

    try:
        weights, _ = nnls(rows.T, target, maxiter=100 * len(rows))
    except RuntimeError as error:
        raise SolverError(f"non-negative least squares failed: {error}") from error
    return weights, float(np.linalg.norm(weights @ rows - target))


def best_of_all(objective: Objective, n_items: int, size: int, *, repeats: bool) -> Members:
    """The best of all sets of `size` items."""
    heads: Iterable[Members] = (
        combinations_with_replacement(range(n_items), size - 1)
        if repeats
        else combinations(range(n_items - 1), size - 1)
    )
    best: Members = ()
    best_value = -np.inf
    for head in heads:
        candidates = np.arange(head[-1] + (not repeats) if head else 0, n_items)
        values = objective(head, candidates)
        top = values.argmax()
        if values[top] > best_value + _GAIN:
            best, best_value = (*head, int(candidates[top])), values[top]
    return best


def best_by_swaps(objective: Objective, n_items: int, starts: Iterable[Sequence[int]], *, repeats: bool) -> Members:
    """The best set reached from any of `starts` by replacing one member at a time while that helps."""
    items = np.arange(n_items)
    reached = []
    for start in starts:
        members = tuple(int(item) for item in start)
        value = objective(members[1:], np.array(members[:1]))[0]
        settled = 0
        while settled < len(members):
            kept, leaving = members[1:], members[0]
            candidates = items if repeats else np.setdiff1d(items, kept)
            values = objective(kept, candidates)
            if values.max() > value + _GAIN:
                members, value, settled = (*kept, int(candidates[values.argmax()])), values.max(), 1
            else:
                members, settled = (*kept, leaving), settled + 1
        reached.append((value, tuple(sorted(members))))
    return max(reached)[1]


def random_starts(n_items: int, size: int, count: int, *, repeats: bool) -> list[list[int]]:
    """Sets for `best_by_swaps` to start from, the same on every call."""
    generator = np.random.default_rng(0)
    return [generator.choice(n_items, size, replace=repeats).tolist() for _ in range(count)]


def joined(members: Members, candidates: np.ndarray) -> np.ndarray:
    """(N, K) The sets that an `Objective` is asked about, written out."""
    return np.column_stack([np.tile(np.array(members, dtype=int), (len(candidates), 1)), candidates])
