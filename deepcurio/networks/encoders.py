"""Encoders: from observations to the numbers that a network's dense layers take."""

from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from deepcurio import options, registry
from deepcurio.networks.features import RawFeatures, Scaled, brightest, code_counts, planes
from deepcurio.networks.layers import Convolution, Lookup, joined
from deepcurio.observations import ArraySpace, is_picture, picture_size
from deepcurio.options import Count
from deepcurio.transition import Task

Layers = tuple[tuple[Count, Count, Count], ...]

CONVOLUTIONS: dict[int, Layers] = {
    36: ((32, 8, 4), (64, 4, 2), (64, 3, 1)),  # Mnih et al. 2015.
    17: ((16, 4, 2), (32, 4, 2)),
    0: ((16, 3, 1),),  # Young and Tian 2019.
}
"""The default layers, by the least side of a picture for which they are meant."""


class Encoder(nn.Module):
    """An ordinary single-seed module from a batch of observations to `[batch, size]`."""

    Options: ClassVar[type[options.Options]] = options.EmptyOptions
    name: ClassVar[str]
    size: int

    def __init__(self, options: options.Options, task: Task) -> None:
        super().__init__()


class NamedEncoder(options.Options):
    name: str = "auto"

    @property
    def part(self) -> type[Encoder]:
        return registry.find(Encoder, self.name)

    @classmethod
    def parse(cls, data: Any) -> Self:
        return registry.parse_section(cls, Encoder, data)


class Auto(Encoder):
    """Vectors are scaled, codes embedded and pictures convolved; the parts of a dict are then joined."""

    name = "auto"

    class Options(options.Options):
        convolutions: Layers | None = None
        """`[filters, kernel, stride]` of each ReLU layer. `null` chooses by the picture's size."""
        embedding: Count = 16
        """The width of a code's embedding, or of a cell's in a grid of codes."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.task = task
        parts: list[Any] = [_encoding(space, options, task) for space in task.parts.values()]
        self.parts, self.size = nn.ModuleList(parts), sum(part.size for part in parts)

    def forward(self, obs: Tensor) -> Tensor:
        return joined([f(part) for f, part in zip(self.parts, self.task.unpack(obs).values(), strict=True)])


class Flat(Encoder):
    """Everything as one vector: scaled numbers and one-hot codes."""

    name = "flat"

    def __init__(self, options: options.Options, task: Task) -> None:
        super().__init__(options, task)
        self.features = RawFeatures(task, task.frames)
        self.size, self.dtype = self.features.size, task.compute if task.has_picture else None

    def forward(self, obs: Tensor) -> Tensor:
        return self.features(obs).to(self.dtype or torch.get_default_dtype())


def _encoding(space: ArraySpace, options: Auto.Options, task: Task) -> nn.Module:
    if is_picture(space):
        return _Picture(space, options, task)
    if isinstance(space, spaces.Box):
        vector = Scaled(space)
        vector.size *= task.frames
        return vector
    return _Codes(space, options.embedding, task.frames)


class _Embedding(nn.Module):
    """Codes `[..., len(counts)]` → `[..., len(counts), width]`, with a table for each."""

    first_rows: Tensor

    def __init__(self, counts: np.ndarray, width: int) -> None:
        super().__init__()
        self.table = Lookup(int(counts.sum()), width, bias=False)
        self.register_buffer("first_rows", torch.tensor(counts.cumsum() - counts))

    def forward(self, codes: Tensor) -> Tensor:
        return self.table(codes + self.first_rows)


class _Codes(nn.Module):
    def __init__(self, space: ArraySpace, width: int, frames: int) -> None:
        super().__init__()
        counts = np.tile(code_counts(space).ravel(), frames)
        self.embedding, self.size = _Embedding(counts, width), len(counts) * width

    def forward(self, part: Tensor) -> Tensor:
        return self.embedding(part.flatten(1)).flatten(1)


class _Picture(nn.Module):
    """Convolutions on shades, or on the summed embeddings of each cell's codes."""

    def __init__(self, space: ArraySpace, options: Auto.Options, task: Task) -> None:
        super().__init__()
        height, width, channels = picture_size(space.shape or ())
        size, self.dtype = (height, width, channels * task.frames), task.compute
        self.embedding = None
        if isinstance(space, spaces.Box):
            self.scale = 1 / brightest(space)
        else:
            self.embedding = _Embedding(
                np.full(size[2], code_counts(space).max()), options.embedding * task.frames
            )
            size = height, width, options.embedding * task.frames
        usual = next(layers for least, layers in CONVOLUTIONS.items() if min(height, width) >= least)
        self.layers = nn.Sequential()
        for layer in usual if options.convolutions is None else options.convolutions:
            self.layers.extend([convolution := Convolution(size, *layer), nn.ReLU()])
            size = convolution.size
        self.size = int(np.prod(size))

    def forward(self, part: Tensor) -> Tensor:
        cells, dtype = planes(part), self.dtype or torch.get_default_dtype()
        x = self.embedding(cells).sum(-2).to(dtype) if self.embedding else cells.to(dtype) * self.scale
        return self.layers(x).flatten(1)
