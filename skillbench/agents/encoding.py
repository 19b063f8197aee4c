"""What a reference policy's network sees and drives. Training and the saved policy both go through this encoder."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from skillbench.agents.reflex import with_reflex
from skillbench.agents.symmetry import SYMMETRIES, Name


class Encoder(BaseModel):
    """It is stored in policy files, so the meaning of a field never changes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    observed: int = Field(gt=0)
    """How many leading entries of the observation are read."""
    quaternion_at: int | None = Field(default=None, ge=1)
    """Where the torso's quaternion starts. With it, the network sees tilt and heading apart."""
    planar_at: tuple[int, ...] = ()
    """Where (x, y) vectors of the observation start. The network sees them relative to the heading."""
    skill: Literal["hidden", "plain", "planar", "compass"] = "plain"
    """`planar`: skills and features are (x, y) vectors too. `compass`: one-hot skills become evenly spread ones."""
    symmetry: Name | None = None
    """Under `quarter_turns`, Ant's side nearest the skill's direction is its front. The rest go by the skill alone."""
    leg_first: bool = False
    """Under `quarter_turns`, it is the leg nearest that direction that leads, as leg 1."""
    error_scale: tuple[float, ...] | None = None
    """With it, the policy keeps a running skill error, in these units, and sees that and the features."""
    reflex: tuple[float, float] | None = None
    """The stiffness and damping of a pull toward Ant's or Humanoid's stance, added to the network's action."""

    @cached_property
    def _scale(self) -> np.ndarray:
        return np.array(self.error_scale, dtype=np.float32)

    def integrate(self, error: np.ndarray, features: np.ndarray, skill: np.ndarray) -> np.ndarray:
        """The (n, features) running error after one more state."""
        return np.clip(error + (features - skill) / self._scale, -1.0, 1.0)

    def encode(
        self, observation: np.ndarray, skill: np.ndarray, features: np.ndarray | None, error: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """(n, inputs), and which symmetric copy of each robot they show."""
        state, copy = np.array(observation[:, : self.observed], dtype=np.float32), None
        skill = self._vector(skill)
        rest = [] if self.skill == "hidden" else [skill]
        if self.error_scale is not None and features is not None:
            rest += [error, features]
        if self.symmetry and self.symmetry != "quarter_turns":
            copy = SYMMETRIES[self.symmetry].choose(skill)
            rest = [self.ordered(part, copy) for part in rest]
            state = SYMMETRIES[self.symmetry].observe(state, copy)
        if self.quaternion_at is not None:
            quaternion = state[:, self.quaternion_at : self.quaternion_at + 4]
            if self.symmetry == "quarter_turns":
                copy = np.rint(self._turns(quaternion, skill)).astype(int) % 4
                robot = state[:, self.quaternion_at - 1 :]
                robot[:] = SYMMETRIES[self.symmetry].observe(robot, copy)
            heading, up = _attitude(quaternion)
            cos, sin = np.cos(heading), np.sin(heading)
            quaternion[:] = np.stack([*up, cos], axis=1)
            for start in self.planar_at:
                state[:, start : start + 2] = _unturn(state[:, start : start + 2], cos, sin)
            if self.skill in ("planar", "compass"):
                rest = [_unturn(vector, cos, sin) for vector in rest]
            rest.append(sin[:, None])
        return np.concatenate([state, *rest], axis=1, dtype=np.float32), copy

    def ordered(self, features: np.ndarray, copy: np.ndarray | None) -> np.ndarray:
        """Features or skills, with the feet in the order that the network knows them by."""
        return SYMMETRIES[self.symmetry].order(features, copy) if self.symmetry and copy is not None else features

    def askew(self, observation: np.ndarray, skill: np.ndarray) -> np.ndarray:
        """(n,): 0 where Ant's front faces the skill's direction, and 1 where it is about to change its front."""
        turns = self._turns(observation[:, self.quaternion_at :][:, :4], self._vector(skill))
        return 2 * np.abs(turns - np.rint(turns))

    def on_its_back(self, inputs: np.ndarray) -> np.ndarray:
        """(n,), from what `encode` gave."""
        return np.zeros(len(inputs), bool) if self.quaternion_at is None else inputs[:, self.quaternion_at + 2] < -0.5

    def decode(self, action: np.ndarray, copy: np.ndarray | None, observation: np.ndarray) -> np.ndarray:
        """The robot's action, from the network's and from the observation that was encoded."""
        if self.symmetry and copy is not None:
            action = SYMMETRIES[self.symmetry].real_action(action, copy)
        return with_reflex(action, observation[:, : self.observed], *self.reflex) if self.reflex else action

    def _vector(self, skill: np.ndarray) -> np.ndarray:
        if self.skill != "compass":
            return skill
        bearing = 2 * np.pi * skill.argmax(axis=1) / skill.shape[1]
        return np.stack([np.cos(bearing), np.sin(bearing)], axis=1)

    def _turns(self, quaternion: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """The (n,) quarter turns from the real robot's front to the (n, 2) directions."""
        off_course = np.arctan2(direction[:, 1], direction[:, 0]) - _attitude(quaternion)[0]
        return off_course / (np.pi / 2) - self.leg_first / 2


def _attitude(quaternion: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The heading, and the vertical in the torso's frame."""
    w, x, y, z = (quaternion / np.linalg.norm(quaternion, axis=1, keepdims=True)).T
    heading = np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))
    return heading, (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y))


def _unturn(vector: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> np.ndarray:
    """(n, 2) vectors in the frame whose x axis is (cos, sin)."""
    x, y = vector.T
    return np.stack([cos * x + sin * y, cos * y - sin * x], axis=1)
