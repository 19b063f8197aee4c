"""Measures built on the Wasserstein distance.

`cost[i, j]` is the price of moving unit mass from state i to state j. With no cost, it is 1 between different states.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from skillbench.errors import InputError, SolverError, whole_number
from skillbench.metrics import checks

MAX_ITERATIONS = 10_000_000
_OPTIMAL = 1  # POT's result code


def distances(
    first: np.ndarray, second: np.ndarray, cost: np.ndarray | None, max_iterations: int = MAX_ITERATIONS
) -> np.ndarray:
    """The least transport cost along the last axis, broadcast over the others. The input is not checked."""
    if cost is None:
        # Under the unit cost only the surplus moves: this is total variation, and POT's slow import is spared.
        return np.abs(first - second).sum(axis=-1) / 2

    import ot

    batch = np.broadcast_shapes(first.shape[:-1], second.shape[:-1])
    sources = np.broadcast_to(first, (*batch, first.shape[-1]))
    targets = np.broadcast_to(second, (*batch, second.shape[-1]))
    # POT's pivoting tolerance is absolute, so it is given costs of order one.
    scale = cost.max() or 1.0
    scaled = np.ascontiguousarray(cost / scale)
    result = np.empty(batch)
    with warnings.catch_warnings():
        # POT only warns when it fails, and then returns too low a cost. The result code raises instead.
        warnings.simplefilter("ignore", UserWarning)
        for index in np.ndindex(batch):
            _, log = ot.emd(
                sources[index].copy(),
                targets[index].copy(),
                scaled,
                numItermax=max_iterations,
                log=True,
                center_dual=False,
                check_marginals=False,
            )
            if log["result_code"] != _OPTIMAL:
                raise SolverError(f"optimal transport failed: {log['warning']}")
            result[index] = log["cost"]
    return result * scale


def wasserstein(
    first: ArrayLike,
    second: ArrayLike,
    cost: ArrayLike | None = None,
    *,
    order: float = 1,
    max_iterations: int = MAX_ITERATIONS,
) -> float:
    """The Wasserstein distance between distributions (N,) and (M,) under a cost (N, M).

    The cost is a plain distance: it is raised to the power `order` here, and the root is taken of the result.
    """
    source = checks.distributions("first", first, ("states",))
    target = checks.distributions("second", second, ("states",))
    matrix = checks.cost_matrix(cost, len(source), len(target))
    if not checks.is_number(order) or not 1 <= order < np.inf:
        raise InputError(f"order must be a finite number of at least 1, got {order!r}")
    iterations = whole_number("max_iterations", max_iterations, 1)
    # Scaling first keeps a high power from overflowing.
    scale = 1.0 if matrix is None else matrix.max() or 1.0
    powers = None if matrix is None else (matrix / scale) ** order
    return float(scale * distances(source, target, powers, iterations) ** (1 / order))


def wasserstein_matrix(first: ArrayLike, second: ArrayLike, cost: ArrayLike | None = None) -> np.ndarray:
    """W(first[i], second[j]) as (N, M), from distributions (N, S) and (M, S)."""
    sources = checks.distributions("first", first, ("skills", "states"))
    states = sources.shape[1]
    targets = checks.distributions("second", second, ("skills", states))
    matrix = checks.cost_matrix(cost, states, states)
    return np.array([distances(source, targets, matrix) for source in sources])


def wsep(occupancies: ArrayLike, cost: ArrayLike | None = None) -> float:
    """The Wasserstein distance summed over ordered pairs of the (K, S) skills, equation 10."""
    points, _ = checks.skills(occupancies)
    pairs = wasserstein_matrix(points, points, cost)
    return float(pairs.sum() - np.trace(pairs))


def awd(occupancies: ArrayLike, weights: ArrayLike | None = None, cost: ArrayLike | None = None) -> float:
    """The mean Wasserstein distance from a skill to the average state distribution, equation 9."""
    points, prior = checks.skills(occupancies, weights)
    return float(prior @ wasserstein_matrix(points, [prior @ points], cost)[:, 0])
