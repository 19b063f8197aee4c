"""The skills with the greatest WSEP (equation 10), for a fixed number of skills.

WSEP is convex in each skill, so some optimum has all of them at vertices (lemma 3.3), and only those are searched.
"""

from functools import cache
from math import comb

import numpy as np

from skillbench.metrics.transport import distances
from skillbench.polytope.search import Members, best_by_swaps, best_of_all, random_starts

# The search scores every choice of the last skill at once, so its work is the choices of the others, times K.
MAX_WORK = 1_000_000
# An exhaustive search needs all pairwise distances, and each is a call to POT unless the cost is the unit one.
MAX_VERTICES_WITH_COST = 400
MAX_VERTICES_WITHOUT_COST = 4_000
_STARTS = 16
# Among equal sums, this makes the set with fewer repeated vertices win.
_REPEAT_PENALTY = 1e-11


def most_separated(vertices: np.ndarray, n_skills: int, cost: np.ndarray | None) -> tuple[np.ndarray, bool]:
    """The skills' indices (K,) among (V, S) vertices, and whether the search was exhaustive."""
    scaled = None if cost is None else cost / cost.max()
    symmetric = scaled is None or np.array_equal(scaled, scaled.T)

    @cache
    def round_trips(vertex: int) -> np.ndarray:
        out = distances(vertices[vertex], vertices, scaled)
        both = out + (out if symmetric else distances(vertices, vertices[vertex], scaled))
        both[vertex] = -_REPEAT_PENALTY
        return both

    def objective(members: Members, candidates: np.ndarray) -> np.ndarray:
        to_members = sum(map(round_trips, members), np.zeros(len(vertices)))
        return to_members[list(members)].sum() / 2 + to_members[candidates]

    count = len(vertices)
    most_vertices = MAX_VERTICES_WITHOUT_COST if cost is None else MAX_VERTICES_WITH_COST
    if n_skills == 1 or (count <= most_vertices and n_skills * comb(count + n_skills - 2, n_skills - 1) <= MAX_WORK):
        return np.array(best_of_all(objective, count, n_skills, repeats=True)), True
    starts = random_starts(count, n_skills, _STARTS, repeats=True)
    return np.array(best_by_swaps(objective, count, starts, repeats=True)), False
