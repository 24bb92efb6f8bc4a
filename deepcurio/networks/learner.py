"""One wrapper for everything that is trained: optimiser, clipping, and an optional slow copy."""

import copy
from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.func import grad_and_value

from deepcurio.networks.functional import call_with
from deepcurio.networks.heads import NetworkOptions
from deepcurio.networks.optimisers import OPTIMISERS, Update
from deepcurio.options import Positive
from deepcurio.transition import Logs

Loss = Callable[[Any], Tensor | tuple[Tensor, Logs]]
"""From the network to a scalar, and perhaps other scalars to log."""


class LearnerOptions(NetworkOptions):
    optimiser: Literal["adam", "sgd", "autostep"] = "adam"
    """How gradients become changes of the weights."""
    learning_rate: Positive = 1e-3
    """The optimiser's step size; for `autostep`, the first one."""
    max_grad_norm: Positive | None = 10.0
    """Each seed's gradient is shortened to this length; `null` never clips."""


class Learner(nn.Module):
    """Trains `network`. The `slow` copy serves as a target network and as a lagged predictor alike."""

    def __init__(self, network: nn.Module, options: LearnerOptions, slow: bool = False) -> None:
        super().__init__()
        self.network = network
        if slow:
            self.slow = copy.deepcopy(network)
        self.max_grad_norm = options.max_grad_norm
        self.sizes = {name: p.numel() for name, p in network.named_parameters() if p.requires_grad}
        self.optimiser = OPTIMISERS[options.optimiser](sum(self.sizes.values()), options.learning_rate)

    def learn(self, loss: Loss) -> Tensor:
        """Take one step down `loss(network)`, and return the loss before the step."""
        return self.update(loss)["loss"]

    def update(self, loss: Loss, pace: Tensor | float | None = None) -> Logs:
        """The same, or `pace` times that. Logs `loss`, the unclipped `gradient_norm`, and the loss's own."""
        logs, (change, buffers) = self.propose(loss)
        change = change if pace is None else pace * change
        parts = change.split(list(self.sizes.values()))
        for weight, part in zip(self._weights().values(), parts, strict=True):
            weight.add_(part.view_as(weight))
        for name, buffer in buffers.items():
            getattr(self.optimiser, name).copy_(buffer)
        return logs

    def propose(self, loss: Loss) -> tuple[Logs, Update]:
        """What `update` would return, and the update that it would make."""

        def with_logs(weights: dict[str, Tensor]) -> tuple[Tensor, Logs]:
            result = call_with(self.network, weights, loss)
            return result if isinstance(result, tuple) else (result, {})

        gradients, (value, logs) = grad_and_value(with_logs, has_aux=True)(self._weights())
        gradient = torch.cat([part.flatten() for part in gradients.values()])
        norm = gradient.norm()
        if self.max_grad_norm is not None:
            gradient = gradient * (self.max_grad_norm / norm).clamp(max=1)
        return {"loss": value, "gradient_norm": norm} | logs, self.optimiser(gradient, value)

    def follow(self, rate: float = 1.0) -> None:
        """Move the slow copy this share of the way to the network."""
        slow = dict(self.slow.named_parameters())
        for name, weight in self._weights().items():
            slow[name].copy_(slow[name].lerp(weight, rate))

    def _weights(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.network.named_parameters() if name in self.sizes}


def logged_as(name: str, logs: Logs) -> Logs:
    """What `Learner.update` returns for one of a controller's networks, by its names in the logs."""
    return {f"{key}/{name}": x for key, x in logs.items()}
