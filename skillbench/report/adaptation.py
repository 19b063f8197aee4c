"""The figures of an adaptation result (SCOPA paper, figure 5)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from skillbench.envs.perturbations import Wall
from skillbench.report.style import BLUE, GREY, ORANGE, Panel, new_figure


def few_shot_figures(measurements: Mapping[str, Any], task: Any) -> list[Panel]:
    levels = measurements["levels"]
    scores, (axes,) = new_figure()
    axes.plot(levels, measurements["chosen_score"], "o-", color=BLUE, label="chosen at this level")
    axes.plot(levels, measurements["kept_score"], "s--", color=ORANGE, label="best before the change", markersize=4)
    axes.set(ylabel="metres gained" if task.by_distance else "return")

    skills, (skill_axes,) = new_figure()
    for index, values in enumerate(np.transpose(measurements["chosen_skill"]), 1):
        skill_axes.plot(levels, values, "o-", label=f"$z_{{{index}}}$", alpha=0.8)
    skill_axes.set(ylabel="chosen skill")
    for one in (axes, skill_axes):
        one.axvline(task.neutral, color=GREY, linestyle=":")
        one.set(xlabel=task.keyword)
        one.legend(frameon=False)
    return [
        Panel("Score by level", "The gap is what choosing a skill bought. The dotted line is the base task.", scores),
        Panel("Chosen skill", "The skill with the best single episode at each level.", skills),
    ]


def hierarchical_figures(measurements: Mapping[str, Any]) -> list[Panel]:
    figure, (near, whole) = new_figure(11, 4, columns=2)
    for axes in (near, whole):
        for name, colour, label in (("fixed", ORANGE, "best fixed skill"), ("controller", BLUE, "controller")):
            x, y = np.transpose(measurements[f"{name}_paths"])
            axes.plot(x, y, color=colour, alpha=0.5, linewidth=1)[0].set_label(label)
        corner, size = (Wall.near, -Wall.half_width), (Wall.far - Wall.near, 2 * Wall.half_width)
        axes.add_patch(Rectangle(corner, *size, color="#3a4452", zorder=3))
        axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    near.set(xlim=(-2, 28), ylim=(-10, 10))
    whole.set_adjustable("datalim")
    whole.legend(frameon=False)
    return [Panel("Paths around the wall", "The fresh episodes, near the wall and in full.", figure)]
