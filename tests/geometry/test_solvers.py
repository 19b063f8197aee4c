from itertools import combinations, combinations_with_replacement, permutations, product

import numpy as np
import pytest
from scipy.special import rel_entr

from skillbench import metrics
from skillbench.errors import InputError, SolverError
from skillbench.polytope import SOLVERS, capacity, dispersion, examples, separability, separation, solve
from skillbench.polytope.discovery import discover_locally

UPHILL = np.array([[0, 1, 4], [0.5, 0, 2], [1, 0.5, 0]])


def information(skills):
    return metrics.mutual_information(skills.occupancies, skills.weights)


def blahut_arimoto(points):
    weights = np.full(len(points), 1 / len(points))
    for _ in range(300):
        weights = weights * np.exp(rel_entr(points, weights @ points).sum(axis=1))
        weights /= weights.sum()
    return metrics.mutual_information(points, weights)


@pytest.mark.parametrize("name", SOLVERS)
def test_every_solver_returns_policies_that_reach_vertices(mdp, true_vertices, name):
    skills = solve(mdp, name, n_skills=2)
    assert len(skills.weights) == 2 if name in ("lsepin", "wsep") else len(skills.weights) <= 2
    assert skills.weights.min() > 0
    assert skills.weights.sum() == pytest.approx(1)
    assert mdp.occupancies(skills.policies) == pytest.approx(skills.occupancies)
    assert metrics.discovered(true_vertices, skills.occupancies).all()
    assert skills.exhaustive


def test_pwsep_returns_each_vertex_once_and_nothing_else(mdp, reference, true_vertices):
    assert reference.same_points(solve(mdp, "pwsep").occupancies, true_vertices)


@pytest.mark.parametrize("cost", [1 - np.eye(3), UPHILL])
def test_pwsep_takes_the_vertex_farthest_from_the_hull_at_every_step(reference, cost):
    mdp = examples.random(3, 8)
    found = solve(mdp, "pwsep", cost=cost).occupancies
    assert len(found) > 10
    for step in range(1, len(found)):
        left = [reference.hull_distance(vertex, found[:step], cost) for vertex in found[step:]]
        assert left[0] == pytest.approx(max(left), abs=1e-8)
        assert left[0] > 0
    assert solve(mdp, "pwsep", 4, cost).occupancies == pytest.approx(found[:4])


def test_local_pwsep_stays_on_distinct_vertices_even_under_ties(mdp, true_vertices):
    found = mdp.occupancies(discover_locally(mdp, 4, None))
    assert metrics.discovered(found, true_vertices).sum() == len(found) == min(4, len(true_vertices))


def test_pwsep_finds_its_first_skills_at_200_states(large):
    skills = solve(large, "pwsep", n_skills=3)
    assert not skills.exhaustive
    assert large.occupancies(skills.policies) == pytest.approx(skills.occupancies)
    rivals = large.occupancies([large.optimal_policy(r) for r in np.random.default_rng(1).standard_normal((10, 200))])
    reach = [metrics.project(point, skills.occupancies[:2]).distance for point in [skills.occupancies[2], *rivals]]
    assert reach[0] > max(reach[1:])


@pytest.mark.parametrize("name", SOLVERS)
def test_what_needs_every_vertex_is_refused_at_200_states(large, name):
    with pytest.raises(InputError, match="10,000 vertices"):
        solve(large, name)


@pytest.mark.parametrize("name", ["misl", "lsepin"])
def test_misl_meets_the_capacity_bound(mdp, true_vertices, name):
    skills = solve(mdp, name)
    # For any distribution q, the largest KL(vertex || q) is at least the capacity.
    bound = rel_entr(true_vertices, skills.weights @ skills.occupancies).sum(axis=1).max()
    assert information(skills) == pytest.approx(bound, abs=1e-8)
    assert len(skills.weights) <= mdp.n_states


def test_misl_drops_a_vertex_whose_optimal_weight_underflows():
    skills = solve(examples.from_points([[1, 0, 0], [0, 1, 0], [0.499, 0.499, 0.002]]), "misl")
    assert skills.weights == pytest.approx([0.5, 0.5])


def test_misl_raises_if_it_does_not_converge(monkeypatch):
    monkeypatch.setattr(capacity, "_MAX_STEPS", 2)
    with pytest.raises(SolverError, match="short of the channel capacity"):
        solve(examples.random(), "misl")


