"""Lets a few seeds at a time take a long turn, so that their weights stay in the processor's cache."""

import copy
from collections.abc import Iterator

import torch
from torch import Tensor

from deepcurio.stacking.seed_stack import SeedStack

FEWEST_BYTES, MOST_BYTES = 2 * 2**20, 16 * 2**20
"""Of a group's weights and moments. With fewer, the calls cost more than the cache saves."""


def count_groups(seeds: int, bytes_per_seed: int) -> int:
    """The fewest equal groups that are of a good size, or else 1."""
    counts = (count for count in range(1, seeds + 1) if seeds % count == 0)
    return next((n for n in counts if FEWEST_BYTES <= seeds // n * bytes_per_seed <= MOST_BYTES), 1)


class SeedGroups:
    """`stack` stands for whichever group has its turn. Prepare functions on it, and call them within `turns`.

    `axes` has the axis along which each tensor beside the seeds is shared out, or None if all read all of it.
    """

    def __init__(self, whole: SeedStack, count: int, axes: dict[str, int | None]) -> None:
        self.whole, self.stack, self.count = whole, whole, count
        self.axes = [*(0 for _ in whole.names), *(axes[name] for name in whole.names_beside)]
        if count > 1:
            self.stack = copy.copy(whole)
            self.stack.tensors = [
                torch.empty_strided(x.shape, x.stride(), dtype=x.dtype) for x in self._share(0)
            ]

    def turns(self) -> Iterator[None]:
        if self.count == 1:
            yield
            return
        for group in range(self.count):
            self.stack.tensors[:] = homes = self._share(group)
            yield
            for home, tensor in zip(homes, self.stack.tensors, strict=True):
                if tensor is not home:
                    home.copy_(tensor)

    def _share(self, group: int) -> list[Tensor]:
        pairs = zip(self.whole.tensors, self.axes, strict=True)
        return [x if axis is None else x.chunk(self.count, axis)[group] for x, axis in pairs]
