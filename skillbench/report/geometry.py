"""Pictures of skills in the polytope of a finite MDP."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from skillbench import metrics
from skillbench.metrics import checks
from skillbench.metrics.adaptation import AT_VERTEX
from skillbench.metrics.information import divergences
from skillbench.polytope import MDP
from skillbench.polytope.capacity import circle

_POLYTOPE, _SKILL, _CIRCLE, _INK = "#0072B2", "#D55E00", "#009E73", "#555555"
# Where each of three states is drawn.
_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0.0, 0.0], [1.0, 0.0]])
_DIRECTIONS = 72
_MAX_LABELS = 12


def figures(mdp: MDP, occupancies: ArrayLike, weights: ArrayLike | None) -> list[tuple[str, str, Figure]]:
    """A title, a caption and a figure for each view of skills with occupancies (K, S) and weights (K,)."""
    points, prior = checks.skills(checks.finite("occupancies", occupancies, ("skills", mdp.n_states)), weights)
    view = _simplex if mdp.n_states == 3 else _projection
    return [view(mdp, points, prior), _occupancies(points)]


def _canvas() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5, 4), layout="constrained")
    return figure, figure.add_subplot()


def _simplex(mdp: MDP, points: np.ndarray, weights: np.ndarray) -> tuple[str, str, Figure]:
    figure, axes = _canvas()
    axes.fill(*_CORNERS.T, facecolor="none", edgecolor=_INK, linewidth=0.8)
    for state, (corner, lift) in enumerate(zip(_CORNERS, (7, -15, -15), strict=True)):
        axes.annotate(f"state {state}", corner, xytext=(0, lift), textcoords="offset points", ha="center", fontsize=9)
    _draw_polytope(axes, mdp, points, weights, _CORNERS)
    caption = "The simplex of state distributions, the polytope that policies can reach, and the skills"
    if mdp.enumerable and _draw_circle(axes, mdp.vertices()):
        caption += ", with the smallest KL circle around the polytope, on which MISL puts its skills"
    axes.set_axis_off()
    axes.set_aspect("equal")
    _legend(figure)
    return "Skills in the polytope", f"{caption}.", figure


def _draw_circle(axes: Axes, vertices: np.ndarray) -> bool:
    """Draws MISL's circle, unless it is flat: a single point, or confined to a side of the simplex."""
    optimum = circle(vertices)
    if len(vertices) == 1 or not optimum.centre.all():
        return False
    angles = np.linspace(0, 2 * np.pi, 721)
    rays = np.cos(angles[:, None] + 2 * np.pi / 3 * np.arange(3))
    # The divergence grows along each ray from the centre, until the ray meets the circle or leaves the simplex.
    near, far = np.zeros(len(rays)), 1 / (-rays / optimum.centre).max(axis=1)
    for _ in range(30):
        middle = (near + far) / 2
        inside = divergences(optimum.centre + middle[:, None] * rays, optimum.centre) <= optimum.radius
        near, far = np.where(inside, middle, near), np.where(inside, far, middle)
    outline = (optimum.centre + near[:, None] * rays) @ _CORNERS
    axes.plot(*outline.T, "--", color=_CIRCLE, linewidth=1, label=f"MISL's circle, {optimum.radius:.3f} nats")
    axes.plot(*(optimum.centre @ _CORNERS), "+", color=_CIRCLE, markersize=10, label="its centre")
    return True


def _projection(mdp: MDP, points: np.ndarray, weights: np.ndarray) -> tuple[str, str, Figure]:
    figure, axes = _canvas()
    if mdp.n_states < 3:
        plane = np.eye(mdp.n_states, 2)
        axes.set(xlabel="p(state 0)", ylabel="p(state 1)" if mdp.n_states == 2 else "")
        caption = "The polytope that policies can reach, and the skills in it."
    else:
        cloud = mdp.vertices() if mdp.enumerable else points
        # Two rows of zeros make sure of two axes, even for a single point.
        spread = np.vstack([cloud - cloud.mean(axis=0), np.zeros((2, mdp.n_states))])
        plane = np.linalg.svd(spread, full_matrices=False).Vh[:2].T
        axes.set(xlabel="first principal axis", ylabel="second principal axis")
        caption = (
            f"The polytope and the skills, projected from {mdp.n_states} states on the plane in which the "
            f"{'vertices' if mdp.enumerable else 'skills'} vary most, so a vertex may fall inside the outline."
        )
    _draw_polytope(axes, mdp, points, weights, plane)
    axes.set_aspect("equal", adjustable="datalim")
    _legend(figure)
    return "Skills in the polytope", caption, figure


def _outline(mdp: MDP, plane: np.ndarray) -> np.ndarray:
    """(N, 2) The polytope's shadow on a plane (S, 2), corner by corner."""
    from scipy.spatial import ConvexHull

    if not mdp.enumerable:
        # The farthest point in a direction is the optimum of a reward, which needs no list of vertices.
        angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
        rewards = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane.T
        return mdp.occupancies([mdp.optimal_policy(reward) for reward in rewards]) @ plane
    shadow = mdp.vertices() @ plane
    # Joggling lets Qhull take a shadow that is only a segment.
    return shadow if len(shadow) < 4 else shadow[ConvexHull(shadow, qhull_options="QJ").vertices]


def _draw_polytope(axes: Axes, mdp: MDP, points: np.ndarray, weights: np.ndarray, plane: np.ndarray) -> None:
    axes.fill(*_outline(mdp, plane).T, facecolor=(_POLYTOPE, 0.15), edgecolor=_POLYTOPE, label="polytope")
    if mdp.enumerable:
        x, y = (mdp.vertices() @ plane).T
        axes.scatter(x, y, s=14 if len(x) < 100 else 4, color=_POLYTOPE, linewidths=0, zorder=3, label="vertex")
    learned = np.flatnonzero(weights > 0)
    shadow = points[learned] @ plane
    x, y = shadow.T
    sizes = 20 + 240 * weights[learned]
    axes.scatter(x, y, s=sizes, facecolors="none", edgecolors=_SKILL, zorder=4, label="skill, sized by weight")
    axes.plot(*(weights @ points @ plane), "x", color=_SKILL, markersize=5, zorder=5, label="average skill")
    axes.margins(0.1 if mdp.n_states != 3 else 0.04)
    if len(learned) <= _MAX_LABELS:
        # Skills at one point share a label, or their numbers would print over each other.
        first = (metrics.wasserstein_matrix(points[learned], points[learned]) <= AT_VERTEX).argmax(axis=1)
        for leader in np.unique(first):
            label = ",".join(map(str, learned[first == leader]))
            axes.annotate(label, shadow[leader], xytext=(6, 6), textcoords="offset points", color=_SKILL, fontsize=9)


def _legend(figure: Figure) -> None:
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)


def _occupancies(points: np.ndarray) -> tuple[str, str, Figure]:
    figure, axes = _canvas()
    figure.colorbar(axes.imshow(points, vmin=0, aspect="auto", interpolation="nearest"), label="p(state | skill)")
    axes.set(xlabel="state", ylabel="skill")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return "Occupancies", "Each row shows how one skill divides its discounted time among the states.", figure
