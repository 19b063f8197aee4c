"""`lsepin-particle`: MISL plus a particle estimate of each skill against the rest (geometry paper, appendix H.5)."""

import torch
from pydantic import Field
from torch import Tensor

from skillbench.agents.discovery import Batch, particle_entropy
from skillbench.agents.lsepin import LsepinSettings
from skillbench.agents.misl import Misl


class LsepinParticleSettings(LsepinSettings):
    neighbours: int = Field(4, ge=1, description="the k of equation 98")


class LsepinParticle(Misl):
    Settings = LsepinParticleSettings
    tuned = {"TreeMaze": {"state_entropy": 4.0, "separability": 4.0}}

    def state_reward(self, features: Tensor, skill: Tensor, particles: Batch) -> Tensor:
        """Equation 98's term among the other skills' states, less that among the skill's own.

        Up to a factor, that estimates log p(s|z) - log p(s|not z), as the parametric discriminator's logit does.
        """
        term, states, k = torch.zeros_like(features[:, 0]), particles.next_features, self.settings.neighbours
        for rows, kin in zip(skill.T.bool(), particles.skill.T.bool(), strict=True):
            if kin.any() and not kin.all():
                mine = features[rows]
                term[rows] = particle_entropy(mine, states[~kin], k) - particle_entropy(mine, states[kin], k)
        return super().state_reward(features, skill, particles) + self.settings.separability * term
