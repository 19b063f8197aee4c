"""Network pieces that the learners share."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skillbench.agents.policies import INPUT_CLIP, Layer
from skillbench.threads import torch_threads

_FIT_BATCH = 512
_SETTLED = 10
"""Batches after which a normaliser trusts its scale enough to tell an outlier."""
_OUTLIER = 20.0
"""In standard deviations."""


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def side_by_side(first: Callable[[], float], second: Callable[[], float]) -> tuple[float, float]:
    """Two independent jobs, on half of torch's threads each. Small networks gain little from sharing each operation."""
    half = torch.get_num_threads() // 2
    if not half:
        return first(), second()
    with torch_threads(half), ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(half,)) as pool:
        other = pool.submit(second)
        return first(), other.result()


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def fit(optimiser: torch.optim.Optimizer, loss_on: Callable[[int], Tensor], samples: float) -> None:
    """Descend on about `samples` in all. `loss_on` draws a batch of the size that it is given."""
    for _ in range(max(round(samples / _FIT_BATCH), 1)):
        descend(optimiser, loss_on(_FIT_BATCH))


class MLP(nn.Module):
    """SiLU layers in `hidden_dtype`, then a linear one in float32, since bfloat16 is too coarse for PPO's ratio."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int,
        depth: int = 2,
        output_gain: float = 1.0,
        hidden_dtype: torch.dtype = torch.float32,
        sharpness: float = 0.0,
    ) -> None:
        super().__init__()
        self.hidden_dtype = hidden_dtype
        self.linears = [nn.Linear(*sizes) for sizes in pairwise([inputs, *[width] * depth, outputs])]
        self.layers = nn.ModuleList(self.linears)
        for layer in self.linears:
            nn.init.orthogonal_(layer.weight, output_gain if layer is self.linears[-1] else 2**0.5)
            nn.init.zeros_(layer.bias)
        if sharpness:
            # On a few inputs an orthogonal first layer is all but linear, and takes long to learn a maze's corners.
            nn.init.normal_(self.linears[0].weight, std=sharpness / inputs**0.5)
            nn.init.uniform_(self.linears[0].bias, -sharpness, sharpness)
            self.linears[1].weight.data /= max(sharpness, 1.0)

    def forward(self, x: Tensor) -> Tensor:
        dtype = self.hidden_dtype
        x = x.to(dtype)
        for layer in self.linears[:-1]:
            x = functional.silu(functional.linear(x, layer.weight.to(dtype), layer.bias.to(dtype)))
        return self.linears[-1](x.float())

    def export(self) -> list[Layer]:
        return [(to_numpy(layer.weight), to_numpy(layer.bias)) for layer in self.linears]


class Normaliser(nn.Module):
    """Standardises each column by the data seen, or by about the last `memory` batches of it."""

    mean: Tensor
    variance: Tensor
    std: Tensor
    batches: Tensor

    def __init__(self, size: int, memory: int | None = None) -> None:
        super().__init__()
        self._least_share = 1 / memory if memory else 0.0
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("std", torch.ones(size))
        self.register_buffer("batches", torch.zeros(()))

    @torch.no_grad()
    def update(self, batch: Tensor) -> None:
        batch = batch.reshape(-1, len(self.mean))
        if self.batches >= _SETTLED:
            # One robot whose physics is about to diverge would otherwise set the scale for the rest of the run.
            batch = batch.clamp(self.mean - _OUTLIER * self.std, self.mean + _OUTLIER * self.std)
        self.batches += 1
        share = (1 / self.batches).clamp_min(self._least_share)
        mean = batch.mean(0)
        variance = (batch - mean).square().mean(0)
        self.variance.lerp_(variance + (1 - share) * (mean - self.mean).square(), share)
        self.mean.lerp_(mean, share)
        self.std.copy_((self.variance + 1e-6).sqrt())

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / self.std).clamp(-INPUT_CLIP, INPUT_CLIP)

    def export(self) -> tuple[np.ndarray, np.ndarray]:
        return to_numpy(self.mean), to_numpy(self.std)


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
