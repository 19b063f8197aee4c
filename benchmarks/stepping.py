"""Times the environments beside their peers: `python benchmarks/stepping.py [vector] [widths] [single] [tasks]`."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from peers import CORES, TWINS, ratios
from timing import header, print_tables, row

import skillbench
from skillbench.leaderboard.rules import SCALES
from skillbench.sb3 import make_vec_env
from skillbench.tasks import TASKS, AdaptationTask

ROUNDS = 3
SETTLING_STEPS = 20
"""Robots start in the air, where a step costs less."""


def rates(steppers: list[Callable[[Any], Any]], space: Any, n: int | None, seconds: float = 1.0) -> list[float]:
    """Steps a second of each stepper, under the same random actions: the median of rounds in which they take turns."""
    space.seed(0)
    actions = np.array([space.sample() for _ in range(4096)])
    rng = np.random.default_rng(0)
    batches = actions if n is None else actions[rng.integers(len(actions), size=(97, n))]
    measured: list[list[float]] = [[] for _ in steppers]
    for step in steppers:
        for batch in batches[:SETTLING_STEPS]:
            step(batch)
    for _ in range(ROUNDS):
        for step, results in zip(steppers, measured, strict=True):
            start, count = time.perf_counter(), 0
            while time.perf_counter() - start < seconds:
                step(batches[count % len(batches)])
                count += 1
            results.append(count * (n or 1) / (time.perf_counter() - start))
    return [statistics.median(results) for results in measured]


def batched(task: str, n: int, **options: Any) -> Any:
    envs = gym.make_vec(skillbench.get_task(task).env_id, n, threads=CORES, **options)
    envs.reset(seed=0)
    return envs


def pool(task: str, n: int) -> Any:
    import envpool

    twin, _, options = TWINS[task]
    envs = envpool.make(twin, env_type="gymnasium", num_envs=n, num_threads=min(CORES, n), **options)
    envs.reset()
    return envs


def stepper(env: gym.Env) -> Callable[[Any], Any]:
    env.reset(seed=0)
    return lambda action: any(env.step(action)[2:4]) and env.reset()


def vector() -> None:
    header("256 envs", "EnvPool", "SkillBench", "with RK4", "through SB3's `VecEnv`")
    for task in TWINS:
        adapter = make_vec_env(task, 256, threads=CORES)
        adapter.reset()
        envs = [pool(task, 256), batched(task, 256), batched(task, 256, integrator="rk4"), adapter]
        row(task, *ratios(*rates([each.step for each in envs], adapter.action_space, 256)))


def widths() -> None:
    header("Envs", *TWINS, "TreeMaze", "PolytopeRandom")
    for n in (1, 16, 4096):
        cells = []
        for task in TWINS:
            envs = batched(task, n)
            cells += ratios(*rates([pool(task, n).step, envs.step], envs.single_action_space, n, 0.4))[1:]
        small = [batched(task, n) for task in ("TreeMaze", "PolytopeRandom")]
        row(n, *cells, *(rates([envs.step], envs.single_action_space, n, 0.1)[0] for envs in small))


def single() -> None:
    header("One env", "Gymnasium", "SkillBench", "with RK4")
    for task, (twin, options, _) in TWINS.items():
        name = skillbench.get_task(task).env_id
        envs = [gym.make(twin, **options), gym.make(name), gym.make(name, integrator="rk4")]
        row(task, *ratios(*rates([stepper(env) for env in envs], envs[0].action_space, None, 0.4)))


def tasks() -> None:
    header("Task", "One env", "256 envs", "Of its base's", "Through SB3's `VecEnv`")
    for task in map(TASKS.get, SCALES):
        env, adapter = gym.make(task.env_id), make_vec_env(task, 256, threads=CORES)
        adapter.reset()
        names = [task.name, task.base] if isinstance(task, AdaptationTask) else [task.name]
        steppers = [adapter.step, *(batched(name, 256).step for name in names)]
        adapted, own, *base = rates(steppers, env.action_space, 256, 0.25 if task.robot else 0.05)
        alone = rates([stepper(env)], env.action_space, None, 0.1)[0]
        row(task.name, alone, own, f"{own / base[0]:.0%}" if base else "", adapted)


if __name__ == "__main__":
    print_tables(vector, widths, single, tasks)
