"""Optimisers on one flat vector of weights.

Each returns the change of the weights and the next values of its buffers, and alters nothing itself.
`torch.optim` cannot serve: it does not run under `vmap`, and could not clip or count per seed.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from deepcurio.state import Kind

Update = tuple[Tensor, dict[str, Tensor]]


class SGD(nn.Module):
    def __init__(self, size: int, learning_rate: float) -> None:
        super().__init__()
        self.learning_rate = learning_rate

    def forward(self, gradient: Tensor, loss: Tensor) -> Update:
        return -self.learning_rate * gradient, {}


class Adam(nn.Module):
    """Kingma and Ba 2015, with the constants of `torch.optim.Adam`."""

    BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
    state_kinds: ClassVar[dict[str, Kind]] = dict.fromkeys(
        ("mean", "square", "mean_mass", "square_mass"), "optimiser"
    )
    mean: Tensor
    square: Tensor
    mean_mass: Tensor
    square_mass: Tensor

    def __init__(self, size: int, learning_rate: float) -> None:
        super().__init__()
        self.learning_rate = learning_rate
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("square", torch.zeros(size))
        self.register_buffer("mean_mass", torch.zeros(()))  # 1 − β₁ᵗ
        self.register_buffer("square_mass", torch.zeros(()))  # 1 − β₂ᵗ

    def forward(self, gradient: Tensor, loss: Tensor) -> Update:
        mean = self.BETA1 * self.mean + (1 - self.BETA1) * gradient
        square = self.BETA2 * self.square + (1 - self.BETA2) * gradient.square()
        mean_mass = self.BETA1 * self.mean_mass + (1 - self.BETA1)
        square_mass = self.BETA2 * self.square_mass + (1 - self.BETA2)
        root = square_mass.sqrt()
        change = (-self.learning_rate * root / mean_mass) * mean / (square.sqrt() + self.EPSILON * root)
        return change, {"mean": mean, "square": square, "mean_mass": mean_mass, "square_mass": square_mass}


class Autostep(nn.Module):
    """A step size per weight, which grows while its updates agree and shrinks on noise.

    Mahmood et al. 2012, for the loss ½δ² of a linear learner with input x. The gradient is −δx, so x² is
    gradient² / (2·loss); that is exact for one scalar error, and serves as the estimate for any other.
    """

    META_RATE, HORIZON = 0.01, 10_000
    state_kinds: ClassVar[dict[str, Kind]] = dict.fromkeys(("step_size", "trace", "normaliser"), "optimiser")
    step_size: Tensor
    trace: Tensor
    normaliser: Tensor

    def __init__(self, size: int, learning_rate: float) -> None:
        super().__init__()
        self.register_buffer("step_size", torch.full((size,), learning_rate))
        self.register_buffer("trace", torch.zeros(size))
        self.register_buffer("normaliser", torch.zeros(size))

    def forward(self, gradient: Tensor, loss: Tensor) -> Update:
        x_squared = torch.where(loss > 0, gradient.square() / (2 * loss), 0)
        agreement = -gradient * self.trace
        decayed = self.normaliser.lerp(agreement.abs(), self.step_size * x_squared / self.HORIZON)
        normaliser = agreement.abs().maximum(decayed)
        step_size = (
            self.step_size * torch.where(normaliser > 0, self.META_RATE * agreement / normaliser, 0).exp()
        )
        step_size = step_size / (step_size * x_squared).sum().clamp(min=1)  # Never overshoot the target.
        change = -step_size * gradient
        trace = self.trace * (1 - step_size * x_squared) + change
        return change, {"step_size": step_size, "trace": trace, "normaliser": normaliser}


OPTIMISERS = {"adam": Adam, "sgd": SGD, "autostep": Autostep}
