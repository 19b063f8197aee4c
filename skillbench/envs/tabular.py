"""Sampled episodes of a finite MDP."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from skillbench.envs.simulation import Simulation, check_options
from skillbench.errors import InputError, unknown
from skillbench.polytope.examples import EXAMPLES


class Tabular(Simulation):
    frames_per_second = 4

    def __init__(self, n: int, threads: int | None, *, example: str, **options: Any) -> None:
        super().__init__(n)
        if example not in list(EXAMPLES):
            raise unknown("example MDP", example, EXAMPLES)
        check_options(options, EXAMPLES[example])
        self.mdp = EXAMPLES[example](**options)
        self.n_features, self._n_actions, _ = self.mdp.transitions.shape
        self.observation_space = spaces.Discrete(self.n_features)
        self.action_space = spaces.Discrete(self._n_actions)
        self._cumulative = self.mdp.transitions.cumsum(axis=-1)
        self._state = np.zeros(n, dtype=np.int64)
        self._generators: list[Any] = [None] * n

    def checked(self, actions: ArrayLike, batched: bool = True) -> np.ndarray:
        array = super().checked(actions, batched)
        if array.dtype.kind == "f" or array.min() < 0 or array.max() >= self._n_actions:
            raise InputError(f"actions must be integers from 0 to {self._n_actions - 1}, not {array.squeeze()}")
        return array

    def restart(self, rows: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        for row, rng in zip(rows.tolist(), generators, strict=True):
            self._generators[row] = rng
        self._state[rows] = self._draw(rows, self.mdp.initial.cumsum()[None])

    def advance(self, actions: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(self.n) if rows is None else rows
        self._state[rows] = self._draw(rows, self._cumulative[self._state[rows], actions[rows]])
        return np.zeros(self.n), np.zeros(self.n, dtype=bool)

    def observe(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        one_hot = self._state[:, None] == np.arange(self.n_features)
        return self._state.copy(), {"features": one_hot.astype(np.float32)}

    def render(self, row: int) -> np.ndarray:
        """The states as squares, in reading order, with the current one lit."""
        side = int(np.ceil(np.sqrt(self.n_features)))
        squares = np.full((side * side, 3), 255, dtype=np.uint8)
        squares[: self.n_features], squares[self._state[row]] = (200, 206, 214), (213, 94, 0)
        scale = max(256 // side, 4)
        frame = squares.reshape(side, side, 3).repeat(scale, axis=0).repeat(scale, axis=1)
        frame[::scale], frame[:, ::scale] = 255, 255
        return frame

    def _draw(self, rows: np.ndarray, cumulative: np.ndarray) -> np.ndarray:
        """One state for each row, by inverting its (rows, states) cumulative probabilities."""
        uniform = np.array([self._generators[row].random() for row in rows.tolist()])
        return (uniform[:, None] * cumulative[:, -1:] >= cumulative[:, :-1]).sum(axis=1)
