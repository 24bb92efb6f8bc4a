"""A frozen random network whose outputs are standardised. Burda et al. 2019."""

import torch
from torch import Tensor

from deepcurio.networks.heads import NetworkOptions, perceptron
from deepcurio.networks.running_moments import RunningMoments
from deepcurio.transition import Task


class RandomFeatures(RunningMoments):
    """Less their means, over one common deviation, both taken over all that `note` was shown.

    Two frames often differ in a few pixels. Left as they come, their features would differ by less than
    an optimiser's jitter.
    """

    def __init__(self, task: Task, size: int, options: NetworkOptions) -> None:
        super().__init__((size,), "pooled")
        # Nothing dies where nothing is trained, and a layer norm would bring far vectors near.
        layer_norm = None if options.layer_norm == "auto" else options.layer_norm
        frozen = options.model_copy(update={"zero_output": False, "layer_norm": layer_norm})
        self.network = perceptron(task, size, frozen)
        self.network.requires_grad_(False)

    @property
    def deviation(self) -> Tensor:
        return self.variance.sqrt() + 1e-6

    def note(self, *batches: Tensor) -> None:
        """Each batch takes its own pass, which a trace then shares with the scoring of that batch."""
        self.add(torch.cat([self.network(obs) for obs in batches]))

    def forward(self, obs: Tensor) -> Tensor:
        return (self.network(obs) - self.mean) / self.deviation
