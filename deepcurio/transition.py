"""What every part is told about the task, and what it is given at each step."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from deepcurio.observations import AgentSpace, frame_type, is_picture, record

NO_ACTION = -1
"""In place of the last action, at the first observation of an episode."""


@dataclass(frozen=True)
class Task:
    observations: AgentSpace
    """The space of one frame. A batch of observations is `[batch, *obs_shape]`."""
    actions: int
    """How many there are to choose from. It is 0 if there is an `action_vector`."""
    copies: int
    frames: int = 1
    """How many frames are stacked in an observation, the newest last."""
    compute: torch.dtype | None = None
    """The type for the arithmetic of hidden layers, if it is narrower than that of the weights."""
    action_vector: spaces.Box | spaces.MultiDiscrete | None = None
    """Only in a wrapper: the flat space of actions that are not `Discrete`. A batch is `[batch, entries]`."""
    episode_limit: int | None = None
    """An upper bound on the steps of an episode, if the environment declares one."""

    @property
    def obs_shape(self) -> tuple[int, ...]:
        frame = frame_type(self.observations)[0]
        return (self.frames, *frame) if self.frames > 1 else frame

    @property
    def parts(self) -> dict[str, Any]:
        """The spaces of a dict by key. Any other space is the one part `obs`."""
        space = self.observations
        return dict(space.spaces) if isinstance(space, spaces.Dict) else {"obs": space}

    @property
    def has_picture(self) -> bool:
        return any(map(is_picture, self.parts.values()))

    def unpack(self, obs: Tensor) -> dict[str, Tensor]:
        """A batch of observations as its `parts`, each `[batch, frames, ...]`."""
        obs = obs if self.frames > 1 else obs[:, None]
        if not isinstance(self.observations, spaces.Dict):
            return {"obs": obs}
        parts = {}
        for name, (kind, start, *_) in (record(self.observations).fields or {}).items():
            values = obs[..., start : start + kind.itemsize]
            values = values if kind.base == np.uint8 else _reinterpreted(values, torch_type(kind.base))
            parts[name] = values.reshape(*obs.shape[:2], *kind.shape)
        return parts


@torch.library.custom_op("deepcurio::reinterpreted", mutates_args=())
def _reinterpreted(data: Tensor, dtype: torch.dtype) -> Tensor:
    """`data.view(dtype)`, which torch 2.11 cannot stack over seeds."""
    return data.clone(memory_format=torch.contiguous_format).view(dtype)


_reinterpreted.register_fake(
    lambda x, dtype: x.new_empty(*x.shape[:-1], x.shape[-1] // dtype.itemsize, dtype=dtype)
)
_reinterpreted.register_vmap(lambda _, axes, x, dtype: (_reinterpreted(x.movedim(axes[0], 0), dtype), 0))


def torch_type(dtype: np.dtype) -> torch.dtype:
    return getattr(torch, dtype.name)


class Transition(NamedTuple):
    """A batch of one seed's transitions. Every field begins with `[batch]`."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    """The domain's reward."""
    next_obs: Tensor
    """At the end of an episode, its true last observation."""
    next_action: Tensor
    """The action chosen at `next_obs`. At the end of an episode it was never executed."""
    terminated: Tensor
    truncated: Tensor


class Batch(NamedTuple):
    """Stored steps that are to be scored: runs of `length` consecutive steps, one run after another."""

    steps: Transition
    """`[runs × length]`."""
    notes: Tensor
    """`[runs × length, notes]`: what was stored with each step."""
    length: int = 1
    training: Transition | None = None
    """The steps that the predictors are to learn from, if not all."""


Signals = dict[str, Tensor]
"""What a predictor makes of a batch, by name. `error` is `[batch, components]`: outcome minus prediction."""
Logs = dict[str, Tensor]
"""Numbers by their names in the logs."""


def signal_names(names: Iterable[str]) -> frozenset[str]:
    """A part may list its signals in any collection, or give just one name."""
    return frozenset([names] if isinstance(names, str) else names)
