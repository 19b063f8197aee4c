import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import entropy, wasserstein_distance

from skillbench import metrics
from skillbench.errors import InputError, SolverError

V1, V2, V3 = [0.2, 0.7, 0.1], [0.2, 0.1, 0.7], [0.4, 0.3, 0.3]


def line_cost(states):
    return np.abs(np.arange(states)[:, None] - np.arange(states))


def information_of(joint):
    return entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel())


@pytest.mark.parametrize("seed", range(5))
def test_information_agrees_with_the_entropies_of_the_joint_table(seed):
    generator = np.random.default_rng(seed)
    points = generator.multinomial(6, [0.2] * 5, 4) / 6
    weights = generator.dirichlet(np.ones(4))
    joint = weights[:, None] * points
    each = [information_of(np.array([joint[z], np.delete(joint, z, axis=0).sum(axis=0)])) for z in range(4)]
    assert metrics.mutual_information(points, weights) == pytest.approx(information_of(joint))
    assert metrics.indicator_information(points, weights) == pytest.approx(each)
    assert metrics.lsepin(points, weights) == pytest.approx(min(each))
    assert metrics.msepin(points, weights) == pytest.approx(np.median(each))


def test_disjoint_skills_are_fully_informative_and_infinitely_far_in_kl():
    assert metrics.mutual_information(np.eye(4)) == pytest.approx(np.log(4))
    assert metrics.lsepin(np.eye(2)) == pytest.approx(np.log(2))
    assert metrics.klsep(np.eye(2)) == metrics.kl_divergence([1, 0], [0, 1]) == np.inf
    assert metrics.kl_divergence([1, 0], [0.5, 0.5]) == pytest.approx(np.log(2))


def test_a_skill_of_zero_weight_is_not_learned():
    assert metrics.mutual_information(np.eye(3), [0.5, 0.5, 0]) == pytest.approx(np.log(2))
    assert metrics.lsepin(np.eye(3), [0.5, 0.5, 0]) == pytest.approx(np.log(2))


@pytest.mark.parametrize("name", ["mutual_information", "lsepin", "msepin", "klsep", "wsep", "awd", "spwd"])
def test_one_skill_alone_scores_zero(name):
    assert getattr(metrics, name)([V1]) == pytest.approx(0, abs=1e-15)


def test_the_cost_is_a_distance_and_the_root_is_taken():
    halves, cost = [0.5, 0.5], [[0, 2], [0, 2]]  # {0, 0} against {0, 2}
    assert metrics.wasserstein(halves, halves, cost) == pytest.approx(1)
    assert metrics.wasserstein(halves, halves, cost, order=2) == pytest.approx(1.41421, abs=1e-5)
    for order in (1, 2):
        assert metrics.wasserstein([1], [1], [[np.hypot(3, 4)]], order=order) == pytest.approx(5)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_transport_agrees_with_closed_forms_at_any_scale(scale):
    first, second = np.random.default_rng(0).dirichlet(np.ones(7), 2)
    on_a_line = wasserstein_distance(range(7), range(7), first, second)
    assert metrics.wasserstein(first, second, scale * line_cost(7)) / scale == pytest.approx(on_a_line)
    assert metrics.project(first, [second], scale * line_cost(7)).distance / scale == pytest.approx(on_a_line)
    through_pot = metrics.wasserstein(first, second, 2 * scale * (1 - np.eye(7))) / (2 * scale)
    assert metrics.wasserstein(first, second) == pytest.approx(through_pot)


def test_a_cost_may_be_asymmetric_or_rectangular():
    assert metrics.wasserstein_matrix(np.eye(2), np.eye(2), [[0, 1], [3, 0]]) == pytest.approx(
        np.array([[0, 1], [3, 0]])
    )
    assert metrics.wasserstein([1], [0.25, 0.75], [[4, 8]]) == pytest.approx(7)


def test_the_iteration_cap_raises():
    generator = np.random.default_rng(0)
    first, second = generator.dirichlet(np.ones(30), 2)
    with pytest.raises(SolverError, match="optimal transport failed"):
        metrics.wasserstein(first, second, generator.random((30, 30)), max_iterations=3)


def test_a_failed_projection_raises(monkeypatch):
    monkeypatch.setattr("scipy.optimize.linprog", lambda *_, **__: SimpleNamespace(success=False, message="stalled"))
    with pytest.raises(SolverError, match="stalled"):
        metrics.project(V3, [V1, V2])


