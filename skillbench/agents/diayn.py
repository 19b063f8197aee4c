"""`diayn`: a classifier's lower bound on I(S;Z) (Eysenbach et al. 2019)."""

import math

from torch import Tensor, nn

from skillbench.agents.discovery import Batch, Discovery, own


class Diayn(Discovery):
    def networks(self) -> dict[str, nn.Module]:
        return {"classifier": self.mlp(self.n_skills)}

    def loss(self, batch: Batch) -> Tensor:
        return nn.functional.cross_entropy(self.nets["classifier"](batch.next_features), batch.skill)

    def state_reward(self, features: Tensor, skill: Tensor, particles: Batch) -> Tensor:
        """log q(z|s) - log p(z)"""
        return own(self.nets["classifier"](features).log_softmax(1), skill) + math.log(self.n_skills)
