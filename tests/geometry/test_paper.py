"""The geometry paper's examples and theorems, and counter-examples to what it gets wrong."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import entropy

from skillbench import metrics
from skillbench.polytope import MDP, examples, solve

V1, V2, V3 = np.array([[0.2, 0.7, 0.1], [0.2, 0.1, 0.7], [0.4, 0.3, 0.3]])

random_mdps = st.builds(examples.random, st.integers(2, 4), st.integers(2, 3), st.integers(0, 10**6))
repeatable = settings(max_examples=36, derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize("gamma", [0, 0.5, 0.99])
def test_appendix_g6_wsep_finds_the_vertex_that_misl_misses(gamma):
    mdp = examples.custom(initial=[1, 0, 0], gamma=gamma)
    misl, wsep = solve(mdp, "misl"), solve(mdp, "wsep")
    assert misl.occupancies == pytest.approx(np.array([V1, V2]))
    assert misl.weights == pytest.approx([0.5, 0.5])
    assert metrics.kl_divergence(V3, [0.2, 0.4, 0.4]) == pytest.approx(0.105, abs=5e-4)
    assert wsep.occupancies == pytest.approx(np.array([V1, V2, V3]))
    assert (metrics.wsep([V1, V1, V2]), metrics.wsep(wsep.occupancies)) == pytest.approx((2.4, 2.8))


def test_figure_3_has_two_optima_and_lsepin_takes_the_spread_one():
    mdp = examples.concyclic()
    vertices = mdp.vertices()
    radius = np.log(3) - entropy([0.6, 0.2, 0.2])
    radii = np.array([entropy(vertex, [1, 1, 1]) for vertex in vertices])
    assert radii[:5] == pytest.approx(radius, abs=1e-12)
    assert radii[5] < radius - 1e-3
    spread, bunched = (vertices[:3], np.full(3, 1 / 3)), (vertices[[0, 3, 4]], np.array([4 / 9, 5 / 18, 5 / 18]))
    assert metrics.mutual_information(*spread) == pytest.approx(radius)
    assert metrics.mutual_information(*bunched) == pytest.approx(radius)
    assert metrics.lsepin(*spread) > metrics.lsepin(*bunched)
    assert solve(mdp, "lsepin").occupancies == pytest.approx(spread[0])
    # Theorem 3.1: the set in which the shared skill is more separable adapts more cheaply to the opposite vertex.
    assert metrics.indicator_information(*bunched)[0] > metrics.indicator_information(*spread)[0]
    assert metrics.indicator_costs(*bunched, vertices[5:])[0] < metrics.indicator_costs(*spread, vertices[5:])[0]
    # So here the higher LSEPIN comes with the higher WAC.
    assert metrics.wac(spread[0], vertices) > metrics.wac(bunched[0], vertices)


def test_appendix_g5_more_wsep_can_mean_more_mac():
    places = np.array([(0, 0), (12, -3), (12, 5), (12, 0)])
    cost = np.linalg.norm(places[:, None] - places, axis=2)
    a, _, c, d = vertices = np.eye(4)
    mdp = MDP([vertices] * 4, a, 0.9, cost=cost)
    assert solve(mdp, "wsep", 2).occupancies == pytest.approx(np.array([a, c]))
    assert (metrics.wsep([a, c], cost), metrics.wsep([a, d], cost)) == pytest.approx((26, 24))
    assert (metrics.mac([a, c], vertices, cost), metrics.mac([a, d], vertices, cost)) == pytest.approx((6.5, 4))
    assert metrics.mac_bounds([a, d], vertices, cost)[0] < metrics.mac_bounds([a, c], vertices, cost)[0]


def test_appendix_g7_wsep_misses_a_vertex_and_pwsep_does_not():
    mdp = examples.cluster()
    wsep = solve(mdp, "wsep", 4).occupancies
    assert (metrics.wsep(wsep), metrics.wsep(mdp.vertices())) == pytest.approx((6.5, 5.1))
    assert metrics.discovered(wsep, mdp.vertices()).sum() == 3
    assert metrics.discovered(solve(mdp, "pwsep", 4).occupancies, mdp.vertices()).sum() == 4


def test_appendix_g8_klsep_prefers_a_repeat_to_a_new_vertex():
    assert metrics.klsep([V1, V1, V2]) == pytest.approx(2.4 * np.log(7))
    assert metrics.klsep([V1, V2, V3]) == pytest.approx(1.2 * np.log(7) + 0.4 * np.log(6) + 0.8 * np.log(7 / 3))
    assert metrics.klsep([V1, V1, V2]) > metrics.klsep([V1, V2, V3])


@repeatable
@given(random_mdps, st.integers(2, 4))
def test_lemma_3_3_no_skills_beat_the_best_vertices(mdp, n_skills):
    best = solve(mdp, "wsep", n_skills)
    assert best.exhaustive
    generator = np.random.default_rng(0)
    for share in (1e-3, 0.1, 1):
        noise = generator.dirichlet(np.full(mdp.n_actions, 0.2), (n_skills, mdp.n_states))
        rivals = mdp.occupancies((1 - share) * best.policies + share * noise)
        assert metrics.wsep(rivals) <= metrics.wsep(best.occupancies) + 1e-10


@repeatable
@given(random_mdps)
def test_corollary_3_1_1_bounds_wac(mdp):
    skills = solve(mdp, "misl")
    bound = metrics.wac_bound(skills.occupancies, skills.weights, mdp.vertices())
    assert metrics.wac(skills.occupancies, mdp.vertices()) <= bound + 1e-12 < np.inf


@repeatable
@given(random_mdps, st.integers(1, 4))
def test_theorem_3_4_bounds_mac_as_its_proof_has_it(mdp, n_skills):
    skills = np.unique(solve(mdp, "wsep", n_skills).occupancies, axis=0)
    tight, loose = metrics.mac_bounds(skills, mdp.vertices())
    assert metrics.mac(skills, mdp.vertices()) <= tight + 1e-12 <= loose + 2e-12


def test_theorem_3_4_fails_as_printed():
    vertices = examples.cluster().vertices()
    skills = solve(examples.cluster(), "wsep", 3).occupancies
    printed = (metrics.wasserstein_matrix(vertices, skills).sum() - 2 * metrics.wsep(skills)) / 3
    assert (printed, metrics.mac(skills, vertices)) == pytest.approx((-0.8, 0.05))
    assert metrics.mac_bounds(skills, vertices) == pytest.approx((0.3, 1.3))


def test_lemma_3_3_fails_as_printed():
    best = solve(examples.from_points([V1, V2]), "wsep", 3).occupancies
    assert metrics.wsep([V1, V2, (V1 + V2) / 2]) == pytest.approx(metrics.wsep(best))


def test_equation_64_is_not_the_awd_problem():
    # Three leaves and a hub. The hub is within 1 of every vertex, so equation 64 gives at most 1.
    star = np.array([[0, 2, 2, 1], [2, 0, 2, 1], [2, 2, 0, 1], [1, 1, 1, 0]])
    vertices = np.eye(4)
    skills = solve(examples.from_points(vertices), "awd", cost=star)
    assert metrics.awd(skills.occupancies, skills.weights, star) == pytest.approx(4 / 3)
    assert metrics.wasserstein_matrix(vertices, [vertices[3]], star).max() == pytest.approx(1)


def on_the_circle(first_state):
    """The point of appendix D's circle that has this p(0) and lies on the side of V2."""

    def point(share):
        return np.array([first_state, share, 1 - first_state - share])

    centre = (V1 + V2) / 2
    return point(brentq(lambda share: entropy(point(share), centre) - entropy(V1, centre), 0, (1 - first_state) / 2))


@pytest.mark.parametrize(("above", "below"), [(0.3, 0.1), (0.4, 0.05), (0.5, 0.02)])
def test_appendix_d_lsepin_keeps_the_doubled_vertices(above, below):
    mdp = examples.from_points([V1, V2, on_the_circle(above), on_the_circle(below)[[0, 2, 1]]])
    assert len(mdp.vertices()) == 4
    assert solve(mdp, "lsepin", 4).occupancies == pytest.approx(np.array([V1, V1, V2, V2]))
