"""The five skill objectives behind one call."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skillbench import errors
from skillbench.metrics import checks
from skillbench.polytope import capacity, discovery, dispersion, separability, separation
from skillbench.polytope.mdp import MDP, transport_cost
from skillbench.polytope.vertices import MAX_VERTICES

# For the solvers that may repeat a vertex, and for PWSEP's local search: nothing else limits their work.
MAX_SKILLS = 256


@dataclass(frozen=True, eq=False)
class Skills:
    """What a solver found."""

    occupancies: np.ndarray
    """(K, S) The state distribution of each skill."""
    weights: np.ndarray
    """(K,) p(z), all positive. They are equal where the objective has no use for them."""
    policies: np.ndarray
    """(K, S, A) Action probabilities."""
    exhaustive: bool
    """True if the result is known to be optimal, and False if it comes from local search."""


# A solver takes the MDP, a number of skills or None, and a checked (S, S) cost or None for the unit cost.
Solver = Callable[[MDP, int | None, np.ndarray | None], Skills]


def _at_vertices(mdp: MDP, indices: np.ndarray, weights: np.ndarray | None, exhaustive: bool) -> Skills:
    occupancies, prior = checks.skills(mdp.vertices()[indices], weights)
    return Skills(occupancies, prior, mdp.vertex_policies(indices), exhaustive)


def _on_support(mdp: MDP, weights: np.ndarray, exhaustive: bool) -> Skills:
    return _at_vertices(mdp, np.flatnonzero(weights), weights[weights > 0], exhaustive)


def _fixed_count(mdp: MDP, n_skills: int | None) -> int:
    return errors.whole_number("n_skills", n_skills or mdp.n_states, 1, MAX_SKILLS)


def _misl(mdp: MDP, n_skills: int | None, cost: np.ndarray | None) -> Skills:
    return _on_support(mdp, *capacity.best_weights(mdp.vertices(), n_skills))


def _lsepin(mdp: MDP, n_skills: int | None, cost: np.ndarray | None) -> Skills:
    return _at_vertices(mdp, *separability.most_separable(mdp.vertices(), _fixed_count(mdp, n_skills)))


def _wsep(mdp: MDP, n_skills: int | None, cost: np.ndarray | None) -> Skills:
    indices, exhaustive = separation.most_separated(mdp.vertices(), _fixed_count(mdp, n_skills), cost)
    return _at_vertices(mdp, indices, None, exhaustive)


def _awd(mdp: MDP, n_skills: int | None, cost: np.ndarray | None) -> Skills:
    return _on_support(mdp, *dispersion.most_dispersed(mdp.vertices(), n_skills, cost))


def _pwsep(mdp: MDP, n_skills: int | None, cost: np.ndarray | None) -> Skills:
    if n_skills is None or mdp.enumerable:
        count = min(n_skills or MAX_VERTICES, len(mdp.vertices()))
        return _at_vertices(mdp, discovery.discover(mdp, count, cost), None, exhaustive=True)
    policies = discovery.discover_locally(mdp, _fixed_count(mdp, n_skills), cost)
    return Skills(*checks.skills(mdp.occupancies(policies)), policies, exhaustive=False)


SOLVERS: dict[str, Solver] = {"misl": _misl, "lsepin": _lsepin, "wsep": _wsep, "awd": _awd, "pwsep": _pwsep}


def solve(mdp: MDP, name: str, n_skills: int | None = None, cost: ArrayLike | None = None) -> Skills:
    """The skills that maximise the named objective. The same call always gives the same skills.

    `lsepin` and `wsep` return exactly `n_skills` skills, by default one for each state, and may repeat a vertex.
    The others return at most `n_skills`: by default `misl` and `awd` give their optimum's support, and `pwsep` every
    vertex, in the order found. An (S, S) `cost` replaces the MDP's own.
    """
    if not isinstance(mdp, MDP):
        raise errors.InputError(f"mdp must be a skillbench.polytope.MDP, got {type(mdp).__name__}")
    solver = SOLVERS.get(str(name).lower())
    if solver is None:
        raise errors.unknown("solver", name, SOLVERS)
    count = None if n_skills is None else errors.whole_number("n_skills", n_skills, 1)
    matrix = mdp.cost if cost is None else transport_cost(cost, mdp.n_states)
    return solver(mdp, count, checks.cost_matrix(matrix, mdp.n_states, mdp.n_states))
