"""How large a predictor's error usually is at (s, a). Noise is learned as usual; what is unseen is not."""

import torch
from torch import Tensor, nn

from deepcurio import options
from deepcurio.curiosity.history import MovingAverage
from deepcurio.networks.heads import ActionConditioned
from deepcurio.networks.learner import Learner, LearnerOptions
from deepcurio.options import Count
from deepcurio.transition import Task, Transition


class EstimatorOptions(LearnerOptions):
    hidden: tuple[Count, ...] = (32,)
    """Widths of the hidden ReLU layers; `[]` is a linear map."""


class UsualErrorOptions(options.Options):
    estimator: EstimatorOptions = EstimatorOptions()
    """The network that learns the usual error. It takes the keys of all networks, with `hidden: [32]`."""


class UsualError(nn.Module):
    """A network of (s, a) that learns each component's |δ| from the steps as they happen, starting at 0.

    It works in a `unit` that makes it independent of the error's scale: the highest value so far of the
    running mean of the error's largest component.
    """

    unit: Tensor

    def __init__(self, options: EstimatorOptions, task: Task, components: int) -> None:
        super().__init__()
        self.estimator = Learner(ActionConditioned(task, components, options), options)
        self.largest = MovingAverage(task, "shared", 1000, 1)
        self.register_buffer("unit", torch.tensor(0.0))

    def learn(self, step: Transition, error: Tensor) -> None:
        largest = self.largest.push(step.action, error.abs().amax(-1, keepdim=True))[-1, 0]
        self.unit.copy_(largest.maximum(self.unit))
        size = self.in_units(error.abs())
        self.estimator.learn(lambda network: (size - network(step.obs, step.action)).square().mean() / 2)

    def in_units(self, x: Tensor) -> Tensor:
        return x / torch.where(self.unit > 0, self.unit, 1)

    def forward(self, step: Transition) -> Tensor:
        """`[batch, components]`, on the error's own scale."""
        return self.unit * self.estimator.network(step.obs, step.action).clamp(min=0)
