"""Records the short trajectory that a test replays for each ranked task: `python envs/record.py`.

It never replaces a recording. A task whose behaviour has changed needs a new version, and so a new file.
"""

from pathlib import Path

import gymnasium as gym
import numpy as np

from skillbench.tasks import TASKS, Task

STEPS = 20


def record(task: Task, path: Path) -> None:
    env = gym.make(task.env_id)
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    steps, actions = [(observation, 0.0, False, False, info)], []
    while len(actions) < STEPS and not steps[-1][2]:
        actions.append(env.action_space.sample())
        steps.append(env.step(actions[-1]))
    observations, rewards, terminated, _, infos = zip(*steps, strict=True)
    features = [info["features"] for info in infos]
    np.savez_compressed(
        path, actions=actions, observations=observations, rewards=rewards, terminated=terminated, features=features
    )


if __name__ == "__main__":
    for task in TASKS.values():
        path = Path(__file__).parent / "trajectories" / f"{task.name}-v{task.version}.npz"
        if task.ranked and not path.exists():
            record(task, path)
            print(path)
