"""Each seed's mean of named readings, since they were last taken."""

import numpy as np

from deepcurio.agents.interface import Arrays


def running_sum(before: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`before` plus the rows, one after another. NumPy sums in pairs only along a contiguous axis."""
    terms = np.concatenate([before[None], rows], out=np.empty((1 + len(rows), *before.shape)))
    return terms.sum(0) if before.size > 1 else terms.cumsum(0)[-1]


class Means:
    """Sums grow one reading at a time, so that the moment of a checkpoint changes no bit of them."""

    def __init__(self) -> None:
        self.sums: Arrays = {}
        self.counts: dict[str, np.ndarray | int] = {}

    def add(self, name: str, readings: np.ndarray, count: np.ndarray | None = None) -> None:
        """`readings` is `[time, seeds, ...]`. `count` says how many values each entry sums, if not `time`."""
        before = self.sums.get(name, np.zeros(readings.shape[1:]))
        self.sums[name] = running_sum(before, readings)
        self.counts[name] = self.counts.get(name, 0) + (len(readings) if count is None else count)

    def take(self) -> Arrays:
        """NaN stands for a seed with nothing to average."""
        means = {}
        for name in sorted(self.sums):
            sums = self.sums.pop(name)
            counts = np.broadcast_to(self.counts.pop(name), sums.shape).reshape(len(sums), -1).sum(1)
            means[name] = sums.reshape(len(sums), -1).sum(1) / np.where(counts, counts, np.nan)
        return means

    def state(self) -> Arrays:
        pairs = {name: np.broadcast_arrays(sums, self.counts[name]) for name, sums in self.sums.items()}
        return {name: np.stack(pair) for name, pair in pairs.items()}

    def load(self, state: Arrays) -> None:
        self.sums = {name: sums for name, (sums, _) in state.items()}
        self.counts = {name: counts for name, (_, counts) in state.items()}
