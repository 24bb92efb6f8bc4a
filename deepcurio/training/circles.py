"""Notices when a greedy policy goes round in a circle, and bars the steps of that circle."""

import numpy as np

LONGEST = 32
"""The longest circle that is noticed, in steps."""
PATIENCE = 12
"""A circle is two laps, and at least so many steps, of the same observations and actions with no gain."""
BARS = 256
"""So many barred pairs of an observation and an action are kept for each episode."""

_PERIODS = np.arange(1, LONGEST + 1)
_REPEATS_NEEDED = np.maximum(_PERIODS, PATIENCE - _PERIODS)[:, None]


class Circles:
    """For `count` episodes at once. Each step calls `barred`, and then `taken`."""

    def __init__(self, count: int, obs_bytes: int, actions: int) -> None:
        factors = np.random.default_rng(0).integers(2**64, size=obs_bytes + actions, dtype=np.uint64)
        self.of_bytes, self.of_actions = np.split(factors | np.uint64(1), [obs_bytes])
        self.recent = np.zeros((LONGEST, count), np.uint64)
        """Hashes of the last pairs, the newest first."""
        self.repeats = np.zeros((LONGEST, count), int)
        """For each period, how many steps in a row have been what they were that long before."""
        self.bars, self.bar_counts = np.zeros((count, BARS), np.uint64), np.zeros(count, int)

    def barred(self, obs: np.ndarray, reward: np.ndarray) -> np.ndarray:
        """`[count, actions]`: those that have been part of more circles at `obs` than some other has."""
        self.here = np.ascontiguousarray(obs).reshape(len(reward), -1).view(np.uint8) @ self.of_bytes
        self.repeats[:, reward > 0] = 0
        closed = self.repeats >= _REPEATS_NEEDED
        for episode in np.flatnonzero(closed.any(0)):
            circle = self.recent[: _PERIODS[closed[:, episode].argmax()], episode]
            self.bars[episode].put(self.bar_counts[episode] + np.arange(len(circle)), circle, mode="wrap")
            self.bar_counts[episode] += len(circle)
            self.repeats[:, episode] = 0
        if not (used := self.bar_counts.max()):
            return np.zeros((len(reward), len(self.of_actions)), bool)
        strikes = ((self.here[:, None] + self.of_actions)[..., None] == self.bars[:, None, :used]).sum(-1)
        return strikes > strikes.min(-1, keepdims=True)

    def taken(self, actions: np.ndarray) -> None:
        pair = self.here + self.of_actions[actions]
        self.repeats = (self.repeats + 1) * (self.recent == pair)
        self.recent[1:], self.recent[0] = self.recent[:-1], pair
