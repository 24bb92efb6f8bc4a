"""The policy of evaluation and playback, with what it remembers of its episodes."""

from collections.abc import Callable

import numpy as np

from deepcurio.agents.interface import Turn
from deepcurio.training.circles import Circles
from deepcurio.transition import NO_ACTION

Greedy = Callable[[Turn], tuple[np.ndarray, np.ndarray]]
"""To the actions and the next `carry`."""


class Player:
    """Plays one episode for each entry of `shape`, from its start."""

    def __init__(self, greedy: Greedy, shape: tuple[int, ...], actions: int, carry_size: int) -> None:
        self.greedy, self.shape = greedy, shape
        self.last_action, self.carry = np.full(shape, NO_ACTION), np.zeros((*shape, carry_size))
        self.barred = np.zeros((*shape, actions), bool)
        self.circles: Circles | None = None

    def act(self, obs: np.ndarray, ties: np.ndarray, reward: np.ndarray | None) -> np.ndarray:
        """Given the last step's `reward`, it leaves circles."""
        if reward is not None:
            count = self.last_action.size
            self.circles = self.circles or Circles(count, obs.nbytes // count, self.barred.shape[-1])
            self.barred = self.circles.barred(obs, reward.ravel()).reshape(self.barred.shape)
        self.last_action, self.carry = self.greedy(Turn(obs, self.last_action, self.carry, self.barred, ties))
        if self.circles:
            self.circles.taken(self.last_action.ravel())
        return self.last_action
