"""The network that every part uses: from an observation to some numbers for each action."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
import torch
from gymnasium import spaces
from pydantic import BeforeValidator, Field, SerializeAsAny
from torch import Tensor, nn

from deepcurio.networks.actions import action_encoder
from deepcurio.networks.encoders import NamedEncoder
from deepcurio.networks.layers import CentredReLU, Dense, Lookup, NormalisedReLU, SymlogDense, one_hot
from deepcurio.observations import is_picture
from deepcurio.options import Count, Options
from deepcurio.transition import Task

WIDE = 256
"""From a picture to more outputs than this, a last layer for each action would dwarf the network."""
NARROW = 4
"""A layer norm takes away two degrees of freedom, which a layer of fewer units cannot spare."""


class NetworkOptions(Options):
    encoder: Annotated[SerializeAsAny[NamedEncoder], BeforeValidator(NamedEncoder.parse)] = Field(
        default="auto"
    )  # type: ignore[assignment]
    """`auto`, `flat` or an import path; or a mapping with `name` and the encoder's options."""
    hidden: tuple[Count, ...] = (64, 64)
    """Widths of the hidden ReLU layers; `[]` is a linear map."""
    bias: bool = True
    """Whether the layers have biases."""
    layer_norm: bool | Literal["auto"] | None = "auto"
    """Normalise each `hidden` layer before its ReLU: `true`, `false`, `null` for only on pictures, or `auto`,
    which [also keeps](methods.md#networks) the size of the input."""
    zero_output: bool = True
    """Start with the last layer at zero, so that every prediction is 0, as in a fresh table."""


def perceptron(task: Task, outputs: int, options: NetworkOptions, widened: int = 0) -> nn.Sequential:
    """`[batch]` observations → `[batch, outputs]`. The second layer takes `widened` more inputs."""
    widths = [*options.hidden, outputs]
    layers: list[nn.Module]
    if options.encoder.name == "auto" and isinstance(task.observations, spaces.Discrete) and task.frames == 1:
        layers = [Lookup(int(task.observations.n), widths[0], options.bias)]
    else:
        encoder = options.encoder.part(options.encoder, task)
        squashed = options.layer_norm == "auto" and options.hidden and _has_large_numbers(task)
        layers = [encoder, (SymlogDense if squashed else Dense)(encoder.size, widths[0], options.bias)]
    for at, (before, after) in enumerate(pairwise(widths)):
        dense = Dense(before + widened * (at == 0), after, options.bias, task.compute)
        layers += [_activation(task, before, options), dense]
    return nn.Sequential(*layers[:-1], _as_output(layers[-1], options))


def _has_large_numbers(task: Task) -> bool:
    """Whether an entry of a vector may lie outside [−1, 1] when it reaches the network. Bytes are scaled."""
    vectors = [part for part in task.parts.values() if isinstance(part, spaces.Box) and not is_picture(part)]
    return any(part.dtype != np.uint8 and (part.low.min() < -1 or part.high.max() > 1) for part in vectors)


def _activation(task: Task, width: int, options: NetworkOptions) -> nn.Module:
    """Plain ReLUs die, above all under a sparse reward, and take the whole network with them."""
    if options.layer_norm != "auto":
        normalised = task.has_picture if options.layer_norm is None else options.layer_norm
        return NormalisedReLU() if normalised else nn.ReLU()
    if width == 1:
        return nn.LeakyReLU()
    # Without biases, a normalised layer gives x and 2x the same output.
    return NormalisedReLU() if width >= NARROW and options.bias else CentredReLU()


def _as_output(layer: nn.Module, options: NetworkOptions) -> nn.Module:
    """An output has the full precision, whatever the hidden layers have."""
    if isinstance(layer, Dense):
        layer.compute = torch.get_default_dtype()
    if options.zero_output:
        for parameter in layer.parameters():
            nn.init.zeros_(parameter)
    return layer


def taken(per_action: Tensor, action: Tensor) -> Tensor:
    """`[batch, actions, ...]` → `[batch, ...]`. A mask, since a gather's gradient is a slow scatter."""
    mask = one_hot(action, per_action.shape[1])
    return torch.where(mask.view(*mask.shape, *[1] * (per_action.ndim - 2)), per_action, 0).sum(1)


class ActionConditioned(nn.Module):
    """(observation, action) → `[batch, size]`.

    Each discrete action has outputs of its own. A vector of actions joins the first layer's inputs.
    """

    def __init__(self, task: Task, size: int, options: NetworkOptions) -> None:
        super().__init__()
        self.decoder: nn.Module = nn.Identity()
        if task.has_picture and size > WIDE and options.hidden:
            width = options.hidden[-1]
            self.decoder = nn.Sequential(
                _activation(task, width, options), _as_output(Dense(width, size, options.bias), options)
            )
            size, options = (
                width,
                options.model_copy(update={"hidden": options.hidden[:-1], "zero_output": False}),
            )
        self.shape = (task.actions, size)
        self.layers = perceptron(task, max(task.actions, 1) * size, options)
        self.actions = None
        if task.action_vector:
            encoder, self.first = action_encoder(task), len(self.layers) - 2 * len(options.hidden)
            layer = Dense(encoder.size, (*options.hidden, size)[0], bias=False)
            self.actions = nn.Sequential(encoder, layer if options.hidden else _as_output(layer, options))

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        if self.actions is None:
            return self.decoder(taken(self.layers(obs).unflatten(-1, self.shape), action))
        joined = self.layers[: self.first](obs) + self.actions(action)
        return self.decoder(self.layers[self.first :](joined))

    def every_action(self, obs: Tensor) -> Tensor:
        """`[batch, actions, size]`."""
        per_action = self.layers(obs).unflatten(-1, self.shape)
        return self.decoder(per_action.flatten(0, 1)).unflatten(0, per_action.shape[:2])


def action_values(task: Task, options: NetworkOptions) -> nn.Module:
    """A network with one number for an observation and an action. `value_taken` reads it."""
    return (
        ActionConditioned(task, 1, options) if task.action_vector else perceptron(task, task.actions, options)
    )


def value_taken(network: nn.Module, obs: Tensor, action: Tensor) -> Tensor:
    return (
        network(obs, action)[:, 0] if isinstance(network, ActionConditioned) else taken(network(obs), action)
    )


def dueled(outputs: Tensor) -> Tensor:
    """Q(s, a) = V(s) + A(s, a) − mean A(s, ·), from `[..., 1 + actions]`. Wang et al. 2016."""
    value, advantage = outputs[..., :1], outputs[..., 1:]
    return value + advantage - advantage.mean(-1, keepdim=True)


class Dueling(nn.Module):
    def __init__(self, task: Task, options: NetworkOptions) -> None:
        super().__init__()
        self.layers = perceptron(task, 1 + task.actions, options)

    def forward(self, obs: Tensor) -> Tensor:
        return dueled(self.layers(obs))
