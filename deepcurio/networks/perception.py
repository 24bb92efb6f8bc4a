"""Observations as a few plain numbers, for the parts that keep statistics instead of training a network."""

from typing import Any, Literal

from torch import Tensor, nn

from deepcurio.networks.features import RawFeatures
from deepcurio.networks.heads import NetworkOptions
from deepcurio.networks.random_features import RandomFeatures
from deepcurio.options import Count, Options
from deepcurio.transition import Task, Transition

MOST_RAW = 128


class PerceptionOptions(Options):
    features: Literal["auto", "raw", "random"] = "auto"
    """The scaled or one-hot observation, or a frozen random network's outputs. `auto` is `raw` up to 128."""
    feature_size: Count = 32
    """How many `random` features there are."""


class Perception(nn.Module):
    def __init__(self, options: Any, task: Task) -> None:
        super().__init__()
        self.features: nn.Module = (raw := RawFeatures(task))
        self.size = raw.size
        if options.features == "random" or (options.features == "auto" and raw.size > MOST_RAW):
            network = options if isinstance(options, NetworkOptions) else NetworkOptions()
            self.size = options.feature_size
            self.features = RandomFeatures(task, self.size, network)

    def note(self, step: Transition) -> None:
        if isinstance(self.features, RandomFeatures):
            self.features.note(step.obs, step.next_obs)

    def forward(self, obs: Tensor) -> Tensor:
        return self.features(obs)
