"""The figures of a skill-discovery result (geometry paper, figures 7 to 9)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skillbench.envs.maze import Maze
from skillbench.evaluation.discovery import COVERAGE_EPISODES, OPEN_PLANE_GOALS
from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.report.style import GREY, Panel, new_figure
from skillbench.tasks import ControlTask

_SMOOTHING = 0.02
"""The rate of the running mean that is drawn for a control task's features, which flicker from step to step."""


def figures(measurements: Mapping[str, Any], policy: Any, trial: Trial) -> list[Panel]:
    separability = np.asarray(measurements["separability"])
    count = len(separability)
    colours = colormaps["tab10"](range(count)) if count <= 10 else colormaps["turbo"](np.linspace(0, 1, count))
    caption = "A few episodes of each skill, with a dot where each ends. Crosses are the goals."
    if isinstance(trial.task, ControlTask):
        caption = "A running mean of the features in a few episodes of each skill, with a dot where each ends."
    return [
        Panel("Trajectories", caption, trajectories(policy, trial, colours)),
        Panel(
            "Separability",
            "I(S;1_z): how well a state tells each skill from the rest. The least is LSEPIN.",
            _separability(separability, colours),
        ),
    ]


def trajectories(policy: Any, trial: Trial, colours: np.ndarray) -> Figure:
    count, on_control = len(colours), isinstance(trial.task, ControlTask)
    skills = np.arange(count * max((12 if on_control else COVERAGE_EPISODES) // count, 1)) % count
    episodes = Episodes(policy, np.eye(count)[skills], trial)
    simulation = episodes.simulation
    paths = np.full((len(skills), trial.task.episode_steps + 1, simulation.n_features), np.nan)
    for states in episodes:
        paths[states.episode, states.step] = states.features

    figure, (axes,) = new_figure()
    if on_control:
        for step in range(1, paths.shape[1]):
            paths[:, step] += (1 - max(_SMOOTHING, 1 / step)) * (paths[:, step - 1] - paths[:, step])
        axes.set(xlabel="feature 1", ylabel="feature 2")
        if paths.shape[2] == 1:
            paths = np.concatenate([np.indices(paths.shape)[1], paths], axis=2)
            axes.set(xlabel="step", ylabel="feature")
    else:
        goals = OPEN_PLANE_GOALS
        if isinstance(simulation, Maze):
            low, high = simulation.layout.extent
            extent = low[0] - 1, high[0] + 1, low[1] - 1, high[1] + 1
            axes.imshow(simulation.layout.free.T, ListedColormap(["#d5dae1", "white"]), origin="lower", extent=extent)
            goals = simulation.layout.goals
        axes.scatter(*goals.T, marker="x", color="black", s=20, linewidths=1, zorder=4)
        axes.set(xlabel="x", ylabel="y", aspect="equal")
    for path, colour in zip(paths, colours[skills], strict=True):
        lived = path[~np.isnan(path).any(axis=1), :2]
        axes.plot(*lived.T, color=colour, alpha=0.55, linewidth=1)
        axes.scatter(*lived[-1], color=colour, s=14, zorder=3)
    return figure


def _separability(separability: np.ndarray, colours: np.ndarray) -> Figure:
    figure, (axes,) = new_figure()
    share = 1 / len(separability)
    ceiling = -share * np.log(share) - (1 - share) * np.log1p(-share)
    axes.bar(range(len(separability)), separability, color=colours)
    axes.axhline(ceiling, color=GREY, linestyle="--", label="fully separate")
    axes.set(xlabel="skill", ylabel="nats", ylim=(0, 1.2 * ceiling))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return figure
