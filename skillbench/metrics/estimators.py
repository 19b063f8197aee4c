"""Information and transport metrics from samples. `samples` is always (skills, samples of each, dimensions)."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import digamma

from skillbench.errors import InputError

NEIGHBOURS = 5
DIRECTIONS = 64
_ROWS_AT_ONCE = 512


def knn_information(samples: np.ndarray, k: int = NEIGHBOURS) -> tuple[float, np.ndarray]:
    """I(S;Z), and I(S;1_z) for each skill, in nats, by the estimator of Ross (2014) for a discrete label.

    No two samples may coincide: add noise at the resolution that matters. Estimates below zero become zero.
    """
    points, labels = _flatten(samples, k + 1)
    everything = KDTree(points)

    def total(members: np.ndarray) -> float:
        """The estimator's sum over the points of one class."""
        group = points[members]
        radius = KDTree(group).query(group, [k + 1])[0][:, 0]
        # Those strictly within the radius, the point itself included, are as many as the others up to it.
        reached = everything.query_ball_point(group, radius * (1 - 1e-12), return_length=True)
        return float((digamma(len(points)) - digamma(len(group)) + digamma(k) - digamma(reached)).sum())

    own = np.array([total(labels == z) for z in range(len(samples))])
    rest = np.array([total(labels != z) for z in range(len(samples))])
    return max(own.sum() / len(points), 0.0), np.maximum((own + rest) / len(points), 0.0)


def particle_information(samples: np.ndarray) -> tuple[float, np.ndarray]:
    """I(S;Z) and each I(S;1_z) by the geometry paper's equations 97 to 99, with c = 1 and k half of each set.

    They are sums over the samples, not means, and are no measure in nats.
    """
    points, labels = _flatten(samples, 2)
    whole = particle_entropy(points)
    own = np.array([particle_entropy(points[labels == z]) for z in range(len(samples))])
    rest = np.array([particle_entropy(points[labels != z]) for z in range(len(samples))])
    return float(whole - own.sum()), whole - own - rest


def particle_entropy(points: np.ndarray) -> float:
    """Equation 98 for (n, dimensions) points. A point is not its own neighbour."""
    k, total = len(points) // 2, 0.0
    for start in range(0, len(points), _ROWS_AT_ONCE):
        distances = cdist(points[start : start + _ROWS_AT_ONCE], points)
        distances.partition(k, axis=1)
        total += np.log1p(distances[:, : k + 1].sum(axis=1) / k).sum()
    return float(total)


def sliced_wasserstein(samples: np.ndarray, directions: np.ndarray | None = None) -> np.ndarray:
    """(skills, skills) sliced 2-Wasserstein distances, on fixed (directions, dimensions) unit vectors."""
    _flatten(samples, 1)
    directions = even_directions(samples.shape[2]) if directions is None else directions
    quantiles = np.sort(samples @ directions.T, axis=1).reshape(len(samples), -1)
    return np.array([np.sqrt(np.square(quantiles - one).mean(axis=1)) for one in quantiles])


def even_directions(dimensions: int, count: int = DIRECTIONS) -> np.ndarray:
    """Evenly spaced over the half circle. Past two dimensions, each further pair of axes turns 3, 5, ... times as fast,
    which weighs all axes alike."""
    axes = np.arange(dimensions)
    phase = np.pi * np.arange(count)[:, None] / count * (2 * (axes // 2) + 1)
    vectors = np.where(axes % 2, np.sin(phase), np.cos(phase)) if dimensions > 1 else np.ones((1, 1))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _flatten(samples: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    if samples.ndim != 3 or len(samples) < 2 or samples.shape[1] < least or not np.isfinite(samples).all():
        raise InputError(f"expected finite samples of shape (2 or more, {least} or more, any), not {samples.shape}")
    return samples.reshape(-1, samples.shape[2]).astype(float), np.arange(len(samples)).repeat(samples.shape[1])
