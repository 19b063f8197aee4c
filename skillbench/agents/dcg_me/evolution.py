"""DCG-ME's archive, and the three ways in which it makes offspring."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from ribs.archives import CVTArchive, k_means_centroids
from ribs.emitters import IsoLineEmitter
from threadpoolctl import threadpool_limits
from torch import Tensor

from skillbench.agents.base import Settings
from skillbench.agents.dcg_me import population
from skillbench.agents.dcg_me.td3 import ConditionedTD3

_SAMPLES_FOR_EACH_CELL = 30
_ELITE = ("solution", "objective", "measures")


class EvolutionSettings(Settings):
    cells: int = Field(1024, ge=1, le=16_384, description="in the archive")
    genetic: int = Field(128, ge=1, le=4096, description="offspring in each generation by iso-line variation")
    gradient: int = Field(64, ge=1, le=4096, description="by policy gradient")
    injected: int = Field(64, ge=1, le=4096, description="from the actor")
    iso_sigma: float = Field(0.005, ge=0, description="sigma 1: noise on each weight")
    line_sigma: float = Field(0.05, ge=0, description="sigma 2: noise along the line to another elite")
    policy_steps: int = Field(50, ge=0, le=10_000, description="m: gradient steps of an offspring")
    policy_batch_size: int = Field(100, ge=1, le=4096, description="states in each of them")
    policy_learning_rate: float = Field(5e-3, gt=0, le=1, description="of those steps")


class Offspring(NamedTuple):
    genomes: Tensor
    """(n, size)"""
    targets: Tensor
    """(n, descriptors) that they are meant to have. NaN where they aim at none."""


class Evolution:
    """Descriptors are scaled to [-1, 1]."""

    def __init__(self, genomes: population.Genomes, descriptors: int, settings: Any, seed: int) -> None:
        self.genomes, self.settings, self._ranges = genomes, settings, [(-1.0, 1.0)] * descriptors
        with threadpool_limits(1):  # k-means sums in an order that depends on its threads
            samples = _SAMPLES_FOR_EACH_CELL * settings.cells
            self._start(k_means_centroids(centroids=settings.cells, ranges=self._ranges, samples=samples, seed=seed)[0])

    def random(self, n: int) -> Offspring:
        return Offspring(self.genomes.random(n), torch.full((n, len(self._ranges)), torch.nan))

    def generation(self, networks: ConditionedTD3, draw_states: Callable[[int], Tensor]) -> Offspring:
        """In a random order, so that the episodes of each kind reach the critic evenly."""
        settings, device = self.settings, networks.normaliser.mean.device
        genetic = torch.from_numpy(self._emitter.ask())
        elites = self.archive.sample_elites(settings.gradient + settings.injected)
        descriptors = torch.from_numpy(elites["measures"]).to(device)
        own, asked = descriptors.split([settings.gradient, settings.injected])

        parents = torch.from_numpy(elites["solution"][: settings.gradient]).to(device)
        layers = [(w.clone().requires_grad_(), b.clone().requires_grad_()) for w, b in self.genomes.layers(parents)]
        optimiser = torch.optim.Adam([x for layer in layers for x in layer], settings.policy_learning_rate, fused=True)
        for _ in range(settings.policy_steps):
            networks.improve(optimiser, layers, draw_states(settings.policy_batch_size), own)

        genomes = torch.cat([genetic, population.flatten(layers).detach().cpu(), networks.specialised(asked).cpu()])
        targets = torch.cat([torch.full((len(genetic), len(self._ranges)), torch.nan), descriptors.cpu()])
        order = torch.randperm(len(genomes))
        return Offspring(genomes[order], targets[order])

    def offer(self, genome: Tensor, fitness: Tensor, descriptor: Tensor) -> None:
        """One at a time, since the archive's batched `add` first spends 15 s compiling."""
        self.archive.add_single(genome.numpy(), fitness.item(), descriptor.numpy())

    def state_dict(self) -> dict[str, Any]:
        arrays = self.archive.data(list(_ELITE)) | {"centroids": self.archive.centroids}
        return {name: torch.from_numpy(np.array(array)) for name, array in arrays.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._start(state["centroids"].numpy())
        for elite in zip(*(state[name] for name in _ELITE), strict=True):
            self.offer(*elite)

    def _start(self, centroids: np.ndarray) -> None:
        settings, size = self.settings, self.genomes.size
        first, second = torch.randint(2**31, (2,)).tolist()
        self.archive = CVTArchive(
            solution_dim=size, centroids=centroids, ranges=self._ranges, dtype=np.float32, seed=first
        )
        self._emitter = IsoLineEmitter(
            self.archive,
            iso_sigma=settings.iso_sigma,
            line_sigma=settings.line_sigma,
            x0=np.zeros(size),
            batch_size=settings.genetic,
            seed=second,
        )
