"""Times the agents: `python benchmarks/training.py [peer] [agents] [world_model]`."""

import time
from collections.abc import Callable
from typing import Any

import torch
from peers import CORES, TWINS, ratios
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from timing import header, print_tables, row

import skillbench
from skillbench.agents import AGENTS, get_agent
from skillbench.agents.base import Job
from skillbench.agents.scopa.dreaming import Scopa
from skillbench.agents.scopa.on_ppo import ScopaPPO
from skillbench.agents.servo import Servo

ON_PPO = ("blind", "servo", "scopa-ppo", "fixed-lambda-ppo", "sep-z-ppo", "uvfa-ppo", "smerl", "reverse-smerl")


def peer() -> None:
    """Both sides have `servo`'s networks, batch, epochs and 256 environments. Stock PPO steps Gymnasium's twin."""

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


def agents() -> None:
    """Whole short runs, with their defaults."""

    def rate(name: str, task_name: str, threads: int, steps: int) -> float:
        task = skillbench.get_task(task_name)
        kind = get_agent(name, task)
        agent = kind(Job(name, task, steps, threads=threads), kind.configure(task))
        start = time.perf_counter()
        agent.learn()
        return steps / (time.perf_counter() - start)

    rate("servo", "WalkerFeetContact", CORES, 8192)  # oneDNN compiles its kernels
    header("Agent", "Task", "One core", "Two cores", "TreeMaze, one core")
    for name in ON_PPO:
        row(name, "WalkerFeetContact", *(rate(name, "WalkerFeetContact", n, 5 * 8192) for n in (1, CORES)), "")
    for name in (name for name, agent in AGENTS.items() if "discovery" in agent.classes and name != "random"):
        row(name, "AntXY", *(rate(name, "AntXY", n, 4 * 8192) for n in (1, CORES)), rate(name, "TreeMaze", 1, 4 * 8192))


def world_model() -> None:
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


if __name__ == "__main__":
    print_tables(peer, agents, world_model)
