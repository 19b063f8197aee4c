"""DreamerV3's building blocks (Hafner et al. 2023)."""

import torch
from torch import Tensor, nn


class Dense(nn.Sequential):
    """`depth` normalised SiLU layers, and then, given `outputs`, a linear one that stays in float32 under autocast."""

    def __init__(self, inputs: int, width: int, depth: int, outputs: int | None = None, zero: bool = False) -> None:
        super().__init__()
        for size in [inputs, *[width] * (depth - 1)]:
            self.extend([nn.Linear(size, width, bias=False), nn.LayerNorm(width, eps=1e-3), nn.SiLU()])
        if outputs is not None:
            self.append(last := _Output(width, outputs))
            if zero:
                nn.init.zeros_(last.weight)
                nn.init.zeros_(last.bias)


class _Output(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class TwoHot(nn.Module):
    """Predicts scalars of any size, as distributions over bins that are evenly spaced in symlog."""

    bins: Tensor

    def __init__(self, bins: int, limit: float) -> None:
        super().__init__()
        self._limit = limit
        self.register_buffer("bins", torch.linspace(-limit, limit, bins), persistent=False)

    def mean(self, logits: Tensor) -> Tensor:
        """(..., k), from (..., k x bins) logits."""
        average = (logits.unflatten(-1, (-1, len(self.bins))).softmax(-1) * self.bins).sum(-1)
        # Not by sign and magnitude, whose gradient is zero just where an untrained head starts.
        return torch.where(average >= 0, average.expm1(), -(-average).expm1())

    def loss(self, logits: Tensor, *targets: Tensor) -> Tensor:
        """(...): the cross-entropy with each of the (..., k) `targets`, split between its two nearest bins."""
        log_probabilities, last = logits.unflatten(-1, (-1, len(self.bins))).log_softmax(-1), len(self.bins) - 1
        target = torch.stack(targets, -1).detach()
        place = ((target.sign() * target.abs().log1p() / self._limit + 1) / 2 * last).clamp(0, last).nan_to_num()
        below = place.floor().clamp_max(last - 1)
        bins, shares = torch.cat([below, below + 1], -1).long(), torch.cat([below + 1 - place, place - below], -1)
        return -(log_probabilities.gather(-1, bins) * shares).sum((-1, -2))
