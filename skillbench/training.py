"""Training an agent in a run folder, with logs, checkpoints and resume."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from skillbench import checkpoint, files
from skillbench.agents.base import Agent
from skillbench.progress import progress

LOG_FILE = "progress.csv"
CURVE_POINTS = 100
CHECKPOINT_SECONDS = 10.0
_MOST_TIME_ON_CHECKPOINTS = 0.03


class Trainer:
    """Keeps the learning curve and the clock, which a checkpoint carries across a kill."""

    def __init__(self, agent: Agent, folder: Path, identity: dict[str, Any]) -> None:
        self.agent, self._folder, self._identity = agent, folder, identity
        self.curve: list[dict[str, float]] = []
        self.seconds = 0.0
        self._recent: list[dict[str, float]] = []

    def resume(self, record: dict[str, Any], state: dict[str, Any]) -> None:
        self.curve, self.seconds = record["curve"], record["seconds"]
        self.agent.restore(state)

    def train(self) -> None:
        self._clock = time.monotonic()
        self._next_checkpoint = self._clock + CHECKPOINT_SECONDS
        budget = self.agent.job.steps
        with progress("Training" if budget else "Solving", self.agent.steps / max(budget, 1)) as self._show:
            self.agent.learn(self._monitor)
        self._add_point()
        self._save()

    def _monitor(self, figures: dict[str, float]) -> None:
        share = figures["steps"] / self.agent.job.steps
        self._recent.append(figures)
        last = self.curve[-1] if self.curve else {"steps": 0}
        if figures["steps"] - last["steps"] >= self.agent.job.steps / CURVE_POINTS:
            self._add_point()
        shown = (name for name in last if name.startswith(("episode_", "intrinsic_")))
        self._show(share, "  ".join(f"{name.removeprefix('episode_')} {last[name]:.4g}" for name in shown))
        if time.monotonic() >= self._next_checkpoint:
            self._save()

    def _add_point(self) -> None:
        """Pool the figures since the last point. Those about episodes are weighted by their number."""
        recent, self._recent = self._recent, []
        if not recent or recent[-1]["steps"] <= (self.curve[-1]["steps"] if self.curve else 0):
            return
        point = {"steps": recent[-1]["steps"]}
        for name in sorted({name for figures in recent for name in figures} - {"steps", "episodes"}):
            having = [figures for figures in recent if name in figures]
            weights = [figures["episodes"] for figures in having] if name.startswith("episode_") else None
            point[name] = float(f"{np.average([figures[name] for figures in having], weights=weights):.5g}")
        self.curve.append(point)

    def _save(self) -> None:
        start = time.monotonic()
        self.seconds, self._clock = self.seconds + start - self._clock, start
        record = {"identity": self._identity, "curve": self.curve, "seconds": self.seconds}
        checkpoint.write(self._folder / checkpoint.CHECKPOINT_FILE, record, self.agent.state())
        self._write_log()
        now = time.monotonic()
        self._next_checkpoint = now + max(CHECKPOINT_SECONDS, (now - start) / _MOST_TIME_ON_CHECKPOINTS)

    def _write_log(self) -> None:
        """Whole each time: SB3's writer starts its file afresh, and the log must match the checkpoint."""
        if not self.curve:
            return
        from stable_baselines3.common.logger import CSVOutputFormat, Logger  # only agents that learn load it

        with files.replacing(self._folder / LOG_FILE) as path:
            logger = Logger(None, [CSVOutputFormat(str(path))])
            for point in self.curve:
                for name, value in point.items():
                    logger.record(name, value)
                logger.dump()
            logger.close()
