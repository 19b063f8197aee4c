"""A point that slides along the walls of a maze (geometry paper, appendix I.1)."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from skillbench.envs.layout import TREE, Layout
from skillbench.envs.simulation import Simulation

MAX_MOVE = 0.95
"""Below one cell, so a move crosses at most one border on each axis."""
START_SPREAD = 0.45
WALL_GAP = 0.01
"""How far short of a wall a move stops."""
_PICTURE_SIZE = 416


class Maze(Simulation):
    n_features = 2

    def __init__(self, n: int, threads: int | None, *, layout: str = TREE) -> None:
        super().__init__(n)
        self.layout = Layout(layout)
        low, high = self.layout.extent
        self.observation_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self.action_space = spaces.Box(-MAX_MOVE, MAX_MOVE, (2,), np.float32)
        # (2, n), so that each axis is contiguous. In float32, so that an observation rounds to the very same cell.
        self._position = np.zeros((2, n), dtype=np.float32)
        self._free = self.layout.free.ravel()
        self._stride = self.layout.free.shape[1]
        self._origin = int(np.ravel_multi_index(tuple(self.layout.origin), self.layout.free.shape))

    def restart(self, rows: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        unit = np.array([rng.random() for rng in generators for _ in "xy"]).reshape(-1, 2)
        self._position[:, rows] = (2 * unit.T - 1) * START_SPREAD

    def advance(self, actions: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        move = np.ascontiguousarray(actions.clip(-MAX_MOVE, MAX_MOVE).T, dtype=np.float32)
        reached = self._slide(self._position, move)
        if rows is None:
            self._position = reached
        else:
            self._position[:, rows] = reached[:, rows]
        return np.zeros(self.n), np.zeros(self.n, dtype=bool)

    def observe(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        position = np.empty((self.n, 2), dtype=np.float32)
        position[:, 0], position[:, 1] = self._position
        return position, {"features": position.copy(), "position": position.astype(np.float64)}

    def render(self, row: int) -> np.ndarray:
        width, height = self.layout.free.shape
        scale = max(_PICTURE_SIZE // max(width, height), 4)
        y, x = (np.indices((height * scale, width * scale)) + 0.5) / scale
        floor = self.layout.free[x.astype(int), y.astype(int)]
        frame = np.where(floor[..., None], (244, 246, 248), (58, 68, 82)).astype(np.uint8)
        point_x, point_y = self._position[:, row] + self.layout.origin + 0.5
        frame[np.hypot(x - point_x, y - point_y) < 0.28] = 213, 94, 0
        return frame[::-1].copy()

    def _slide(self, position: np.ndarray, move: np.ndarray) -> np.ndarray:
        """Meet the two cell borders in the order that the straight move would. A wall stops that axis alone."""
        target = position + move
        cell = np.rint(position)
        crossing = np.rint(target) - cell
        gap, speed = np.abs(cell + 0.5 * crossing - position), np.abs(move)
        x_first = gap[0] * speed[1] <= gap[1] * speed[0]

        here = (cell[0] * self._stride + cell[1]).astype(np.intp) + self._origin
        step_x, step_y = (crossing[0] * self._stride).astype(np.intp), crossing[1].astype(np.intp)
        beside, above = self._free.take(here + step_x), self._free.take(here + step_y)
        diagonal = self._free.take(here + step_x + step_y)
        passes = np.empty(position.shape, dtype=bool)
        passes[0] = np.where(above & ~x_first, diagonal, beside)
        passes[1] = np.where(beside & x_first, diagonal, above)
        return np.where(passes | (crossing == 0), target, cell + crossing * (0.5 - WALL_GAP))
