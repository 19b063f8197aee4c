"""What the figures share."""

from typing import Any, NamedTuple

from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a94a3"


class Panel(NamedTuple):
    title: str
    caption: str
    figure: Figure


def new_figure(
    width: float = 5, height: float = 4, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    """A figure, and its axes in a flat array."""
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for one in axes:
        if one.name != "polar":
            one.spines[["top", "right"]].set_visible(False)
    return figure, axes
