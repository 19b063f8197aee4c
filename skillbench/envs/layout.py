"""Maze drawings: reading one, and distances along its corridors."""

from collections import deque
from functools import cached_property

import numpy as np

from skillbench.errors import InputError

TREE = """
######S######
######.######
##.........##
##.#######.##
.....###.....
.###.###.###.
.###.###.###.
"""
"""The tree maze of Campos et al. 2020."""

MAX_SIDE = 128
MAX_GOALS = 64
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))


class Layout:
    """Unit cells centred on integers: `#` is wall, `.` is floor, and `S`, the start, is the origin.

    All that lies outside the drawing is wall.
    """

    def __init__(self, drawing: str) -> None:
        cells = _read(drawing)
        self.free = np.pad(cells != "#", 1)
        """[x, y] with y upward, and a border of wall."""
        self.origin = np.argwhere(cells == "S")[0] + 1
        """The index of the start cell."""
        self.steps_from_start = self._steps_from(self.origin)
        cut_off = np.argwhere(self.free & np.isinf(self.steps_from_start))
        if len(cut_off):
            x, y = cut_off[0]
            raise InputError(
                f"the layout is cut in two: no path leads from S to row {cells.shape[1] - y + 1}, column {x}"
            )
        if self.free.sum() == 1:
            raise InputError("the layout has no floor (.) beside its start")

    @property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest (x, y) of the drawing."""
        return 0.5 - self.origin, np.array(self.free.shape) - 1.5 - self.origin

    def cell(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The index into `free` of each of the (..., 2) positions."""
        index = np.rint(position).astype(np.intp) + self.origin
        return index[..., 0], index[..., 1]

    @cached_property
    def goals(self) -> np.ndarray:
        """(goals, 2): the dead ends, or, where there is none, the cells farthest from the start."""
        exits = sum(np.roll(self.free, side, axis=(0, 1)).astype(int) for side in _SIDES)
        steps = np.where(self.free, self.steps_from_start, 0)
        ends = (steps > 0) & (exits == 1)
        cells = np.argwhere(ends if ends.any() else steps == steps.max())
        if len(cells) > MAX_GOALS:
            cells = cells[np.linspace(0, len(cells) - 1, MAX_GOALS).astype(int)]
        return cells - self.origin

    def corridor_distance(self, position: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """The fewest moves between adjacent cells that lead from each of the (..., 2) positions to `goal`."""
        return self._steps_from(goal + self.origin)[self.cell(position)]

    def _steps_from(self, cell: np.ndarray) -> np.ndarray:
        steps = np.full(self.free.shape, np.inf)
        steps[tuple(cell)] = 0
        queue = deque([tuple(cell.tolist())])
        while queue:
            x, y = queue.popleft()
            for dx, dy in _SIDES:
                if self.free[x + dx, y + dy] and steps[x + dx, y + dy] == np.inf:
                    steps[x + dx, y + dy] = steps[x, y] + 1
                    queue.append((x + dx, y + dy))
        return steps


def _read(drawing: str) -> np.ndarray:
    """The drawing's characters, indexed [x, y]."""
    if not isinstance(drawing, str):
        raise InputError(f"a layout is a drawing in one string, not {type(drawing).__name__}")
    rows = [line.strip() for line in drawing.removeprefix("\ufeff").strip().splitlines()]
    if len(rows) > MAX_SIDE or any(len(row) > MAX_SIDE for row in rows):
        raise InputError(f"the layout is past the limit of {MAX_SIDE} x {MAX_SIDE} cells")
    for number, row in enumerate(rows, 1):
        for column, character in enumerate(row, 1):
            if character not in "#.S":
                raise InputError(
                    f"the layout has {character!r} at row {number}, column {column}; "
                    "draw with # (wall), . (floor) and S (start)"
                )
        if len(row) != len(rows[0]):
            raise InputError(f"row {number} of the layout has {len(row)} cells, but row 1 has {len(rows[0])}")
    starts = sum(row.count("S") for row in rows)
    if starts != 1:
        raise InputError(f"the layout has {starts or 'no'} start{'s' * bool(starts)}; mark exactly one cell with S")
    return np.array([list(row) for row in rows])[::-1].T
