"""Observations as plain numbers, with nothing learned. Each part of one comes as `[batch, frames, ...]`."""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from deepcurio.networks.layers import joined
from deepcurio.observations import ArraySpace, channels_first, is_picture
from deepcurio.transition import Task


class Scaled(nn.Module):
    """A vector as it comes, except that bytes and components with a bound below 1 are scaled to that bound.

    Larger bounds are often far from the usual values: dividing by them made DQN fail on Acrobot.
    """

    scale: Tensor

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        bound = np.abs(np.array([space.low, space.high], np.float64)).max(0).ravel()
        if is_picture(space):
            bound[:] = brightest(space)
        elif space.dtype != np.uint8:
            bound = bound.clip(max=1)
        bound[bound == 0] = 1
        self.size = len(bound)
        self.register_buffer("scale", torch.tensor(1 / bound, dtype=torch.get_default_dtype()))

    def forward(self, part: Tensor) -> Tensor:
        return (part.flatten(2).to(self.scale.dtype) * self.scale).flatten(1)


class OneHot(nn.Module):
    entry: Tensor
    code: Tensor

    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete) -> None:
        super().__init__()
        counts = code_counts(space).ravel()
        self.size, cells = int(counts.sum()), counts.reshape(-1, (space.shape or (1,))[-1])
        self.per_cell = cells[0].tolist() if len(cells[0]) <= 4 and (cells == cells[0]).all() else []
        if len(counts) > 1:
            self.register_buffer("entry", torch.tensor(np.arange(len(counts)).repeat(counts)))
            self.register_buffer("code", torch.tensor(np.concatenate([np.arange(n) for n in counts])))

    def forward(self, part: Tensor) -> Tensor:
        dtype = torch.get_default_dtype()
        if not self.per_cell:
            return (part.flatten(2)[..., self.entry] == self.code).flatten(1).to(dtype)
        # For a grid's cells. Writing the few ones is many times quicker than computing every output.
        codes, width = part.reshape(len(part), -1, len(self.per_cell)), sum(self.per_cell)
        channel = torch.arange(len(self.per_cell))
        starts = sum((channel > at) * count for at, count in enumerate(self.per_cell))
        places = (codes + starts).clamp(0, width - 1) + width * torch.arange(codes.shape[1])[:, None]
        return torch.zeros(len(part), width * codes.shape[1], dtype=dtype).scatter(1, places.flatten(1), 1)


class RawFeatures(nn.Module):
    """The last `frames` frames of a batch of observations, scaled or one-hot, as `[batch, size]`."""

    def __init__(self, task: Task, frames: int = 1) -> None:
        super().__init__()
        self.task, self.frames = task, frames
        parts = [
            Scaled(part) if isinstance(part, spaces.Box) else OneHot(part) for part in task.parts.values()
        ]
        self.parts, self.size = nn.ModuleList(parts), frames * sum(part.size for part in parts)

    def forward(self, obs: Tensor) -> Tensor:
        pairs = zip(self.parts, self.task.unpack(obs).values(), strict=True)
        return joined([module(part[:, -self.frames :]) for module, part in pairs])


def brightest(space: spaces.Box) -> float:
    """What a picture is divided by: its bound, if it has one."""
    bound = float(np.abs(np.array([space.low, space.high], np.float64)).max())
    return bound if 0 < bound < 2**16 else 1.0


def code_counts(space: ArraySpace) -> np.ndarray:
    return np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec, np.int64)  # type: ignore[union-attr]


def planes(part: Tensor) -> Tensor:
    """Pictures in any layout → `[batch, height, width, channels]`, with the channels of all frames."""
    if part.ndim == 4:
        part = part[..., None]
    elif channels_first(part.shape[2:]):
        part = part.movedim(-3, -1)
    return part.flatten(1, -4).movedim(1, -2).flatten(-2)
