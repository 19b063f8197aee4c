import pickle

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from skillbench.errors import InputError, SolverError
from skillbench.polytope import MDP, examples
from skillbench.polytope.examples import EXAMPLES

TRIANGLE = np.array([[0.2, 0.7, 0.1], [0.2, 0.1, 0.7], [0.4, 0.3, 0.3]])


def test_occupancy_sums_the_series(mdp, reference):
    policy = np.random.default_rng(0).dirichlet(np.ones(mdp.n_actions), mdp.n_states)
    assert mdp.occupancy(policy) == pytest.approx(reference.occupancy(mdp, policy), abs=1e-11)


def test_occupancy_counts_states_reached_and_gives_the_rest_exactly_zero():
    corridor = MDP(np.eye(3)[[[1], [2], [2]]], [1, 0, 0], 0.75)
    occupancy = corridor.occupancy([[1]] * 3)
    assert occupancy == pytest.approx([0, 0.25, 0.75])
    assert occupancy[0] == 0


def test_vertices_match_brute_force(mdp, reference, true_vertices):
    assert reference.same_points(mdp.vertices(), true_vertices)
    assert mdp.occupancies(mdp.vertex_policies()) == pytest.approx(mdp.vertices())


def test_vertices_at_six_states_match_qhull(reference):
    mdp = examples.random(6, 3)
    points = mdp.occupancies(np.eye(3)[list(np.ndindex((3,) * 6))])
    assert reference.same_points(mdp.vertices(), points[ConvexHull(points[:, 1:]).vertices])


def test_any_feasible_occupancy_has_a_policy(mdp, reference, true_vertices):
    inside = np.random.default_rng(0).dirichlet(np.ones(len(true_vertices)), 3) @ true_vertices
    for target in [*inside, true_vertices[0], true_vertices[:2].mean(axis=0)]:
        assert reference.occupancy(mdp, mdp.policy(target)) == pytest.approx(target, abs=1e-8)


def test_an_infeasible_occupancy_has_none():
    with pytest.raises(InputError, match="outside the polytope"):
        examples.triangle().policy([0.199, 0.4, 0.401])


def test_the_optimal_policy_reaches_the_best_vertex(mdp, true_vertices):
    for reward in np.random.default_rng(0).standard_normal((5, mdp.n_states)):
        assert mdp.occupancy(mdp.optimal_policy(reward)) @ reward == pytest.approx((true_vertices @ reward).max())


def test_occupancies_and_policies_work_at_200_states(large, reference):
    policy = np.random.default_rng(0).dirichlet(np.ones(4), 200)
    target = reference.occupancy(large, policy)
    assert large.occupancy(policy) == pytest.approx(target)
    assert reference.occupancy(large, large.policy(target)) == pytest.approx(target)


@pytest.mark.parametrize(("states", "actions"), [(8, 3), (13, 2), (6, 4), (3, 50)])
def test_the_stated_sizes_are_within_the_limit(states, actions):
    assert examples.random(states, actions).enumerable


@pytest.mark.parametrize(("states", "actions"), [(9, 3), (14, 2), (7, 4), (200, 4)])
def test_larger_sizes_are_refused_before_any_search(states, actions, monkeypatch):
    monkeypatch.setattr("skillbench.polytope.vertices.fit", lambda *_: pytest.fail("the search began"))
    with pytest.raises(InputError, match="more than 10,000 vertices"):
        examples.random(states, actions).vertices()


def test_many_states_with_few_decisions_are_within_the_limit(reference):
    points = np.random.default_rng(0).dirichlet(np.ones(200), 5)
    assert reference.same_points(examples.from_points(points).vertices(), points)


def test_a_failed_vertex_test_raises(monkeypatch):
    def give_up(*_, **__):
        raise RuntimeError("too many iterations")

    monkeypatch.setattr("scipy.optimize.nnls", give_up)
    with pytest.raises(SolverError, match="too many iterations"):
        examples.triangle().vertices()


def test_lists_and_float32_are_accepted_and_rounding_adds_no_vertex():
    on_edges = (TRIANGLE * 0.3 + np.roll(TRIANGLE, 1, axis=0) * 0.7).tolist()
    transitions = [TRIANGLE.tolist() + on_edges] * 3
    for given in (transitions, np.float32(transitions)):
        mdp = MDP(given, np.float32([0.1, 0.2, 0.7]), np.float32(0.9))
        assert mdp.transitions.dtype == np.float64
        assert mdp.vertices() == pytest.approx(TRIANGLE, abs=1e-6)


def test_an_mdp_owns_its_arrays_and_pickles():
    transitions = np.tile(TRIANGLE, (3, 1, 1))
    mdp = examples.custom(transitions)
    transitions[:] = 0
    with pytest.raises(ValueError, match="read-only"):
        mdp.vertices()[0] = 0
    assert pickle.loads(pickle.dumps(mdp)).vertices() == pytest.approx(TRIANGLE)


def edited(value):
    transitions = np.tile(TRIANGLE, (3, 1, 1))
    transitions[1, 2, 0] = value
    return transitions


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": edited(0.5)}, r"transitions\[1, 2\] sums to 1.1"),
        ({"transitions": edited(-0.4)}, r"transitions\[1, 2, 0\] is -0.4"),
        ({"transitions": edited(np.nan)}, r"transitions\[1, 2, 0\] is nan"),
        ({"transitions": edited(0.4)[:2]}, r"transitions must have shape \(2, 3, 2\), got \(2, 3, 3\)"),
        ({"transitions": TRIANGLE}, r"transitions must have shape \(states, actions, states\)"),
        ({"transitions": [[[1, 0]], [[1]]]}, "transitions .* rows of equal length"),
        ({"transitions": "triangle"}, "transitions must be real numbers"),
        ({"initial": [0.5, 0.5]}, r"initial must have shape \(3\)"),
        ({"initial": [0.5, 0.5, 0.5]}, "initial sums to 1.5"),
        *[({"gamma": gamma}, r"gamma must be a number in \[0, 1\)") for gamma in (1, -0.1, np.nan, "0.9", None)],
        ({"cost": np.ones((3, 3))}, r"cost\[0, 0\] is 1"),
        ({"cost": np.zeros((3, 3))}, r"cost\[0, 1\] is 0"),
    ],
)
def test_a_bad_mdp_is_refused_by_place(change, message):
    with pytest.raises(InputError, match=message):
        MDP(**{"transitions": edited(0.4), "initial": [1, 0, 0], "gamma": 0.9} | change)


@pytest.mark.parametrize(
    "keywords", [{"states": 0}, {"states": 2.5}, {"states": 10**6}, {"actions": True}, {"mdp_seed": -1}]
)
def test_bad_keywords_of_the_random_example_are_named(keywords):
    with pytest.raises(InputError, match=next(iter(keywords))):
        EXAMPLES["random"](**keywords)


def test_the_examples_have_their_stated_defaults():
    for build in EXAMPLES.values():
        mdp = build()
        assert mdp.gamma == 0.9
        assert mdp.initial == pytest.approx(1 / mdp.n_states)
    assert EXAMPLES["custom"]().vertices() == pytest.approx(TRIANGLE)
    assert EXAMPLES["random"]().transitions.shape == (4, 3, 4)
    assert not np.allclose(EXAMPLES["random"](mdp_seed=1).transitions, EXAMPLES["random"]().transitions)


def test_the_grid_slips_and_charges_manhattan_distance():
    grid = EXAMPLES["grid"]()
    assert grid.transitions[0, 3] == pytest.approx([0.1, 0.85, 0.05, 0])
    assert grid.cost[0].tolist() == [0, 1, 1, 2]
