"""Lists the deterministic policies whose occupancies are the vertices of the polytope.

A vertex is the only optimum of some reward. An optimal policy takes, in each state, the action with the largest
`transitions[state, action] @ u`, where u is the reward plus the discounted value, and every u belongs to some reward.
So a policy is a vertex exactly when one u makes its action the strict best in every state that it visits. That test
involves no occupancies, so it stays well conditioned at any gamma, and it rejects a policy as soon as part of it fails.
"""

from collections.abc import Iterator
from math import comb, prod

import numpy as np

from skillbench.polytope.search import fit

MAX_VERTICES = 10_000


def distinct(points: np.ndarray, tolerance: float) -> np.ndarray:
    """The indices of the (N, S) points that differ from each one kept before them by more than `tolerance`."""
    from scipy.spatial import KDTree

    tree = KDTree(points)
    covered = np.zeros(len(points), dtype=bool)
    kept = []
    for index, point in enumerate(points):
        if not covered[index]:
            kept.append(index)
            covered[tree.query_ball_point(point, tolerance, p=np.inf)] = True
    return np.array(kept)


def _reached(start: np.ndarray, successors: np.ndarray) -> np.ndarray:
    """(S,) The states that a path along `successors` (S, S) reaches from the states `start` (S,), these included."""
    reached, frontier = start.copy(), start
    while frontier.any():
        frontier = successors[frontier].any(axis=0) & ~reached
        reached |= frontier
    return reached


class Choices:
    """The decisions that can change an MDP's occupancy.

    A state's menu is its set of different next-state distributions. States with the same menu rank it alike under
    any u, so they make one decision between them.
    """

    def __init__(self, transitions: np.ndarray, initial: np.ndarray, gamma: float, resolution: float) -> None:
        self._resolution = resolution
        self._start = initial > 0
        # At gamma 0 only the first action counts, so no later state is ever visited.
        self._successors: np.ndarray = (transitions > 0) & (gamma > 0)
        self._menus: list[np.ndarray] = []
        self._menu_of = np.full(len(initial), -1)
        # The action that picks each entry of a state's menu.
        self._actions = np.zeros(transitions.shape[:2], dtype=int)
        known: dict[bytes, int] = {}
        reachable = _reached(self._start, np.asarray(self._successors.any(axis=1)))
        for state in np.flatnonzero(reachable):
            rows = transitions[state]
            actions = sorted(distinct(rows, resolution), key=lambda action: rows[action].tobytes())
            self._actions[state, : len(actions)] = actions
            if len(actions) > 1:
                self._menu_of[state] = known.setdefault(rows[actions].tobytes(), len(known))
                if len(known) > len(self._menus):
                    self._menus.append(rows[actions])

    def bound(self) -> int:
        """An upper bound on the number of vertices, found without listing any."""
        policies = prod(len(menu) for menu in self._menus)
        if len(self._menus) < 2 or policies <= MAX_VERTICES:
            return policies
        # Each pair of actions ties on a hyperplane of u, and each vertex needs a region between hyperplanes.
        planes = sum(comb(len(menu), 2) for menu in self._menus)
        regions = 0
        for rank in range(len(self._start) - 1):
            regions += 2 * comb(planes - 1, rank)
            if regions > MAX_VERTICES:
                break
        return min(policies, regions)

    def vertex_actions(self) -> Iterator[np.ndarray]:
        """The (S,) actions of one policy for each vertex."""
        states = np.arange(len(self._start))
        undecided = np.where(self._menu_of < 0, 0, -1)
        stack = [(undecided, self._start, np.empty((0, len(states))))]
        while stack:
            entries, visited, advantages = stack.pop()
            decided = entries >= 0
            actions = self._actions[states, np.maximum(entries, 0)]
            if not visited.all():
                visited = _reached(visited, self._successors[states, actions] & decided[:, None])
            waiting = np.flatnonzero(visited & ~decided)
            if not len(waiting):
                yield actions
                continue
            index = self._menu_of[waiting[0]]
            menu = self._menus[index]
            for entry, row in enumerate(menu):
                gaps = row - np.delete(menu, entry, axis=0)
                extended = np.vstack([advantages, gaps / np.linalg.norm(gaps, axis=1, keepdims=True)])
                if self._can_all_be_positive(extended):
                    stack.append((np.where(self._menu_of == index, entry, entries), visited, extended))

    def _can_all_be_positive(self, advantages: np.ndarray) -> bool:
        """Whether some u has `advantages @ u > 0`. By Gordan's theorem, that is when no mixture of the rows is zero."""
        target = np.append(np.zeros(advantages.shape[1]), 1.0)
        _, margin = fit(np.column_stack([advantages, np.ones(len(advantages))]), target)
        return margin > self._resolution
