"""The learning curve."""

from matplotlib.ticker import EngFormatter

from skillbench.report.style import BLUE, Panel, new_figure

_LABELS = {
    "episode_return": "task return",
    "episode_distance": "distance to the skill",
    "episode_length": "episode length",
    "intrinsic_reward": "intrinsic reward",
    "train/archive_coverage": "archive coverage",
    "train/qd_score": "QD score",
    "train/diversity": "diversity reward",
    "train/std": "action noise",
}


def figures(curve: list[dict[str, float]]) -> list[Panel]:
    series = {label: [(p["steps"], p[name]) for p in curve if name in p] for name, label in _LABELS.items()}
    # A constant, such as the return of a task that has no reward, says nothing.
    series = {label: points for label, points in series.items() if len({value for _, value in points}) > 1}
    if not series:
        return []
    figure, axes = new_figure(min(5 * len(series), 11), 3, columns=len(series))
    for one, (label, points) in zip(axes, series.items(), strict=True):
        one.plot(*zip(*points, strict=True), color=BLUE)
        one.set(xlabel="steps", ylabel=label)
        one.xaxis.set_major_formatter(EngFormatter(sep=""))
    return [Panel("Learning curve", "Training episodes, with exploration noise and a random skill each.", figure)]
