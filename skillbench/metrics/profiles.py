"""The SCOPA paper's profiles (section 5.3), from each skill's mean distance and return."""

import numpy as np


def distance_profile(distances: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, the share of skills whose distance is below it."""
    return (distances < thresholds[:, None]).mean(axis=1)


def performance_profile(returns: np.ndarray, thresholds: np.ndarray, executed: np.ndarray | bool = True) -> np.ndarray:
    """For each threshold, the share of all skills that are executed with a return above it."""
    return ((returns > thresholds[:, None]) & executed).mean(axis=1)