def test_misl_with_too_few_skills_takes_the_best_subset():
    mdp = examples.from_points(np.random.default_rng(0).dirichlet(np.full(6, 0.3), 7))
    assert len(solve(mdp, "misl").weights) > 3
    best = max(blahut_arimoto(np.array(subset)) for subset in combinations(mdp.vertices(), 3))
    assert information(solve(mdp, "misl", 3)) == pytest.approx(best, abs=1e-8)


def test_lsepin_beats_every_other_misl_optimum_of_four_skills():
    mdp = examples.concyclic()
    skills = solve(mdp, "lsepin", 4)
    assert information(skills) == pytest.approx(information(solve(mdp, "misl")), abs=1e-8)
    best = 0
    on_circle = mdp.vertices()[:5]
    for three, fourth in product(combinations(on_circle, 3), on_circle):
        for last in np.linspace(0.005, 0.6, 120):
            rest = np.linalg.solve(np.transpose(three), 1 / 3 - last * fourth)
            if rest.min() > 0:
                best = max(best, metrics.lsepin([*three, fourth], [*rest, last]))
    assert best - 1e-8 <= metrics.lsepin(skills.occupancies, skills.weights) <= best + 2e-3


@pytest.mark.parametrize("cost", [None, UPHILL])
@pytest.mark.parametrize("n_skills", [1, 3, 4])
def test_wsep_matches_brute_force(cost, n_skills):
    mdp = examples.random(3, 3, 1)
    pairs = metrics.wasserstein_matrix(mdp.vertices(), mdp.vertices(), cost)
    best = max(pairs[np.ix_(each, each)].sum() for each in combinations_with_replacement(range(len(pairs)), n_skills))
    assert metrics.wsep(solve(mdp, "wsep", n_skills, cost).occupancies, cost) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_awd_is_the_best_on_a_fine_grid_of_weights(seed):
    mdp = examples.from_points(np.random.default_rng(seed).dirichlet(np.full(4, 0.5), 4))
    grid = np.diff([(0, *cuts, 40) for cuts in combinations_with_replacement(range(41), 3)]) / 40
    gaps = np.abs(mdp.vertices() - (grid @ mdp.vertices())[:, None]).sum(axis=2) / 2
    best = (grid * gaps).sum(axis=1).max()
    skills = solve(mdp, "awd")
    assert skills.exhaustive
    assert best - 1e-7 <= metrics.awd(skills.occupancies, skills.weights) <= best + 1e-2


@pytest.mark.parametrize(
    ("name", "n_skills", "module", "limit", "value"),
    [
        ("misl", 2, capacity, "MAX_SETS", metrics.mutual_information),
        ("lsepin", 3, separability, "MAX_SETS", metrics.lsepin),
        ("wsep", 3, separation, "MAX_WORK", lambda points, _: metrics.wsep(points)),
        ("awd", 3, dispersion, "MAX_DISTANCES_WITHOUT_COST", metrics.awd),
    ],
)
def test_local_search_says_so_and_finds_a_small_optimum(monkeypatch, name, n_skills, module, limit, value):
    exact = solve(examples.concyclic(), name, n_skills)
    monkeypatch.setattr(module, limit, 0)
    local = solve(examples.concyclic(), name, n_skills)
    assert (exact.exhaustive, local.exhaustive) == (True, False)
    assert value(local.occupancies, local.weights) == pytest.approx(value(exact.occupancies, exact.weights))


@pytest.mark.parametrize("example", examples.EXAMPLES)
def test_the_tasks_are_solved_exhaustively(example):
    mdp = examples.EXAMPLES[example]()
    assert [name for name in SOLVERS if not solve(mdp, name).exhaustive] == []


def test_large_searches_are_local():
    all_on_the_circle = examples.from_points(list(permutations([0.1, 0.15, 0.25, 0.5])))
    skills = solve(all_on_the_circle, "lsepin", 6)
    assert not skills.exhaustive
    assert skills.weights @ skills.occupancies == pytest.approx(0.25)
    assert not solve(examples.random(6), "wsep").exhaustive


def test_the_cost_argument_overrides_the_mdps_own():
    grid = examples.grid()
    assert metrics.wsep(solve(grid, "wsep", cost=1 - np.eye(4)).occupancies) > metrics.wsep(
        solve(grid, "wsep").occupancies
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "pwesp"}, "did you mean pwsep"),
        ({"n_skills": 0}, "n_skills must be at least 1"),
        ({"n_skills": 2.0}, "n_skills must be a whole number"),
        ({"n_skills": 10**9}, "n_skills must be from 1 to 256"),
        ({"cost": [[0, 1], [1, 0]]}, "cost must have shape"),
        ({"mdp": "triangle"}, "mdp must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        solve(**{"mdp": examples.triangle(), "name": "wsep"} | arguments)
