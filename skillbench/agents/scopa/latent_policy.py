"""The saved policy of a world-model agent: it tracks a latent state, and acts on that."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from skillbench.agents.encoding import Encoder
from skillbench.agents.networks import to_numpy
from skillbench.agents.policies import ActingPolicy, Domain
from skillbench.agents.scopa.world_model import Actor, Dynamics, Sizes
from skillbench.policy import Inputs
from skillbench.threads import torch_threads


class Memory(NamedTuple):
    latent: Tensor
    action: Tensor
    age: np.ndarray
    """Steps since the episode began."""


class LatentPolicy(ActingPolicy):
    kind = "latent"
    reads_features = True

    @classmethod
    def assemble(
        cls, domain: Domain, encoder: Encoder, networks: Any, action_limit: np.ndarray, samples: bool
    ) -> LatentPolicy:
        kept = nn.ModuleDict({"dynamics": networks.model.dynamics, "actor": networks.actor}).state_dict()
        arrays = {name: to_numpy(x.half() if x.ndim == 2 else x) for name, x in kept.items() if ".prior." not in name}
        objective = networks.objective
        arrays |= {"centre": to_numpy(objective.centre), "half_range": to_numpy(objective.half_range)}
        sizes = {name: getattr(networks.settings, name) for name in Sizes.model_fields}
        description = {"encoder": encoder.model_dump(), "sizes": sizes, "samples": samples}
        return cls(domain, description, arrays | {"action_limit": action_limit})

    def _prepare(self) -> None:
        self._encoder, self._sizes = Encoder(**self.description["encoder"]), Sizes(**self.description["sizes"])
        arrays, self._samples = dict(self.arrays), self.description["samples"]
        self._limit, self._centre, self._half_range = map(arrays.pop, ("action_limit", "centre", "half_range"))
        with torch.device("meta"):  # no weights are drawn, so loading leaves the global generator alone
            self._dynamics = Dynamics(len(arrays["dynamics.normaliser.mean"]), len(self._limit), self._sizes)
            self._actor = Actor(self.domain.skill_size, len(self._limit), self._sizes)
        del self._dynamics.prior
        weights = {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}
        nn.ModuleDict({"dynamics": self._dynamics, "actor": self._actor}).load_state_dict(weights, assign=True)

    @torch.no_grad()
    def act(self, inputs: Inputs, memory: Memory | None) -> tuple[np.ndarray, Memory]:
        n, sizes, rng = len(inputs.skill), self._sizes, inputs.rng
        latent, action, age = memory or Memory(
            torch.zeros(n, sizes.latent), torch.zeros(n, len(self._limit)), np.zeros(n)
        )
        age = np.where(inputs.starts, 0, age + (memory is not None))
        due = np.flatnonzero(age % sizes.action_repeat == 0)
        if len(due) and inputs.features is not None:
            encoded = self._encoder.encode(inputs.observation[due], inputs.skill[due], None, inputs.skill[due])[0]
            observation, first, skill, uniform, noise = (
                torch.tensor(array, dtype=torch.float32)
                for array in (
                    np.hstack([encoded, inputs.features[due]]),
                    age[due] == 0,
                    (inputs.skill[due] - self._centre) / self._half_range,
                    rng.random((len(due), 1, sizes.categoricals)),
                    rng.standard_normal((len(due), len(self._limit))) * self._samples,
                )
            )
            latent, action = latent.clone(), action.clone()
            with torch_threads(1):
                embedding = self._dynamics.embed(observation)
                latent[due] = self._dynamics.observe(latent[due], action[due], embedding, first, uniform)[0]
                action[due] = self._actor(latent[due], skill, noise)[0]
        return action.numpy() * self._limit, Memory(latent, action, age)
