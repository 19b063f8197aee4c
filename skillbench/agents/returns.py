"""Targets for critics."""

import torch
from torch import Tensor


def lambda_returns(
    rewards: Tensor, next_values: Tensor, discounts: Tensor, lambda_: float, ends: Tensor | None = None
) -> Tensor:
    """(time, ...) lambda-returns. Entry t of each argument belongs to the transition out of state t.

    `discounts` is gamma, or 0 after a fall. `ends` marks each episode's last transition, which takes its target from
    `next_values` alone: a time-out is bootstrapped, and nothing leaks in from the next episode.
    """
    carried = discounts * lambda_ if ends is None else discounts * lambda_ * ~ends
    immediate = rewards + (discounts - carried) * next_values
    returns = [next_values[-1]]
    for now, carry in zip(reversed(immediate.unbind()), reversed(carried.unbind()), strict=True):
        returns.append(torch.addcmul(now, carry, returns[-1]))
    return torch.stack(returns[:0:-1])
