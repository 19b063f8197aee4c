"""Each estimator, on cases with a known answer."""

import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from skillbench.metrics import estimators, profiles


def clouds(*centres, size=1000):
    return np.array(centres, dtype=float)[:, None] + np.random.default_rng(0).normal(size=(len(centres), size, 2))


def test_separate_skills_carry_all_the_information():
    information, each = estimators.knn_information(clouds((0, 0), (50, 0), (0, 50), (50, 50)))
    assert information == pytest.approx(np.log(4), abs=0.002)
    np.testing.assert_allclose(each, stats.entropy([0.25, 0.75]), atol=0.002)


def test_identical_skills_carry_none():
    information, each = estimators.knn_information(clouds(*[(0, 0)] * 4))
    assert max(information, *each) < 0.015


def test_doubled_skills_carry_half():
    information, each = estimators.knn_information(clouds((0, 0), (0, 0), (50, 0), (50, 0)))
    assert information == pytest.approx(np.log(2), abs=0.02)
    np.testing.assert_allclose(each, stats.entropy([0.25, 0.75]) - np.log(2) / 2, atol=0.015)


def test_overlapping_gaussians_match_the_integral():
    def density(x):
        return (stats.norm.pdf(x) + stats.norm.pdf(x - 2)) / 2

    exact = integrate.quad(lambda x: -density(x) * np.log(density(x)), -9, 11)[0] - stats.norm.entropy()
    assert estimators.knn_information(clouds((0, 0), (2, 0), size=2000))[0] == pytest.approx(exact, abs=0.02)


def test_particle_figures_worked_by_hand():
    # Skills {0, 1} and {10, 12}. In the whole set k is 2, and the mean distances are 5.5, 5, 5.5 and 6.5.
    whole = np.log([6.5, 6, 6.5, 7.5]).sum()
    information, each = estimators.particle_information(np.array([[[0.0], [1]], [[10], [12]]]))
    np.testing.assert_allclose([information, *each], whole - 2 * np.log(2) - 2 * np.log(3))


@pytest.mark.parametrize("directions", [np.eye(2), None])
def test_sliced_distance_between_two_points(directions):
    distances = estimators.sliced_wasserstein(np.array([[[0.0, 0]], [[3, 4]]]), directions)
    np.testing.assert_allclose(distances, [[0, 3.53553], [3.53553, 0]], atol=1e-5)


@given(st.integers(0, 1000), st.sampled_from([1, 2, 3, 29]))
def test_sliced_distance_matches_pot(seed, dimensions):
    samples = np.random.default_rng(seed).normal(size=(2, 30, dimensions)) ** 3
    expected = ot.sliced_wasserstein_distance(*samples, projections=estimators.even_directions(dimensions).T, p=2)
    assert estimators.sliced_wasserstein(samples)[0, 1] == pytest.approx(expected)


def test_directions_weigh_the_axes_of_ants_observation_alike():
    directions = estimators.even_directions(29)
    np.testing.assert_allclose(29 * directions.T @ directions / 64, np.eye(29), atol=0.03)


def test_profiles_worked_by_hand():
    distances, returns = np.array([0.1, 0.2, 0.3, 0.4]), np.array([5.0, 1, 3, 9])
    assert profiles.distance_profile(distances, np.array([0.1, 0.25, 1])).tolist() == [0, 0.5, 1]
    assert profiles.performance_profile(returns, np.array([0, 3])).tolist() == [1, 0.5]
    assert profiles.performance_profile(returns, np.array([0, 3]), distances < 0.35).tolist() == [0.75, 0.25]
