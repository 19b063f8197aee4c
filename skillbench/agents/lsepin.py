"""`lsepin`: MISL plus a discriminator of each skill against the rest (geometry paper, appendix H.1)."""

from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from skillbench.agents.discovery import Batch, DiscoverySettings, others, own
from skillbench.agents.misl import Misl


class LsepinSettings(DiscoverySettings):
    separability: float = Field(1.0, ge=0, description="weight of the one-against-the-rest term")


class Lsepin(Misl):
    Settings = LsepinSettings

    def networks(self) -> dict[str, nn.Module]:
        return super().networks() | {"discriminator": self.mlp(self.n_skills)}

    def loss(self, batch: Batch) -> Tensor:
        return super().loss(batch) - self._likelihood(batch.next_features, batch.skill).mean()

    def state_reward(self, features: Tensor, skill: Tensor, particles: Batch) -> Tensor:
        separability = self.settings.separability * self._likelihood(features, skill)
        return super().state_reward(features, skill, particles) + separability

    def _likelihood(self, features: Tensor, skill: Tensor) -> Tensor:
        """Equation 91: log D(s, z) for the state's own skill, and log(1 - D(s, z')) for the others."""
        logits = self.nets["discriminator"](features)
        return own(logsigmoid(logits), skill) + others(logsigmoid(-logits), skill)
