"""Potential-based shaping of the domain's reward, which keeps the optimal policy. Ng et al. 1999."""

from typing import Any

import torch
from pydantic import field_validator
from torch import Tensor, nn

from deepcurio.draws import next_update
from deepcurio.errors import ConfigError
from deepcurio.networks.learner import LearnerOptions, logged_as
from deepcurio.options import Number, Options
from deepcurio.predictors.value import Value
from deepcurio.registry import imported
from deepcurio.rewards.signal_source import SignalSource
from deepcurio.seeding import initialising
from deepcurio.transition import Task, Transition


class ShapingOptions(Options):
    shorthand = "potential"
    potential: str
    """`value`, the value predictor's maxₐ Q(s, a), or `my_file:function`, of a batch of observations."""
    weight: Number = 1.0
    """Multiplies the potential."""
    predictor: LearnerOptions = LearnerOptions()
    """The network of `value`; it takes the keys that all networks take."""

    @field_validator("potential")
    @classmethod
    def _check(cls, name: str) -> str:
        if name != "value" and not callable(_function(name)):
            raise ValueError("Input should be value, or 'module:function'")
        return name


class Shaping(nn.Module):
    def __init__(self, options: ShapingOptions, gamma: float, task: Task, seed: int) -> None:
        super().__init__()
        self.options, self.gamma = options, gamma
        self.source: Any = None
        if options.potential == "value":
            settings = Value.Options(**options.predictor.model_dump(), gamma=gamma)
            with initialising(seed, "shaping"):
                self.source = SignalSource(Value(settings, task), settings, frozenset())

    def forward(self, step: Transition) -> Tensor:
        """F = γ·Φ(s′) − Φ(s), with Φ = 0 at termination."""
        before, after = (self._potential(obs).flatten() for obs in (step.obs, step.next_obs))
        return self.options.weight * (self.gamma * torch.where(step.terminated, 0, after) - before)

    def learn(self, step: Transition) -> dict[str, Tensor]:
        logs = logged_as("potential", self.source.learn(step, 1)) if self.source else {}
        next_update(self)
        return logs

    def _potential(self, obs: Tensor) -> Tensor:
        if self.source:
            return self.source.predictor.q(obs).amax(-1)
        values = _function(self.options.potential)(obs)
        if not isinstance(values, Tensor) or values.numel() != len(obs):
            cause = f"{self.options.potential} must give a tensor with one number for each observation."
            raise ConfigError(
                "shaping.potential", f"{cause} It is given a batch: write obs[:, 0], not obs[0]."
            )
        return values.to(torch.get_default_dtype())


def _function(path: str) -> Any:
    return imported("", path, "value, or 'module:function'")
