"""How the values of a skill grid are laid out as a picture."""

from typing import Any

import numpy as np

NOT_EXECUTED = "#e3e7ec"


def sheet(space: Any, values: np.ndarray) -> np.ndarray:
    """(rows, columns) of a box, the lowest row first.

    Past two dimensions it is a grid of slices, which the first two axes choose. Past four, the rest are averaged.
    """
    cells = round(len(values) ** (1 / space.size))
    grid = values.reshape((cells,) * space.size)
    if space.size <= 2:
        return np.atleast_2d(grid.T)
    grid = np.ma.masked_invalid(grid.reshape(cells, cells, cells, cells if space.size > 3 else 1, -1)).mean(axis=-1)
    return grid.transpose(1, 3, 0, 2).reshape(-1, cells * cells).filled(np.nan)


def ring(values: np.ndarray, pixels: int = 80) -> np.ndarray:
    """(pixels, pixels) of a circle's arcs, the lowest row first, with NaN off the ring."""
    y, x = (np.indices((pixels, pixels)) + 0.5) * 2 / pixels - 1
    arcs = ((np.arctan2(y, x) / np.pi + 1) / 2 * len(values)).astype(int) % len(values)
    return np.where(abs(np.hypot(x, y) - 0.775) < 0.225, values[arcs], np.nan)


def return_range(returns: np.ndarray) -> tuple[float, float]:
    """The ends of a colour scale."""
    return returns.min(), max(returns.max(), returns.min() + 1)
