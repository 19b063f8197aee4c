"""Measures built on the KL divergence, in nats."""

import numpy as np
from numpy.typing import ArrayLike

from skillbench.metrics import checks


def divergences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """KL(first || second) along the last axis, broadcast over the others. The input is not checked."""
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.where(first > 0, first * (np.log(first) - np.log(second)), 0.0)
    return np.maximum(terms.sum(axis=-1), 0.0)


def divergence_matrix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """KL(first[i] || second[j]) as (N, M), from (N, S) and (M, S). The input is not checked."""
    return np.array([divergences(point, second) for point in first])


def indicator_terms(occupancies: np.ndarray, weights: np.ndarray, average: np.ndarray) -> np.ndarray:
    """I(S; 1_z) for skills (..., S) that have weights (...) in the mixture `average`. The input is not checked."""
    share = weights[..., None]
    own = share * occupancies
    rest = np.maximum(average - own, 0.0)
    # Taking the rest's weight from its own mass keeps the two consistent when one skill has nearly all the weight.
    rest_share = rest.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = sum(
            np.where(joint > 0, joint * (np.log(joint) - np.log(prior) - np.log(average)), 0.0)
            for joint, prior in ((own, share), (rest, rest_share))
        )
    return np.maximum(np.sum(terms, axis=-1), 0.0)


def kl_divergence(first: ArrayLike, second: ArrayLike) -> float:
    """KL(first || second) for two (S,) distributions; infinite if `first` reaches a state that `second` does not."""
    source = checks.distributions("first", first, ("states",))
    return float(divergences(source, checks.distributions("second", second, source.shape)))


def mutual_information(occupancies: ArrayLike, weights: ArrayLike | None = None) -> float:
    """I(S; Z), equation 2, for occupancies (K, S) and weights (K,). Weights are equal if none are given."""
    points, prior = checks.skills(occupancies, weights)
    used = prior > 0
    return float(prior[used] @ divergences(points[used], prior @ points))


def indicator_information(occupancies: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """I(S; 1_z) for each skill, as (K,): how well a state tells that skill from all the others together."""
    points, prior = checks.skills(occupancies, weights)
    return indicator_terms(points, prior, prior @ points)


def _of_learned_skills(occupancies: ArrayLike, weights: ArrayLike | None) -> np.ndarray:
    points, prior = checks.skills(occupancies, weights)
    return indicator_information(points, prior)[prior > 0]


def lsepin(occupancies: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The least I(S; 1_z) among skills of positive weight, equation 3."""
    return float(_of_learned_skills(occupancies, weights).min())


def msepin(occupancies: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The median I(S; 1_z) among skills of positive weight, appendix B.3."""
    return float(np.median(_of_learned_skills(occupancies, weights)))


def klsep(occupancies: ArrayLike) -> float:
    """The KL divergence summed over ordered pairs of the (K, S) skills, remark 3.4.2. It may be infinite."""
    points, _ = checks.skills(occupancies)
    return float(divergence_matrix(points, points).sum())
