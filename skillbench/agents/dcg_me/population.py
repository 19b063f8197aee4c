"""Many small policies at once. A genome is one policy's weights in a flat vector."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

Layers = list[tuple[Tensor, Tensor]]
"""(policies, inputs, outputs) weights and (policies, 1, outputs) biases."""


class Genomes:
    """The layout of genomes for networks with these layer sizes, inputs first."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._shapes = [shape for inputs, outputs in pairwise(sizes) for shape in ((inputs, outputs), (1, outputs))]
        self._lengths = [rows * columns for rows, columns in self._shapes]
        self.size = sum(self._lengths)

    def layers(self, genomes: Tensor) -> Layers:
        """Views of (policies, size) genomes."""
        parts = [x.unflatten(1, shape) for x, shape in zip(genomes.split(self._lengths, 1), self._shapes, strict=True)]
        return list(zip(parts[::2], parts[1::2], strict=True))

    def random(self, n: int) -> Tensor:
        """LeCun's uniform weights, and no biases."""
        genomes = torch.zeros(n, self.size)
        for weight, _ in self.layers(genomes):
            weight.uniform_(-1, 1).mul_((3 / weight.shape[1]) ** 0.5)
        return genomes


def flatten(layers: Layers) -> Tensor:
    return torch.cat([part.flatten(1) for layer in layers for part in layer], dim=1)


def act(layers: Layers, inputs: Tensor) -> Tensor:
    """(policies, n, actions) in [-1, 1], from each policy's own (policies, n, inputs)."""
    *hidden, (weight, bias) = layers
    for hidden_weight, hidden_bias in hidden:
        inputs = functional.silu(torch.baddbmm(hidden_bias, inputs, hidden_weight))
    return torch.baddbmm(bias, inputs, weight).tanh()
