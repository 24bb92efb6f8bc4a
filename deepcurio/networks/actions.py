"""Actions as a network takes them, and as an inverse model names them."""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from deepcurio.networks.features import OneHot
from deepcurio.networks.layers import one_hot
from deepcurio.transition import Task


class ActionCode(nn.Module):
    """A batch of actions → `[batch, size]`: a one-hot code for each choice that an action makes."""

    def __init__(self, choices: int | spaces.MultiDiscrete) -> None:
        super().__init__()
        self.counts = [choices] if isinstance(choices, int) else choices.nvec.tolist()
        self.size = sum(self.counts)
        self.several = None if isinstance(choices, int) else OneHot(choices)

    def forward(self, action: Tensor) -> Tensor:
        if self.several:
            return self.several(action[:, None])
        return one_hot(action, self.size).to(torch.get_default_dtype())

    def loss(self, logits: Tensor, action: Tensor) -> Tensor:
        """The cross-entropy, summed over the choices, `[batch]`."""
        logs = torch.cat([part.log_softmax(-1) for part in logits.split(self.counts, -1)], -1)
        return -torch.where(self(action) > 0, logs, 0).sum(-1)


class RealActions(nn.Module):
    """The same for continuous actions. An entry with both bounds is scaled to [−1, 1]."""

    middle: Tensor
    reach: Tensor

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        scaled = space.bounded_below & space.bounded_above & (space.low < space.high)
        low, high = (np.where(scaled, bound, x) / 2 for bound, x in ((space.low, -1), (space.high, 1)))
        self.size = len(low)
        self.register_buffer("middle", torch.tensor(high + low, dtype=torch.get_default_dtype()))
        self.register_buffer("reach", torch.tensor(high - low, dtype=torch.get_default_dtype()))

    def forward(self, action: Tensor) -> Tensor:
        return (action - self.middle) / self.reach

    def loss(self, guess: Tensor, action: Tensor) -> Tensor:
        """The mean squared error, `[batch]`."""
        return (guess - self(action)).square().mean(-1)


def action_encoder(task: Task) -> ActionCode | RealActions:
    space = task.action_vector
    return RealActions(space) if isinstance(space, spaces.Box) else ActionCode(space or task.actions)
