"""The figures of a skill-control result (SCOPA paper, figures 2 and 3)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.metrics.profiles import distance_profile, performance_profile
from skillbench.report import grids
from skillbench.report.style import BLUE, GREY, ORANGE, Panel, new_figure
from skillbench.skills import Circle

_FOOTFALL_STEPS = 300
_FOOTFALL_SECONDS = 4.0


def figures(measurements: Mapping[str, Any], policy: Any, trial: Trial) -> list[Panel]:
    task: Any = trial.task
    skills, distance, returns = (np.asarray(measurements[name]) for name in ("skills", "distance", "return"))
    executed = distance < task.d_eval
    return [
        Panel(
            "Distance profile",
            "The share of skills that are met within each distance.",
            _distance_profile(distance, task.d_eval),
        ),
        Panel(
            "Performance profile",
            "The share of skills with a return above each level.",
            _performance_profile(returns, executed),
        ),
        Panel(
            "Distance heatmap",
            "The distance for each requested skill. Bright is close; the line on the scale is d_eval.",
            _heatmap(task, skills, distance, "distance", "viridis_r", Normalize(0, 2 * task.d_eval), task.d_eval),
        ),
        Panel(
            "Performance heatmap",
            "The return for each requested skill. Grey skills were not executed.",
            _heatmap(task, skills, np.where(executed, returns, np.nan), "return", "plasma", _range(returns, executed)),
        ),
        Panel(
            "Foot-falls",
            "When each foot is on the ground at the start of an episode, and its share of that time.",
            _footfalls(policy, trial),
        ),
    ]


def _range(returns: np.ndarray, executed: np.ndarray) -> Normalize:
    return Normalize(*grids.return_range(returns[executed] if executed.any() else returns))


def _distance_profile(distance: np.ndarray, d_eval: float) -> Figure:
    figure, (axes,) = new_figure(5, 3.2)
    thresholds = np.linspace(0, max(2 * d_eval, 1.1 * np.quantile(distance, 0.95)), 400)
    axes.plot(thresholds, distance_profile(distance, thresholds), color=BLUE)
    axes.axvline(d_eval, color=GREY, linestyle="--", label="d_eval")
    axes.set(xlabel="distance", ylabel="share of skills", ylim=(0, 1.02), xlim=(0, thresholds[-1]))
    axes.legend(frameon=False)
    return figure


def _performance_profile(returns: np.ndarray, executed: np.ndarray) -> Figure:
    figure, (axes,) = new_figure(5, 3.2)
    thresholds = np.linspace(min(returns.min() - 1, 0), returns.max() + 1, 400)
    axes.plot(thresholds, performance_profile(returns, thresholds, executed), color=BLUE, label="executed skills")
    axes.plot(thresholds, performance_profile(returns, thresholds), color=ORANGE, linestyle="--", label="all skills")
    axes.set(xlabel="return", ylabel="share of skills", ylim=(0, 1.02))
    axes.legend(frameon=False)
    return figure


def _heatmap(
    task: Any, skills: np.ndarray, values: np.ndarray, label: str, colours: str, norm: Normalize, mark: Any = None
) -> Figure:
    style = {"cmap": colormaps[colours].with_extremes(bad=grids.NOT_EXECUTED), "norm": norm}
    space = task.skills
    if isinstance(space, Circle):
        figure, (axes,) = new_figure(subplot_kw={"projection": "polar"})
        image = axes.pcolormesh(np.linspace(-np.pi, np.pi, len(values) + 1), [0.55, 1], values[None], **style)
        axes.set(ylim=(0, 1), yticks=[])
        axes.grid(False)
    else:
        figure, (axes,) = new_figure(height=1.9 if space.size == 1 else 4)
        image = _box_image(axes, space, values, style)
    bar = figure.colorbar(image, ax=axes, label=label, extend="neither" if mark is None else "max", aspect=15)
    if mark is not None:
        bar.ax.axhline(mark, color="white")
    return figure


def _box_image(axes: Any, space: Any, values: np.ndarray, style: dict[str, Any]) -> Any:
    sheet = grids.sheet(space, values)
    if space.size <= 2:
        low, high = np.resize(space.low, 2), np.resize(space.high, 2)
        axes.set(xlabel="$z_1$", ylabel="$z_2$")
        axes.yaxis.set_visible(space.size == 2)
        extent = low[0], high[0], low[1], high[1]
        return axes.imshow(sheet, origin="lower", extent=extent, aspect="auto", **style)

    cells = round(len(values) ** (1 / space.size))
    extent = space.low[0], space.high[0], space.low[1], space.high[1]
    image = axes.imshow(sheet, origin="lower", extent=extent, aspect="auto", **style)
    for axis, line in enumerate((axes.axvline, axes.axhline)):
        for border in np.linspace(space.low[axis], space.high[axis], cells + 1)[1:-1]:
            line(border, color="white", linewidth=2)
    axes.set(xlabel="$z_1$ (within a block: $z_3$)", ylabel="$z_2$" + " (within a block: $z_4$)" * (space.size > 3))
    return image


def _footfalls(policy: Any, trial: Trial) -> Figure:
    space: Any = trial.task
    skills = space.skills.examples()
    episodes = Episodes(policy, skills, trial)
    simulation: Any = episodes.simulation
    body = simulation.body
    steps = min(_FOOTFALL_STEPS, round(_FOOTFALL_SECONDS / body.dt))
    contacts = np.full((len(skills), len(body.robot.feet), steps), np.nan)
    for states in episodes:
        step = states.step.max(initial=0)
        if step == steps:
            break
        contacts[states.episode, :, step] = body.contacts[states.episode]  # so few that each has its own row

    figure, all_axes = new_figure(11, 0.6 + len(skills) * (0.4 + 0.2 * contacts.shape[1]), len(skills), sharex=True)
    colours = colormaps["Blues"].with_extremes(bad=grids.NOT_EXECUTED)
    for axes, skill, feet in zip(all_axes, skills, contacts, strict=True):
        extent = 0, steps * body.dt, len(feet), 0
        axes.imshow(feet, colours, vmin=0, vmax=1.25, aspect="auto", extent=extent, interpolation="nearest")
        shares = (f"{name}  {share:.2f}" for name, share in zip(body.robot.feet, np.nanmean(feet, 1), strict=True))
        axes.set_yticks(np.arange(len(feet)) + 0.5, list(shares))
        axes.hlines(range(1, len(feet)), 0, extent[1], color="white", linewidth=3)
        fell = " (grey: fallen)" * bool(np.isnan(feet).any())
        axes.set_title(space.skills.label(skill) + fell, loc="left", fontsize=10)
    all_axes[-1].set_xlabel("seconds")
    return figure
