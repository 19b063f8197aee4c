"""Statistics over seeds, after Agarwal et al., "Deep RL at the Edge of the Statistical Precipice" (2021).

`runs` is one sequence of scores for each task, with a score for each seed. Every task weighs the same, however many
seeds it has.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000
LEAST_SEEDS_FOR_P = 5

Runs = Sequence[ArrayLike]


class Estimate(NamedTuple):
    """A statistic, and its 95% bootstrap interval. One seed gives none."""

    value: float
    low: float | None = None
    high: float | None = None


def standard_error(samples: np.ndarray) -> float:
    """Of their mean."""
    return float(np.std(samples, ddof=1) / len(samples) ** 0.5)


def iqm(runs: Runs) -> np.ndarray:
    """The interquartile mean, over the last axis of each task's (..., seeds) scores.

    As in `scipy.stats.trim_mean`, each end loses a quarter of the runs, rounded down.
    """
    tasks = [np.asarray(scores, dtype=float) for scores in runs]
    scores = np.concatenate(tasks, axis=-1)
    shares = np.concatenate([np.full(x.shape[-1], 1 / (x.shape[-1] * len(tasks))) for x in tasks])
    order, cut = scores.argsort(axis=-1), len(shares) // 4 / len(shares)
    weights = np.diff(np.clip(shares[order].cumsum(axis=-1), cut, 1 - cut), prepend=cut).round(12)
    kept = np.where(weights > 0, np.take_along_axis(scores, order, axis=-1), 0)  # an infinity that is cut is gone
    return (weights * kept).sum(axis=-1) / weights.sum(axis=-1)


def improvement(first: Runs, second: Runs) -> np.ndarray:
    """The chance that a run of `first` beats one of `second` on a random task. A tie counts a half."""
    pairs = [(np.asarray(x)[..., None], np.asarray(y)[..., None, :]) for x, y in zip(first, second, strict=True)]
    return np.mean([((x > y) + (x == y) / 2).mean(axis=(-2, -1)) for x, y in pairs], axis=0)


def bootstrap(statistic: Callable[..., np.ndarray], *agents: Runs, resamples: int = RESAMPLES) -> np.ndarray:
    """(3, ...): the statistic and its interval, from resampling the seeds within each task. It is seeded."""
    rng = np.random.default_rng(0)

    def resampled(scores: ArrayLike) -> np.ndarray:
        ordered = np.asarray(scores, dtype=float)
        if ordered.ndim == 1:  # so that the order of the seeds changes nothing
            ordered = np.sort(ordered)
        return ordered[..., rng.integers(ordered.shape[-1], size=(resamples, ordered.shape[-1]))]

    draws = statistic(*([resampled(scores) for scores in runs] for runs in agents))
    return np.stack([statistic(*agents), *np.quantile(draws, [0.025, 0.975], axis=-1, method="nearest")])


def estimate(statistic: Callable[..., np.ndarray], *agents: Runs) -> Estimate:
    if any(np.size(scores) < 2 for runs in agents for scores in runs):
        return Estimate(float(statistic(*agents)))
    return Estimate(*bootstrap(statistic, *agents).tolist())


def mann_whitney(first: ArrayLike, second: ArrayLike) -> tuple[float, float | None]:
    """U of `first`, and the two-sided p-value if both have enough seeds for it to mean much."""
    sizes = np.size(first), np.size(second)
    u = round(2 * float(improvement([first], [second])) * sizes[0] * sizes[1]) / 2
    if min(sizes) < LEAST_SEEDS_FOR_P:
        return u, None
    from scipy.stats import mannwhitneyu  # a second to import, which the boards do without

    return u, float(np.nan_to_num(mannwhitneyu(first, second).pvalue, nan=1.0))  # NaN: every score is the same
