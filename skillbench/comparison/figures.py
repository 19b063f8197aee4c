"""The SCOPA paper's figures 2, 4 and 5, across seeds. Lines are interquartile means, and bands are 95% intervals."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from skillbench.comparison.groups import Groups
from skillbench.comparison.summary import Summary
from skillbench.metrics import statistics
from skillbench.metrics.profiles import distance_profile, performance_profile
from skillbench.report.style import GREY, Panel, new_figure
from skillbench.tasks import TASKS

_POINTS, _RESAMPLES = 80, 400
_ACROSS = 3
"""Tasks in a row of a figure."""


def figures(groups: Groups, summaries: Sequence[Summary]) -> dict[str, Panel]:
    """By the name of each one's file."""
    labels = sorted({label for agents in groups.values() for label in agents})
    palette = [*colormaps["tab10"](range(10)), *colormaps["Dark2"](range(8))]
    colours = {label: palette[index % len(palette)] for index, label in enumerate(labels)}
    known = {setting.task: agents for setting, agents in groups.items() if setting.standard}
    panels = {}
    for summary in summaries:
        caption = "Scores on the scale that all tasks share, where more is better."
        panels[f"scores-{summary.name}"] = Panel(summary.title, caption, _aggregate(summary, colours))
    if control := {task: agents for task, agents in known.items() if TASKS[task].family == "control"}:
        caption = (
            "The share of skills met within each distance (the dashed line is d_eval), and executed above each return."
        )
        panels["profiles"] = Panel("Distance and performance profiles", caption, _profiles(control, colours))
    if adaptation := {task: agents for task, agents in known.items() if TASKS[task].family == "adaptation"}:
        caption = "The score after adapting, at each level. The dashed line is the base task."
        panels["adaptation"] = Panel("Adaptation", caption, _adaptation(adaptation, colours))
    return panels


def _aggregate(summary: Summary, colours: Mapping[str, Any]) -> Figure:
    rows = summary.estimates
    scores: list[str] = [name for name in ("distance", "performance") if name in summary.scores]
    scores = list(dict.fromkeys([*scores, summary.scores[0]]))
    figure, panels = new_figure(11, 1.1 + 0.35 * len(rows), columns=len(scores), sharey=True)
    for axes, score in zip(panels, scores, strict=True):
        for height, (label, estimates) in enumerate(rows.items()):
            value, low, high = estimates[score]
            if low is not None:
                axes.hlines(-height, low, high, color=colours[label], linewidth=9, alpha=0.5)
            axes.plot(value, -height, "o", color=colours[label])
        axes.set(xlabel=f"scaled {score}", ylim=(0.4 - len(rows), 0.6))
    panels[0].set_yticks(-np.arange(len(rows)), [_plain(label) for label in rows])
    return figure


def _profiles(tasks: Mapping[str, Any], colours: Mapping[str, Any]) -> Figure:
    columns = min(len(tasks), _ACROSS)
    lines = math.ceil(len(tasks) / columns)
    figure, flat = new_figure(11, 5.2 * lines + 0.6, 2 * lines, columns) if columns > 1 else new_figure(11, 4, 1, 2)
    pairs = flat.reshape(lines, 2, columns).swapaxes(1, 2).reshape(-1, 2)
    for (top, bottom), (name, agents) in zip(pairs, tasks.items(), strict=False):
        task: Any = TASKS[name]
        every = [result.measurements for results in agents.values() for result in results]
        farthest = max(np.quantile(measured["distance"], 0.9) for measured in every)
        near = np.linspace(0, np.clip(farthest, 2 * task.d_eval, 8 * task.d_eval), _POINTS)
        returns = np.concatenate([measured["return"][measured["distance"] < task.d_eval] for measured in every])
        levels = np.linspace(returns.min(initial=1) - 1, returns.max(initial=0) + 1, _POINTS)
        for label, results in agents.items():
            seeds = [(result.measurements["distance"], result.measurements["return"]) for result in results]
            _band(top, near, [distance_profile(d, near) for d, _ in seeds], colours[label])
            _band(bottom, levels, [performance_profile(r, levels, d < task.d_eval) for d, r in seeds], colours[label])
        top.axvline(task.d_eval, color=GREY, linestyle="--")
        top.set(title=name, xlabel="distance", ylabel="share of skills", ylim=(0, 1.02))
        bottom.set(xlabel="return", ylabel="share of skills", ylim=(0, 1.02))
    return _finished(figure, pairs[len(tasks) :].ravel(), tasks, colours)


def _adaptation(tasks: Mapping[str, Any], colours: Mapping[str, Any]) -> Figure:
    columns = min(len(tasks), _ACROSS)
    lines = math.ceil(len(tasks) / columns)
    figure, panels = new_figure(min(6 * columns, 11), 3 * lines + 0.8, lines, columns)
    for axes, (name, agents) in zip(panels, tasks.items(), strict=False):
        task: Any = TASKS[name]
        for place, (label, results) in enumerate(agents.items()):
            if task.keyword:
                scores = [result.measurements["chosen_score"] for result in results]
                _band(axes, results[0].measurements["levels"], scores, colours[label], marker=".")
            else:
                value, low, high = statistics.estimate(statistics.iqm, [[r.scores["adaptation"] for r in results]])
                axes.bar(place, value, color=colours[label])
                if low is not None:
                    axes.vlines(place, low, high, color="black")
                axes.set_xticks([])
        if task.keyword:
            axes.axvline(task.neutral, color=GREY, linestyle="--")
        axes.set(title=name, xlabel=task.keyword or "", ylabel="metres gained" if task.by_distance else "return")
    return _finished(figure, panels[len(tasks) :], tasks, colours)


def _band(axes: Any, x: np.ndarray, by_seed: list[np.ndarray], colour: Any, **style: Any) -> None:
    middle, low, high = statistics.bootstrap(statistics.iqm, [np.transpose(by_seed)], resamples=_RESAMPLES)
    axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(x, middle, color=colour, **style)


def _finished(figure: Figure, unused: Any, tasks: Mapping[str, Any], colours: Mapping[str, Any]) -> Figure:
    for axes in unused:
        axes.set_visible(False)
    labels = [label for label in colours if any(label in agents for agents in tasks.values())]
    handles = [Line2D([], [], color=colours[label], linewidth=3) for label in labels]
    columns = max(int(figure.get_figwidth() * 10 / (max(map(len, map(_plain, labels))) + 8)), 1)
    figure.legend(handles, map(_plain, labels), loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _plain(label: str) -> str:
    """Matplotlib would read what lies between dollar signs as mathematics."""
    return (label if len(label) <= 60 else f"{label[:45]}…{label[-14:]}").replace("$", r"\$")
