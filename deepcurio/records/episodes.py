"""Cuts stretches of steps into episodes."""

import numpy as np

from deepcurio.records.means import running_sum


class Episodes:
    """Each copy's return so far, and the step at which its episode started. Both are `[seeds, copies]`."""

    def __init__(self, seeds: int, copies: int) -> None:
        self.returns, self.started = np.zeros((seeds, copies)), np.zeros((seeds, copies), int)

    def begin(self, step: int) -> None:
        self.returns[:], self.started[:] = 0, step

    def add(self, steps: np.ndarray, rewards: np.ndarray, ended: np.ndarray) -> tuple[np.ndarray, ...] | None:
        """The seed's row, the last step, the return and the length of each episode that ended, if any did.

        A return is summed in the order of its steps, so that the stretches' lengths change no bit of it.
        """
        if not ended.any():
            self.returns[:] = running_sum(self.returns, rewards)
            return None
        ends, copies = ended.reshape(len(ended), -1), ended.shape[2]
        # The episodes are numbered copy by copy: those that end here, and then the one that goes on.
        counts = ends.sum(0)
        last = (counts + 1).cumsum() - 1
        first = last - counts
        episode = first + ends.cumsum(0) - ends
        returns = np.bincount(np.append(first, episode), np.append(self.returns, rewards), last[-1] + 1)
        time, copy = ends.nonzero()
        over, started = episode[time, copy], np.zeros(len(returns), int)
        started[first], started[over + 1] = self.started.ravel(), steps[time]
        self.returns.flat[:], self.started.flat[:] = returns[last], started[last]
        return copy // copies, steps[time], returns[over], (steps[time] - started[over]) // copies
