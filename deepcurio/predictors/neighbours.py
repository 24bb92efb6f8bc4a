"""A memory of the latest observations, as a frozen random network sees them. Seo et al. 2021."""

from typing import Annotated, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from deepcurio.errors import ConfigError
from deepcurio.networks.heads import NetworkOptions
from deepcurio.networks.random_features import RandomFeatures
from deepcurio.options import Count
from deepcurio.predictors.base import Predictor
from deepcurio.transition import Signals, Task, Transition


class Neighbours(Predictor):
    """Novelty is the distance from s′ to its k-th nearest neighbour, in deviations of a feature.

    The memory holds s′ itself, so that is the (k + 1)-th nearest entry, or the farthest of fewer.
    """

    name = "neighbours"
    supplies = frozenset({"neighbour_distance", "novelty"})
    trained = False
    memory: Tensor
    """The network's outputs as they come, since their statistics move on."""
    count: Tensor

    class Options(NetworkOptions):
        neighbour: Annotated[Count, Field(le=100)] = 3
        """k."""
        capacity: Annotated[Count, Field(le=2**20)] = 4096
        """So many observations are kept, of all copies together. Then the oldest is forgotten."""
        feature_size: Count = 32
        """How many random features there are."""

        @model_validator(mode="after")
        def _check_room(self) -> Self:
            if self.capacity <= self.neighbour:
                raise ConfigError("capacity", "it holds too few neighbours. Raise it above `neighbour`.")
            return self

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        if options.capacity < task.copies:
            cause = f"it cannot hold one step of the {task.copies} copies."
            raise ConfigError("curiosity.predictor.capacity", f"{cause} Raise it.")
        self.neighbour, self.features = options.neighbour, RandomFeatures(task, options.feature_size, options)
        self.register_buffer("memory", torch.zeros(options.capacity, options.feature_size))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def note(self, step: Transition) -> None:
        self.features.note(step.next_obs)
        places = (self.count + torch.arange(len(step.reward))) % len(self.memory)
        self.memory[places] = self.features.network(step.next_obs)
        self.count.add_(len(places))

    def forward(self, step: Transition) -> Signals:
        x, memory = (
            self.features.network(step.next_obs) - self.features.mean,
            self.memory - self.features.mean,
        )
        # A matrix product finds the nearest. It rounds too much to measure them.
        remoteness = memory.square().sum(-1) - 2 * x @ memory.T
        filled = torch.arange(len(memory)) < self.count
        nearest = torch.where(filled, remoteness, torch.inf).topk(self.neighbour + 1, largest=False).indices
        distances = torch.where(nearest < self.count, (memory[nearest] - x[:, None]).norm(dim=-1), 0)
        distance = distances.amax(-1) / self.features.deviation
        return {"neighbour_distance": distance, "novelty": distance}
