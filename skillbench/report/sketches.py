"""The small figures of an entry's page, as plain SVG. A site has thousands, and Matplotlib takes 0.1 s for each."""

import functools
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from PIL import Image

from skillbench.envs.perturbations import Wall
from skillbench.metrics.profiles import distance_profile, performance_profile
from skillbench.report import grids
from skillbench.report.pages import encoded
from skillbench.report.style import BLUE, GREY, ORANGE
from skillbench.results import Result
from skillbench.skills import Circle
from skillbench.tasks import TASKS

_POINTS = 60


class Axis(NamedTuple):
    label: str
    low: str = ""
    high: str = ""

    @classmethod
    def of(cls, label: str, low: float, high: float) -> Axis:
        return cls(label, *(f"{x:,.0f}" if abs(x) >= 100 else f"{x:.2g}" for x in (low, high)))


class Sketch(NamedTuple):
    """Lines, or a raster with a colour bar."""

    title: str
    caption: str
    x: Axis
    y: Axis
    lines: Sequence[tuple[str, str]] = ()
    """Each one's colour, and its points in a square of 1,000 units."""
    png: str = ""
    bar: str = ""
    colours: tuple[str, str] = ("", "")


def sketches(results: Sequence[Result]) -> list[Sketch]:
    """For the seeds of one entry on one task."""
    first, task = results[0], TASKS[results[0].task]
    if first.protocol == "exact":
        occupancies = np.array(first.measurements["occupancies"])
        axes = Axis("state"), Axis("skill")
        return [_raster("Occupancies", f"Of seed {first.seed}.", occupancies, *axes, "viridis", (0, 1))]
    measured = {name: np.array([result.measurements[name] for result in results]) for name in first.measurements}
    if first.protocol == "discovery":
        axes = Axis("goal"), Axis("skill")
        returns = measured["goal_returns"][0]
        return [_raster("Goal returns", f"Of seed {first.seed}.", returns, *axes, "viridis", (-1, 0))]
    return {"control": _control, "few-shot": _few_shot, "hierarchical": _paths}[first.protocol](measured, task)


def _control(measured: dict[str, np.ndarray], task: Any) -> list[Sketch]:
    distance, returns, space = measured["distance"], measured["return"], task.skills
    executed = distance < task.d_eval
    near = np.linspace(0, max(2 * task.d_eval, 1.1 * np.quantile(distance, 0.95)), _POINTS)
    levels = np.linspace(min(returns.min() - 1, 0), returns.max() + 1, _POINTS)
    by_distance = [(GREY, [task.d_eval] * 2, [0, 1]), *((BLUE, near, distance_profile(d, near)) for d in distance)]
    by_return = [(BLUE, levels, performance_profile(r, levels, e)) for r, e in zip(returns, executed, strict=True)]

    picture: Any = grids.ring
    axes = [Axis.of("cos", -1, 1), Axis.of("sin", -1, 1)]
    if not isinstance(space, Circle):
        picture = functools.partial(grids.sheet, space)
        names = ["z1 (in a block: z3)", "z2 (in a block: z4)"] if space.size > 2 else ["z1", "z2"]
        axes = [*(Axis.of(*axis) for axis in zip(names, space.low, space.high, strict=False)), Axis("")][:2]
    met = distance.mean(axis=0) < task.d_eval
    gains = np.where(met, returns.mean(axis=0), np.nan)
    scale = grids.return_range(gains[met] if met.any() else returns)
    far, mean = (0, 2 * task.d_eval), "The mean over seeds."
    return [
        _lines(
            "Distance profile", "One line for each seed. Grey is d_eval.", "distance", "share of skills", by_distance
        ),
        _lines("Performance profile", "Executed skills above each return.", "return", "share of skills", by_return),
        _raster("Distance heatmap", mean, picture(distance.mean(axis=0)), axes[0], axes[1], "viridis_r", far),
        _raster(
            "Performance heatmap", f"{mean} Grey is not executed.", picture(gains), axes[0], axes[1], "plasma", scale
        ),
    ]


def _few_shot(measured: dict[str, np.ndarray], task: Any) -> list[Sketch]:
    kinds = (ORANGE, "kept_score"), (BLUE, "chosen_score")
    lines = [(colour, task.levels, scores) for colour, name in kinds for scores in measured[name]]
    caption = "Blue is the chosen skill, and orange the one that was best before the change."
    return [_lines("Score by level", caption, task.keyword, "metres" if task.by_distance else "return", lines)]


def _paths(measured: dict[str, np.ndarray], task: Any) -> list[Sketch]:
    lines = [(BLUE, *path.T) for path in measured["controller_paths"][0]]
    wall = GREY, [(Wall.near + Wall.far) / 2] * 2, [-Wall.half_width, Wall.half_width]
    return [_lines("Paths around the wall", "Of the first seed.", "x (m)", "y (m)", [*lines, wall], (-2, 28, -15, 15))]


def _lines(
    title: str, caption: str, x: str, y: str, lines: Iterable[Any], limits: tuple[float, ...] | None = None
) -> Sketch:
    lines = [(colour, np.column_stack([xs, ys])) for colour, xs, ys in lines]
    points = np.concatenate([line for _, line in lines])
    low, high = np.reshape(limits, (2, 2)).T if limits else (points.min(axis=0), points.max(axis=0))
    if not limits:
        low[1], high[1] = min(low[1], 0), max(high[1], 1)
    units = [(colour, (line - [low[0], high[1]]) / (high - low) * [1000, -990] + [0, 5]) for colour, line in lines]
    drawn = [(colour, " ".join(map(str, line.round().astype(int).ravel().tolist()))) for colour, line in units]
    return Sketch(title, caption, Axis.of(x, low[0], high[0]), Axis.of(y, low[1], high[1]), drawn)


def _raster(
    title: str, caption: str, values: np.ndarray, x: Axis, y: Axis, colours: str, scale: tuple[float, float]
) -> Sketch:
    png = _png((values - scale[0]) / (scale[1] - scale[0]), colours)
    return Sketch(title, caption, x, y, png=png, bar=_bar(colours), colours=Axis.of("", *scale)[1:])


@functools.cache
def _bar(colours: str) -> str:
    return _png(np.linspace(0, 1, 40)[:, None], colours)


@functools.cache
def _colour_map(name: str) -> Any:
    return colormaps[name].with_extremes(bad=grids.NOT_EXECUTED)


def _png(shares: np.ndarray, colours: str) -> str:
    png = io.BytesIO()
    Image.fromarray(_colour_map(colours)(shares[::-1], bytes=True)[..., :3]).save(png, "png")
    return encoded(png.getvalue())
