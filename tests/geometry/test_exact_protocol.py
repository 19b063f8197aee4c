import json
from types import SimpleNamespace

import numpy as np
import pytest

from skillbench.errors import InputError
from skillbench.evaluation import exact
from skillbench.polytope import examples, solve

TRIANGLE = examples.triangle()


def always(*actions):
    return np.eye(3)[[[action] * 3 for action in actions]]


def scores(skills, mdp=TRIANGLE):
    return exact.score(exact.measure(mdp, skills), mdp)


@pytest.mark.parametrize(
    ("actions", "weights", "expected"),
    [
        ((0, 1), [0.5, 0.5], (0.253102, 0.253102, 1.2, 0.4, 0.344618, 2 / 3)),
        ((0, 1, 2), [0.45, 0.45, 0.1], (0.237036, None, 2.8, 0, 0, 1)),
        ((0, 1, 2), None, (0.190711, 0.021976, 2.8, 0, 0, 1)),
        ((0, 0, 1, 1), None, (0.253102, 0.082226, 4.8, 0.4, 0.344618, 2 / 3)),
    ],
)
def test_worked_values_on_the_triangle(actions, weights, expected):
    found = scores(SimpleNamespace(policies=always(*actions), weights=weights))
    for name, value in zip(("mutual_information", "lsepin", "wsep", "mac", "wac", "vertices"), expected, strict=True):
        if value is not None:
            assert found[name] == pytest.approx(value, abs=5e-7), name


def test_every_form_of_skills_scores_alike():
    skills = solve(TRIANGLE, "wsep")
    policies = skills.policies
    for form in (policies, policies.tolist(), np.float32(policies), SimpleNamespace(policies=policies)):
        assert scores(form) == pytest.approx(scores(skills))


def test_claimed_occupancies_and_weightless_skills_count_for_nothing():
    honest = scores(always(0, 1))
    assert scores(SimpleNamespace(policies=always(0, 1), occupancies=np.eye(3)[:2])) == honest
    assert scores(SimpleNamespace(policies=always(0, 1, 2), weights=[0.5, 0.5, 0])) == honest


def test_scores_are_recomputed_from_strict_json(mdp):
    measurements = exact.measure(mdp, solve(mdp, "misl"))
    stored = json.dumps({name: array.tolist() for name, array in measurements.items()}, allow_nan=False)
    found = exact.score(json.loads(stored), mdp)
    assert found == exact.score(measurements, mdp)
    assert all(type(value) is float and value >= 0 for value in found.values())


def test_the_mdps_cost_is_used_and_wac_may_be_infinite():
    assert scores(always(0, 1), examples.from_points(np.eye(3)))["wac"] == np.inf
    grid = examples.grid()
    up_and_down = np.eye(4)[[[0] * 4, [1] * 4]]
    # The two differ only by row, and each spends the same share of its time in the other's row.
    top_row = grid.occupancy(up_and_down[0])[:2].sum()
    assert scores(up_and_down, grid)["wsep"] == pytest.approx(2 * (2 * top_row - 1))
    corners = np.eye(4)[[[0, 2, 0, 2], [3, 1, 3, 1]]]
    assert scores(corners, grid)["wsep"] > 2  # out of reach under the unit cost


def test_past_the_vertex_limit_the_other_scores_remain(large):
    found = scores(np.eye(4)[np.random.default_rng(0).integers(4, size=(5, 200))], large)
    assert set(found) == {"mutual_information", "lsepin", "msepin", "wsep"}
    assert min(found.values()) > 0


@pytest.mark.parametrize(
    ("skills", "message"),
    [
        (always(0)[0], r"policies must have shape \(skills, 3, 3\), got \(3, 3\)"),
        (always(0, 1) * 2, r"policies\[0, 0\] sums to 2"),
        (lambda observation, skill: 0, "policies must be real numbers of shape .* got function"),
        (SimpleNamespace(policies=always(0, 1), weights=[1.5, -0.5]), r"weights\[1\] is -0.5"),
    ],
)
def test_bad_skills_are_named(skills, message):
    with pytest.raises(InputError, match=message):
        exact.measure(TRIANGLE, skills)


@pytest.mark.parametrize(
    ("measurements", "message"),
    [
        ({"weights": [1]}, "no 'occupancies'"),
        ({"occupancies": [[1, 0]], "weights": [1]}, "occupancies must have shape"),
    ],
)
def test_bad_measurements_are_named(measurements, message):
    with pytest.raises(InputError, match=message):
        exact.score(measurements, TRIANGLE)
