import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from skillbench.leaderboard import rules
from skillbench.metrics.statistics import bootstrap, estimate, improvement, iqm, mann_whitney
from skillbench.tasks import TASKS

SCORES = st.lists(st.integers(-5, 5), min_size=1, max_size=9)


def test_worked_values():
    assert iqm([[0, 1, 2, 3, 4, 5, 6, 100]]) == 3.5
    assert improvement([[1, 2]], [[2, 3]]) == 0.125
    assert estimate(iqm, [[0, 0], [10, 10]]) == (5, 5, 5)  # two tasks; resampling tasks would give 0 to 10
    assert estimate(iqm, [[0, 10]]) == (5, 0, 10)
    assert estimate(iqm, [[3]]) == (3, None, None)
    assert iqm([[1, 2, 3, np.inf]]) == 2.5


@given(table=st.tuples(st.integers(1, 4), st.integers(1, 7)), seed=st.integers(0, 99))
def test_the_iqm_is_scipys_trimmed_mean(table, seed):
    runs = np.random.default_rng(seed).normal(size=table)
    assert iqm(runs) == pytest.approx(stats.trim_mean(runs, 0.25, axis=None))


def test_more_seeds_on_ones_best_task_buy_nothing():
    assert iqm([[0] * 3, [1] * 3]) == pytest.approx(iqm([[0] * 3, [1] * 50]))


@given(first=SCORES, second=SCORES)
def test_improvement_counts_pairs(first, second):
    wins = sum((x > y) + (x == y) / 2 for x, y in itertools.product(first, second))
    assert improvement([first], [second]) == pytest.approx(wins / len(first) / len(second))
    u, p = mann_whitney(first, second)
    assert u == wins
    assert (p is None) == (min(len(first), len(second)) < 5)


def test_mann_whitneys_p_value():
    assert mann_whitney(range(5, 10), range(5)) == pytest.approx((25, 2 / 252))  # two of 10 choose 5 orders
    assert mann_whitney([1] * 5, [1] * 5) == (12.5, 1)


@given(scores=SCORES.filter(lambda scores: len(scores) > 1))
def test_an_interval_is_seeded_and_ignores_the_order_of_seeds(scores):
    value, low, high = estimate(iqm, [scores])
    assert estimate(iqm, [scores[::-1]]) == pytest.approx((value, low, high))
    assert min(scores) - 1e-9 <= low <= value + 1e-9 <= high + 2e-9 <= max(scores) + 3e-9


@pytest.mark.parametrize(("seeds", "covered"), [(3, 0.76), (20, 0.93)])
def test_how_often_an_interval_covers_the_truth(seeds, covered):
    _, low, high = bootstrap(iqm, [np.random.default_rng(0).normal(size=(500, seeds))], resamples=200)
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(covered, abs=0.05)


def test_every_ranked_task_has_a_scale_and_a_board():
    assert set(rules.SCALES) == {name for name, task in TASKS.items() if task.ranked}
    assert {task.name for board in rules.BOARDS for task in board.required} == set(rules.SCALES)


def test_what_a_constant_behaviour_covers():
    assert 0.365 < rules.constant_coverage("AntFeetContact") < 0.4
    assert rules.constant_coverage("HumanoidJump") == 5 / 50  # a window of 0.025 on cells of 0.005
