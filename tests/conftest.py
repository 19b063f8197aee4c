import os
import re
import shutil
import sys
import types
from pathlib import Path

# Before NumPy and torch load: the tests run in parallel processes, one core each.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from skillbench import cli, tasks
from skillbench.envs.simulation import Simulation
from skillbench.skills import Box

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def python_blocks(root):
    """The Python code blocks of a page of the manual."""
    return lambda page: re.findall(r"```python\n(.*?)```", (root / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `skillbench ...` in an empty folder, and returns its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run(line, *more):
        status = cli.main([*line.split(), *map(str, more)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(autouse=True)
def _forget_tasks_that_a_test_registers():
    known = set(tasks.TASKS)
    yield
    for name in set(tasks.TASKS) - known:
        gym.registry.pop(tasks.TASKS.pop(name).env_id, None)


class Counter(Simulation):
    """Counts its steps, pays 1 for each, and falls on an action above 0.5. Its feature is the count."""

    observation_space = gym.spaces.Box(0, 2000, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))
    n_features = 1

    def __init__(self, n, threads, features):
        super().__init__(n)
        self.count, self.action = np.zeros(n), np.zeros(n)

    def restart(self, rows, generators):
        self.count[rows], self.action[rows], self.diverged[rows] = 0, 0, False

    def advance(self, actions, rows=None):
        rows = slice(None) if rows is None else rows
        self.count[rows] += 1
        self.action[rows] = actions[rows, 0]
        return self.outcome()

    def outcome(self):
        return np.ones(self.n), self.action > 0.5

    def observation(self):
        return self.count

    def features(self):
        return self.count

    def observe(self):
        info = {"features": self.features()[:, None].astype(np.float32), "position": np.zeros((self.n, 2))}
        return self.observation()[:, None].astype(np.float32), info

    def render(self, row):
        raise NotImplementedError


@pytest.fixture
def toy_task(monkeypatch):
    """Registers a control task on a `Counter` with some methods replaced, and skills in [0, 1]."""

    def register(episode_steps=1000, cells=2, d_eval=0.1, **methods):
        monkeypatch.setitem(sys.modules, "toy", types.SimpleNamespace(Toy=type("Toy", (Counter,), methods)))
        task = tasks.ControlTask(
            name="Toy",
            summary="",
            simulation="toy:Toy",
            options={"features": "toy"},
            episode_steps=episode_steps,
            budget=1,
            skills=Box([0], [1], cells),
            d_eval=d_eval,
            delta=d_eval / 5,
        )
        tasks.register(task)
        return task

    return register


@pytest.fixture
def counting(toy_task):
    return toy_task()
