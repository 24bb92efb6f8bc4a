"""One whole number for each observation, so that observations can be counted."""

import math

import torch
from gymnasium import spaces
from torch import Tensor, nn

from deepcurio.networks.features import Scaled
from deepcurio.transition import Task

PRIME, SECOND_PRIME = 2**31 - 1, 2**31 - 19
HALF = 2**31
"""A key is `high * HALF + low`. Each half is a hash of its own."""


class Hash(nn.Module):
    """Two random linear hashes of the newest frame. Two frames that differ share a key once in 2⁶².

    Real numbers, scaled as the networks see them, are first rounded to multiples of `resolution`.
    """

    multipliers: Tensor
    second_multipliers: Tensor

    def __init__(self, task: Task, resolution: float) -> None:
        super().__init__()
        self.task, self.resolution = task, resolution
        real = [isinstance(part, spaces.Box) and part.dtype.kind == "f" for part in task.parts.values()]
        pairs = zip(task.parts.values(), real, strict=True)
        self.scalers = nn.ModuleList([Scaled(part) if is_real else nn.Identity() for part, is_real in pairs])
        self.rounds, self.sizes = any(real), [math.prod(part.shape) for part in task.parts.values()]
        self.register_buffer("multipliers", torch.randint(PRIME, (sum(self.sizes),)))
        self.register_buffer("second_multipliers", torch.randint(1, SECOND_PRIME, (sum(self.sizes),)))

    def forward(self, obs: Tensor) -> Tensor:
        parts = zip(self.scalers, self.task.unpack(obs).values(), strict=True)
        codes = [self._whole(scaler, part[:, -1].reshape(len(obs), -1)) for scaler, part in parts]
        low = self._hashed(codes, self.multipliers, PRIME)
        return self._hashed(codes, self.second_multipliers, SECOND_PRIME) * HALF + low

    def _whole(self, scaler: nn.Module, values: Tensor) -> Tensor:
        """In float64, where neighbouring float32 values stay apart however large they are."""
        if not isinstance(scaler, Scaled):
            return values
        return (values.double() * scaler.scale / self.resolution).round().nan_to_num(0, 0, 0)

    def _hashed(self, codes: list[Tensor], multipliers: Tensor, prime: int) -> Tensor:
        """Σ code × multiplier, modulo `prime`. Only bytes cannot overflow on the way."""
        terms = [
            part.long() * factors if part.dtype == torch.uint8 else _residue(part, prime) * factors % prime
            for part, factors in zip(codes, multipliers.split(self.sizes), strict=True)
        ]
        return torch.stack([part.sum(-1) for part in terms]).sum(0) % prime


def _residue(codes: Tensor, prime: int) -> Tensor:
    """`fmod` is exact, also for a float beyond the range of int64."""
    return codes.fmod(prime).long() if codes.is_floating_point() else codes.long() % prime


def add_at(table: Tensor, rows: Tensor, values: Tensor | None = None) -> None:
    """Add each copy's value, or 1, to its row. Copies that meet all write the same total, in any order."""
    meet = rows[:, None] == rows
    added = (
        meet.sum(-1)
        if values is None
        else (meet.to(values.dtype) @ values.reshape(len(rows), -1)).view_as(values)
    )
    table[rows] = (table[rows] + added).to(table.dtype)
