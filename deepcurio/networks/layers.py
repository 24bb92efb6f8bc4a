"""Layers whose weights keep the run's precision, while their arithmetic may take a narrower one."""

import torch
from torch import Tensor, nn


class Dense(nn.Linear):
    """Computes in `compute`, or else in the type of its input."""

    def __init__(self, inputs: int, outputs: int, bias: bool, compute: torch.dtype | None = None) -> None:
        super().__init__(inputs, outputs, bias)
        self.compute = compute

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.compute or x.dtype)
        return nn.functional.linear(
            x, self.weight.to(x.dtype), None if self.bias is None else self.bias.to(x.dtype)
        )


class SymlogDense(Dense):
    """Takes sign(x)·ln(1 + |x|), as in Hafner et al. 2023.

    Large inputs drown the biases, and a layer norm would then tell 500 from 1,000 by nothing.
    """

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.sign() * x.abs().log1p())


class Convolution(nn.Module):
    """On `[batch, height, width, channels]`, in the type of its input. It pads, to lose no pixel."""

    def __init__(self, size: tuple[int, int, int], filters: int, kernel: int, stride: int) -> None:
        super().__init__()
        *sides, channels = size
        self.stride = stride
        self.padding = [(max(kernel - side, (kernel - side) % stride) + 1) // 2 for side in sides]
        height, width = ((s + 2 * p - kernel) // stride + 1 for s, p in zip(sides, self.padding, strict=True))
        self.size = height, width, filters
        # He's start. Torch's own is smaller, and its biases drown the few pixels in which frames differ.
        bound = (6 / (kernel * kernel * channels)) ** 0.5
        self.weight = nn.Parameter(torch.empty(filters, kernel, kernel, channels).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(filters))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.to(x.dtype).movedim(-1, 1)
        y = nn.functional.conv2d(x.movedim(-1, 1), weight, None, self.stride, self.padding)
        return y.movedim(1, -1) + self.bias.to(x.dtype)


class NormalisedReLU(nn.Module):
    """ReLU after a layer norm without weights, so that the units cannot all die together."""

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.layer_norm(x, x.shape[1:]).relu()


class CentredReLU(nn.Module):
    """A layer norm's first half. Some unit always fires, and the size of the input is kept."""

    def forward(self, x: Tensor) -> Tensor:
        return (x - x.mean(-1, keepdim=True)).relu()


class Lookup(nn.Module):
    """A linear layer on a one-hot input, computed as a look-up."""

    def __init__(self, size: int, width: int, bias: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(size, width).uniform_(-0.5, 0.5))
        self.bias = nn.Parameter(torch.zeros(width)) if bias else None

    def forward(self, obs: Tensor) -> Tensor:
        rows = self.weight[obs]
        return rows if self.bias is None else rows + self.bias


def one_hot(index: Tensor, size: int) -> Tensor:
    """`[...]` → boolean `[..., size]`."""
    return index[..., None] == torch.arange(size)


def joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, -1) if len(parts) > 1 else parts[0]
