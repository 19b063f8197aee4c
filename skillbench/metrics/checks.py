"""Turns a caller's input into float64 arrays, or says which entry is wrong."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from skillbench.errors import InputError

# Wide enough for a long row that was normalised in float32.
SUM_TOLERANCE = 1e-5

# One entry for each axis: a required length, or a word for a length that is free.
Shape = tuple[int | str, ...]


def place(name: str, where: np.ndarray) -> tuple[str, tuple[int, ...]]:
    """The first true entry of `where`, as `name[i, j]` and as an index."""
    index = tuple(int(i) for i in np.argwhere(where)[0])
    return (f"{name}{list(index)}" if index else name), index


def finite(name: str, values: ArrayLike, shape: Shape) -> np.ndarray:
    """A float64 copy of `values`, which must be finite, not empty, and of this shape."""
    wanted = f"({', '.join(map(str, shape))})"
    try:
        array = np.asarray(values)
    except TypeError, ValueError:
        raise InputError(f"{name} must be numbers of shape {wanted}, with rows of equal length") from None
    if array.dtype.kind not in "biuf":
        entries = np.array(values, dtype=object)
        if entries.ndim and (wrong := ~np.vectorize(is_number, otypes=[bool])(entries)).any():
            entry, index = place(name, wrong)
            raise InputError(f"{entry} is {entries[index]!r:.40}; {name} must be real numbers")
        raise InputError(f"{name} must be real numbers of shape {wanted}, got {type(values).__name__}")
    if array.ndim != len(shape) or any(
        isinstance(length, int) and length != actual for length, actual in zip(shape, array.shape, strict=True)
    ):
        raise InputError(f"{name} must have shape {wanted}, got {array.shape}")
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    if not np.isfinite(array).all():
        entry, index = place(name, ~np.isfinite(array))
        raise InputError(f"{entry} is {array[index]}; it must be finite")
    return array.astype(np.float64)


def non_negative(name: str, values: ArrayLike, shape: Shape) -> np.ndarray:
    """As `finite`, with no entry below zero."""
    array = finite(name, values, shape)
    if (array < 0).any():
        entry, index = place(name, array < 0)
        raise InputError(f"{entry} is {array[index]:g}; it must not be negative")
    return array


def distributions(name: str, values: ArrayLike, shape: Shape) -> np.ndarray:
    """Probabilities along the last axis, with the rounding error in each sum divided out."""
    array = non_negative(name, values, shape)
    totals = array.sum(axis=-1)
    wrong = np.abs(totals - 1) > SUM_TOLERANCE
    if wrong.any():
        entry, index = place(name, wrong)
        raise InputError(f"{entry} sums to {totals[index]:.7g}; it must sum to 1")
    return array / totals[..., None]


def skills(occupancies: ArrayLike, weights: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Occupancies (K, S) and their weights (K,), which are equal if none are given."""
    points = distributions("occupancies", occupancies, ("skills", "states"))
    if weights is None:
        return points, np.full(len(points), 1 / len(points))
    return points, distributions("weights", weights, (len(points),))


def cost_matrix(cost: ArrayLike | None, rows: int, columns: int) -> np.ndarray | None:
    """A (rows, columns) transport cost, or None for the unit cost, whether that was implied or written out."""
    if cost is None:
        if rows != columns:
            raise InputError(f"distributions over {rows} and {columns} states need a cost of shape ({rows}, {columns})")
        return None
    matrix = non_negative("cost", cost, (rows, columns))
    return None if np.array_equal(matrix, 1 - np.eye(rows)) else matrix


def is_number(value: object) -> bool:
    """Whether `value` is a real Python or NumPy scalar, and no boolean."""
    return isinstance(value, Real) and not isinstance(value, bool)
