"""The archive that a quality-diversity agent's policy was distilled from."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from scipy.spatial import KDTree

from skillbench.report import grids
from skillbench.report.style import Panel, new_figure
from skillbench.report.tables import show_number

_PIXELS = 400


def figures(policy: Any, task: Any) -> list[Panel]:
    arrays, space = getattr(policy, "arrays", {}), task.skills
    if "archive_centroids" not in arrays:
        return []
    centroids, fitness = arrays["archive_centroids"], arrays["archive_fitness"]
    by_cell = np.full(len(centroids), np.nan)
    by_cell[arrays["archive_cells"]] = fitness

    figure, (axes,) = new_figure(height=1.9 if space.size == 1 else 4)
    low, high = np.resize(space.low, 2), np.resize(space.high, 2)
    points = np.stack(np.meshgrid(*np.linspace(low, high, _PIXELS).T), axis=-1)[..., : space.size]
    if space.size > 2:  # the fittest elites are drawn last, over the rest
        order = arrays["archive_cells"][fitness.argsort()]
        image = axes.scatter(*centroids[order, :2].T, c=by_cell[order], cmap="plasma", s=14)
    else:
        colours = colormaps["plasma"].with_extremes(bad=grids.NOT_EXECUTED)
        nearest, extent = KDTree(centroids).query(points)[1], (low[0], high[0], low[1], high[1])
        image = axes.imshow(by_cell[nearest], colours, origin="lower", extent=extent, aspect="auto")
    axes.set(xlabel="$z_1$", ylabel="$z_2$", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.yaxis.set_visible(space.size > 1)
    figure.colorbar(image, ax=axes, label="fitness", aspect=15)
    caption = (
        f"Coverage {len(fitness) / len(centroids):.1%} of {len(centroids):,} cells. QD score "
        f"{show_number(float(fitness.sum()))}: the summed fitness of the elites, each from one episode."
    )
    return [Panel("Archive", caption, figure)]
