"""Times SkillBench beside its peers, and prints the tables of docs/speed.md. Run it on an idle machine.

pip install ".[benchmarks]"
python benchmarks/speed.py [vector] [widths] [single] [perturbed] [training] [world_model] [commands]
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from timing import header, row, timed

import skillbench
from skillbench.tasks import TASKS, AdaptationTask

CORES = 2
ROUNDS = 3
NO_CONTACT_TERMS = {"include_cfrc_ext_in_observation": False, "contact_cost_weight": 0}
# Each peer is spared the contact forces, which our robots do not compute either.
TWINS = {
    "AntFeetContact": ("Ant-v5", NO_CONTACT_TERMS, {"use_contact_force": False}),
    "WalkerFeetContact": ("Walker2d-v5", {}, {}),
    "HumanoidFeetContact": ("Humanoid-v5", NO_CONTACT_TERMS, {"use_contact_force": False}),
}


def ratios(peer: float, *ours: float) -> list[Any]:
    return [peer, *(f"{rate:,.0f} ({rate / peer:.1f}x)" for rate in ours)]


def rates(steppers: list[Callable[[Any], Any]], space: Any, n: int | None, seconds: float = 1.0) -> list[float]:
    """Steps a second of each stepper, under the same random actions: the median of rounds in which they take turns."""
    space.seed(0)
    actions = np.array([space.sample() for _ in range(4096)])
    rng = np.random.default_rng(0)
    batches = actions if n is None else actions[rng.integers(len(actions), size=(97, n))]
    measured: list[list[float]] = [[] for _ in steppers]
    for _ in range(ROUNDS + 1):
        for step, results in zip(steppers, measured, strict=True):
            start, count = time.perf_counter(), 0
            while time.perf_counter() - start < seconds:
                step(batches[count % len(batches)])
                count += 1
            results.append(count * (n or 1) / (time.perf_counter() - start))
    return [statistics.median(results[1:]) for results in measured]  # the first round is a warm-up


def batched(task: str, n: int, threads: int = CORES, **options: Any) -> Any:
    envs = gym.make_vec(skillbench.get_task(task).env_id, n, threads=threads, **options)
    envs.reset(seed=0)
    return envs


def pool(task: str, n: int) -> Any:
    import envpool

    twin, _, options = TWINS[task]
    envs = envpool.make(twin, env_type="gymnasium", num_envs=n, num_threads=min(CORES, n), **options)
    envs.reset()
    return envs


def vector() -> None:
    from skillbench.sb3 import make_vec_env

    header("256 envs", "EnvPool", "SkillBench", "with RK4", "through SB3's `VecEnv`")
    for task in TWINS:
        adapter = make_vec_env(task, 256, threads=CORES)
        adapter.reset()
        envs = [pool(task, 256), batched(task, 256), batched(task, 256, integrator="rk4"), adapter]
        row(task, *ratios(*rates([each.step for each in envs], adapter.action_space, 256)))


def widths() -> None:
    header("Envs", "EnvPool, Walker", "WalkerFeetContact", "TreeMaze, one core", "PolytopeRandom, one core")
    for n in (1, 16, 2048):
        walker = batched("WalkerFeetContact", n)
        pair = rates([pool("WalkerFeetContact", n).step, walker.step], walker.single_action_space, n, 0.7)
        small = [batched(task, n, threads=1) for task in ("TreeMaze", "PolytopeRandom")]
        row(n, *ratios(*pair), *(rates([envs.step], envs.single_action_space, n, 0.2)[0] for envs in small))


def single() -> None:
    def stepper(env: gym.Env) -> Callable[[Any], Any]:
        env.reset(seed=0)
        return lambda action: any(env.step(action)[2:4]) and env.reset()

    header("One env", "Gymnasium", "SkillBench", "with RK4")
    for task, (twin, options, _) in TWINS.items():
        name = skillbench.get_task(task).env_id
        envs = [gym.make(twin, **options), gym.make(name), gym.make(name, integrator="rk4")]
        row(task, *ratios(*rates([stepper(env) for env in envs], envs[0].action_space, None, 0.4)))


def perturbed() -> None:
    header("256 envs", "Its base", "Perturbed")
    for task in TASKS.values():
        if isinstance(task, AdaptationTask):
            envs = [batched(task.base, 256), batched(task.name, 256)]
            base, changed = rates([each.step for each in envs], envs[0].single_action_space, 256, 0.6)
            row(task.name, base, f"{changed:,.0f} ({changed / base:.0%})")


def world_model() -> None:
    import torch

    from skillbench.agents.base import Job
    from skillbench.agents.scopa.dreaming import Scopa

    def updates(threads: int, count: int, **settings: Any) -> str:
        agent = Scopa(Job("scopa", task, 2048), Scopa.configure(task, settings))
        agent.learn()  # within the warm-up, so this only fills the buffer
        torch.set_num_threads(threads)
        agent.algorithm.train()
        start = time.perf_counter()
        for _ in range(count):
            agent.algorithm.train()
        return f"{count / (time.perf_counter() - start):.3g}"

    task = skillbench.get_task("WalkerFeetContact")
    header("`scopa`, updates a second", "One core", "Two cores", "Two, without bfloat16")
    for preset, count in (("laptop", 25), ("paper", 1)):
        cases = (1, True), (CORES, True), (CORES, False)
        row(f"`preset={preset}`", *(updates(n, count, preset=preset, bfloat16=half) for n, half in cases))


def training() -> None:
    """Both sides have `servo`'s networks, batch, epochs and 256 environments. Stock PPO steps Gymnasium's twin."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    from skillbench.agents.base import Job
    from skillbench.agents.scopa.on_ppo import ScopaPPO
    from skillbench.agents.servo import Servo

    def rate(learn: Callable[[int], Any], steps: int) -> float:
        learn(8192)
        start = time.perf_counter()
        learn(steps)
        return steps / (time.perf_counter() - start)

    def ours(kind: Any, task: Any, **settings: Any) -> float:
        model = kind(Job("", task, task.budget, threads=CORES), kind.configure(task, settings)).algorithm
        return rate(lambda steps: model.learn(steps, reset_num_timesteps=False), 12 * 8192)

    def stock(task: Any) -> float:
        settings, (twin, options, _) = Servo.configure(task), TWINS[task.name]
        model = PPO(
            "MlpPolicy",
            make_vec_env(twin, settings.n_envs, env_kwargs=options),
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            policy_kwargs={"net_arch": [settings.width] * settings.depth, "activation_fn": torch.nn.SiLU},
            device="cpu",
        )
        return rate(lambda steps: model.learn(steps, reset_num_timesteps=False), 3 * 8192)

    torch.set_num_threads(CORES)
    header("Training", "Stock SB3 PPO", "`servo`", "without bfloat16", "`scopa-ppo`")
    for task in map(skillbench.get_task, TWINS):
        row(task.name, *ratios(stock(task), ours(Servo, task), ours(Servo, task, bfloat16=False), ours(ScopaPPO, task)))


def commands() -> None:
    header("Command", "Seconds", "Peak MB")
    for module in ("gymnasium", "skillbench"):
        seconds, memory = min(timed("-c", f"import {module}") for _ in range(7))
        row(f"`import {module}`", f"{seconds:.3f}", memory)
    for line in ("--help", "list", "run pwsep PolytopeRandom", "run random TreeMaze", "run metra TreeMaze"):
        seconds, memory = timed("-m", "skillbench", *line.split())
        row(f"`skillbench {line}`", f"{seconds:.2f}", memory)


if __name__ == "__main__":
    # Commands come first: a child's peak memory counts that of the process which started it.
    sections = {
        section.__name__: section for section in (commands, vector, widths, single, perturbed, training, world_model)
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
