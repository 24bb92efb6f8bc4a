"""A network that may remember the episode so far."""

import torch
from torch import Tensor, nn

from deepcurio.networks.heads import NetworkOptions, perceptron
from deepcurio.networks.layers import Dense, one_hot
from deepcurio.networks.scan import scan
from deepcurio.transition import NO_ACTION, Task


class Memory(nn.Module):
    """h ← z·h + (1 − z)·c, with the gate z and the candidate c from the input and the last action alone.

    As in the minimal GRU of Feng et al. 2024, h enters no matrix product, so all times are computed at once.
    """

    def __init__(self, inputs: int, size: int, task: Task) -> None:
        super().__init__()
        self.gates = Dense(inputs, 2 * size, True, task.compute)
        self.actions = Dense(task.actions, 2 * size, False)

    def forward(self, x: Tensor, last_action: Tensor, carry: Tensor) -> Tensor:
        """`x` is `[time × runs, inputs]`, `last_action` `[time, runs]`, and `carry` each run's h before."""
        action = one_hot(last_action.flatten(), self.actions.in_features).to(carry.dtype)
        gate, candidate = (self.gates(x) + self.actions(action)).view(*last_action.shape, -1).chunk(2, -1)
        z = gate.sigmoid()
        keep, add = z * (last_action != NO_ACTION)[..., None], (1 - z) * candidate.tanh()
        if len(keep) == 1:
            return keep * carry + add
        return scan(keep, torch.cat([keep[:1] * carry + add[:1], add[1:]]))


class Recurrent(nn.Module):
    """A perceptron whose second layer also reads a `Memory` of the first. With a `size` of 0 it has none."""

    def __init__(self, task: Task, outputs: int, size: int, options: NetworkOptions) -> None:
        super().__init__()
        self.layers = perceptron(task, outputs, options, widened=size)
        self.second = len(self.layers) + 1 - 2 * len(options.hidden)
        self.memory = Memory(options.hidden[0], size, task) if size else None

    def forward(self, obs: Tensor, last_action: Tensor, carry: Tensor) -> tuple[Tensor, Tensor]:
        """From `[time × runs]` observations: `[time × runs, outputs]`, and each run's memory at its end."""
        if self.memory is None:
            return self.layers(obs), carry
        x = self.layers[: self.second](obs)
        h = self.memory(x, last_action, carry)
        return self.layers[self.second :](torch.cat([x, h.flatten(0, 1).to(x.dtype)], -1)), h[-1]
