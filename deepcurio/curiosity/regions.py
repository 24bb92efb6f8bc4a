"""IAC's regions of (s, a), which split where the variance of the outcomes falls most. Oudeyer et al. 2007."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from deepcurio.networks.actions import action_encoder
from deepcurio.networks.hashing import add_at
from deepcurio.networks.layers import one_hot
from deepcurio.networks.perception import Perception, PerceptionOptions
from deepcurio.options import Count
from deepcurio.transition import Task, Transition

CUTS = -0.7, 0.0, 0.7
"""Where an input may be cut, in deviations from its mean: about its quartiles."""
OUTCOMES = 8
"""A wider outcome is projected at random to this many numbers, which keeps variances on average."""


class RegionOptions(PerceptionOptions):
    capacity: Annotated[Count, Field(le=4096)] = 64
    """The most regions. Once there are so many, none splits."""
    split_after: Annotated[Count, Field(ge=10)] = 250
    """A region splits past this many samples."""


class Regions(nn.Module):
    """Boxes that keep only sums. A box's first fifth of samples places its cuts, and the rest judge them."""

    low: Tensor
    high: Tensor
    moments: Tensor
    """`[regions, 3, inputs]`: Σ1, Σx and Σx² of that first fifth."""
    sums: Tensor
    """`[regions, cuts + 1, outcomes + 1]`: Σy and Σ1 of the later samples above each cut, and of all."""
    projection: Tensor
    cuts: Tensor

    def __init__(self, options: RegionOptions, task: Task) -> None:
        super().__init__()
        self.perception, self.actions = Perception(options, task), action_encoder(task)
        self.limit = options.split_after
        regions, size = options.capacity, self.perception.size
        inputs, outcomes = size + self.actions.size, min(size, OUTCOMES)
        low = torch.where(torch.arange(regions) == 0, -torch.inf, torch.inf)  # An unused box holds nothing.
        self.register_buffer("low", low[:, None].repeat(1, inputs))
        self.register_buffer("high", torch.full((regions, inputs), torch.inf))
        self.register_buffer("moments", torch.zeros(regions, 3, inputs))
        self.register_buffer("sums", torch.zeros(regions, len(CUTS) * inputs + 1, outcomes + 1))
        random = torch.randn(size, outcomes) / outcomes**0.5
        self.register_buffer("projection", random if size > OUTCOMES else torch.eye(size))
        self.register_buffer("cuts", torch.tensor(CUTS)[:, None])

    def push(self, step: Transition) -> tuple[Tensor, Tensor, Tensor]:
        """Each copy's region. Then masks of the region that has just split, if any, and of its new half."""
        self.perception.note(step)
        x = torch.cat([self.perception(step.obs), self.actions(step.action)], -1)
        region = ((self.low < x[:, None]) & (x[:, None] <= self.high)).all(-1).int().argmax(-1)
        ones, moments = torch.ones_like(x[:, :1]), self.moments[region]
        y = torch.cat([self.perception(step.next_obs) @ self.projection, ones], -1)
        placed = moments[:, :1, :1] >= self.limit // 5
        above = torch.cat([(x[:, None] > self._thresholds(moments)).flatten(1), ones > 0], -1)
        add_at(self.sums, region, (above[..., None] & placed) * y[:, None])
        add_at(self.moments, region, ~placed * torch.stack([torch.ones_like(x), x, x.square()], 1))
        return region, *self._split()

    def _thresholds(self, moments: Tensor) -> Tensor:
        """`[batch, cuts, inputs]`."""
        mean, square = (moments[:, 1:] / moments[:, :1].clamp(min=1)).chunk(2, 1)
        return mean + self.cuts * (square - mean.square()).clamp(min=0).sqrt()

    def _split(self) -> tuple[Tensor, Tensor]:
        """Split the fullest region if it is due. One that no cut would improve starts its sums afresh."""
        counts, free = self.moments[:, 0, 0] + self.sums[:, -1, -1], self.low[:, 0] == torch.inf
        at, due = counts.argmax()[None], counts.max() > self.limit
        sums, moments = self.sums[at], self.moments[at]
        gains = variance_explained(sums[0, :-1], sums[0, -1] - sums[0, :-1])
        splits, best = due & free.any() & (gains.max() > 0), gains.argmax()[None]
        parent, child = (one_hot(row, len(free)) & splits for row in (at[0], free.int().argmax()))
        inputs = self.low.shape[1]
        cut, threshold = one_hot(best % inputs, inputs), self._thresholds(moments).flatten()[best]
        low, high = torch.where(cut, threshold, self.low[at]), self.high[at]
        self.low.copy_(torch.where(child[:, None], low, self.low))
        self.high.copy_(
            torch.where(child[:, None], high, torch.where(parent[:, None] & cut, threshold, self.high))
        )
        self.sums[at], self.moments[at] = sums * ~due, moments * ~due
        return parent, child


def variance_explained(first: Tensor, second: Tensor) -> Tensor:
    """The fall in the summed squared deviation when two groups are told apart, from each one's Σy and Σ1."""
    n, m = first[:, -1:], second[:, -1:]
    gap = first[:, :-1] / n.clamp(min=1) - second[:, :-1] / m.clamp(min=1)
    return (n * m / (n + m).clamp(min=1) * gap.square()).sum(-1)