def test_projections_and_awd_on_the_triangle():
    assert metrics.project(V3, [V1, V2]).distance == pytest.approx(0.2)
    assert metrics.project([0.2, 0.25, 0.55], [V1, V2]).mixture == pytest.approx([0.25, 0.75])
    assert metrics.spwd([V1, V2, V3]) == pytest.approx(0.4 + 0.4 + 0.2)
    assert metrics.awd([V1, V2], [0.25, 0.75]) == pytest.approx(0.25 * 0.45 + 0.75 * 0.15)


@pytest.mark.parametrize("cost", [1 - np.eye(4), line_cost(4), np.triu(line_cost(4)) + 1 - np.eye(4)])
@pytest.mark.parametrize("skills", [2, 300])
def test_the_projection_is_optimal_and_its_dual_says_what_it_claims(reference, cost, skills):
    generator = np.random.default_rng(skills)
    hull = generator.dirichlet(np.full(4, 8), skills)
    for point, other in generator.dirichlet(np.ones(4), (4, 2)):
        found = metrics.project(point, hull, cost)
        assert found.distance == pytest.approx(reference.hull_distance(point, hull, cost), abs=1e-8)
        assert metrics.wasserstein(point, found.mixture @ hull, cost) == pytest.approx(found.distance, abs=1e-8)
        assert metrics.project(other, hull, cost).distance >= found.distance + found.reward @ (other - point) - 1e-8
        shortened = metrics.project(point, [*hull, other], cost).distance < found.distance - 1e-8
        assert not shortened or found.price @ other < 0


def test_indicator_costs_follow_equations_5_to_7():
    generator = np.random.default_rng(0)
    vertices, weights = generator.dirichlet(np.ones(4), 30), generator.dirichlet(np.ones(3))
    skills = vertices[:3]
    expected = np.full(3, -np.inf)
    for target in vertices:
        z = np.argmax([entropy(skill, target) for skill in skills])
        c = information_of(weights[:, None] * skills) + entropy(weights @ skills, target)
        expected[z] = max(expected[z], (c - weights[z] * entropy(skills[z], target)) / (1 - weights[z]))
    assert metrics.indicator_costs(skills, weights, vertices) == pytest.approx(expected)


def test_adaptation_to_an_unsupported_vertex_is_infinite_and_never_nan():
    assert metrics.wac(np.eye(3)[:2], np.eye(3)) == metrics.wac_bound(np.eye(3)[:2], None, np.eye(3)) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.wasserstein(V1, V2, np.where(np.eye(3, k=1), np.nan, 1)), r"cost\[0, 1\] is nan"),
        (lambda: metrics.wsep([V1, V2], -line_cost(3)), r"cost\[0, 1\] is -1"),
        (lambda: metrics.wsep([V1, V2], line_cost(2)), r"cost must have shape \(3, 3\)"),
        (lambda: metrics.wasserstein(V1, [1, 0]), "need a cost"),
        (lambda: metrics.wasserstein(V1, V2, order=0.5), "order"),
        (lambda: metrics.lsepin([V1, [0.5, 0.1, 0.1]]), r"occupancies\[1\] sums to 0.7"),
        (lambda: metrics.lsepin([V1, V2], [0.5, 0.6]), "weights sums to 1.1"),
        (lambda: metrics.mutual_information([V1, V2], [1]), r"weights must have shape \(2\)"),
        (lambda: metrics.mutual_information(np.empty((0, 3))), "occupancies is empty"),
        (lambda: metrics.mac([V1], np.eye(2)), "vertices must have shape"),
        (lambda: metrics.mac_bounds([V1, V1], [V1, V2, V3]), r"occupancies\[1\] is not at a vertex of its own"),
        (lambda: metrics.mac_bounds([V3], [V1, V2]), r"occupancies\[0\] is not at a vertex"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_common_paths_load_no_heavy_library():
    script = """
import sys
from skillbench import metrics, polytope
from skillbench.polytope.examples import EXAMPLES
mdps = {name: build() for name, build in EXAMPLES.items()}
assert not {"scipy", "ot", "torch"} & set(sys.modules)
for name in polytope.SOLVERS:
    metrics.wsep(polytope.solve(mdps["triangle"], name).occupancies, mdps["triangle"].cost)
assert not {"ot", "torch", "matplotlib"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
