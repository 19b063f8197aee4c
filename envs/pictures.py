"""Draws the cards' pictures from trained policies: `python envs/pictures.py SOURCE...`.

A policy is drawn on its own task, and on any adaptation task of which that is the base. Tabular tasks need no run.
"""

import sys
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
from matplotlib import colormaps

import skillbench
from skillbench import play, polytope
from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.report import discovery, geometry
from skillbench.tasks import TASKS, AdaptationTask, DiscoveryTask, ExactTask

IMAGES = Path(__file__).parent / "images"
DPI = 80
SECONDS = 2.4
AT_THE_OBSTACLE = {
    # Skills that reach it, and the seconds that they take.
    "AntObstacle": ([[3.0, 0.0], [3.0, 1.0], [3.0, -1.0], [2.0, 0.0]], 4.8),
    "HumanoidHurdles": ([[0.05], [0.075], [0.1], [0.125]], 3.6),
}


def draw(policy, task) -> None:
    if isinstance(task, DiscoveryTask):
        figure = discovery.trajectories(policy, Trial(task), colormaps["tab10"](range(policy.n_skills)))
        figure.savefig(IMAGES / f"{task.name}.png", dpi=DPI, bbox_inches="tight")
        return
    chosen, seconds = AT_THE_OBSTACLE.get(task.name, (task.skills.examples(), SECONDS))
    skills = np.array(chosen)
    episodes = Episodes(policy, skills, Trial(task))
    step = round(seconds * episodes.simulation.frames_per_second)
    *_, frame = play.frames(episodes, [task.skills.label(skill) for skill in skills], step // 4, step)
    imageio.imwrite(IMAGES / f"{task.name}.jpg", frame, quality=80)


if __name__ == "__main__":
    for policy in map(skillbench.load, sys.argv[1:]):
        for task in TASKS.values():
            if policy.domain.task == (task.base if isinstance(task, AdaptationTask) else task.name):
                draw(policy, task)
    for task in TASKS.values():
        if isinstance(task, ExactTask) and task.ranked:
            mdp = Trial(task).simulation(1).mdp
            skills = polytope.solve(mdp, "pwsep", task.n_skills)
            geometry.figures(mdp, skills.occupancies, skills.weights)[0][2].savefig(
                IMAGES / f"{task.name}.png", dpi=DPI
            )
