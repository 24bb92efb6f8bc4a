"""What `run.policy()` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deepcurio.errors import ConfigError
from deepcurio.observations import frame_type
from deepcurio.training.player import Greedy, Player
from deepcurio.transition import Task


@dataclass(repr=False)
class Policy:
    """From an observation to the evaluation policy's action, or from a batch of them to an array.

    It remembers the episode if its controller does, or if it is told the rewards. Call `reset` between two.
    """

    greedy: Greedy
    task: Task
    carry_size: int
    first_action: int
    leaves_circles: bool
    key: int

    def __post_init__(self) -> None:
        self._ties = np.random.default_rng(self.key)
        self._player: Player | None = None

    def reset(self) -> None:
        """The next call is the first of new episodes."""
        self._player = None

    def __call__(self, obs: Any, reward: Any = None) -> Any:
        """With the last step's `reward`, and 0 at the start, it leaves circles if evaluation does."""
        batch, single = _as_batch(obs, self.task)
        shape, watching = (len(batch),), self.leaves_circles and reward is not None
        if not (self._player and (self.carry_size or watching)):
            self._player = Player(self.greedy, shape, self.task.actions, self.carry_size)
        if self._player.shape != shape:
            cause = f"the policy remembers {self._player.shape[0]} episodes, and is given {len(batch)}."
            raise ConfigError("obs", f"{cause} Call its reset() first.")
        rewards = np.broadcast_to(reward, shape) if watching else None
        actions = self.first_action + self._player.act(batch, self._ties.random(shape), rewards)
        return actions.item() if single else actions


def _as_batch(obs: Any, task: Task) -> tuple[np.ndarray, bool]:
    """A batch of observations, and whether `obs` was a single one."""
    array = np.asarray(None if isinstance(obs, dict) else obs)
    single = array.shape == task.obs_shape
    if array.dtype.hasobject or not (single or (array.ndim and array.shape[1:] == task.obs_shape)):
        given = f"a {type(obs).__name__}" if array.dtype.hasobject else f"the shape {array.shape}"
        remedy = f"Give what run.make_env() gives, of shape {task.obs_shape}, or a batch of those."
        raise ConfigError("obs", f"the policy cannot take {given}. {remedy}")
    return array.astype(frame_type(task.observations)[1]).reshape(-1, *task.obs_shape), single
