"""Where each seed has been in a grid world, and what curiosity paid there."""

import numpy as np


class Maps:
    def __init__(self, grid: np.ndarray, seeds: int, labels: list[str]) -> None:
        self.grid, self.first_cells = grid, np.arange(seeds)[:, None] * grid.size
        self.visits, self.recent = np.zeros((2, seeds, *grid.shape))
        self.rewards = {f"curiosity/{label}/reward": np.zeros_like(self.visits) for label in labels}

    def add(self, cells: np.ndarray, readings: dict[str, np.ndarray]) -> None:
        """`cells` is where each step ended, `[time, seeds, copies]`."""
        places = (self.first_cells + cells.astype(np.int64)).ravel()
        np.add.at(self.recent.reshape(-1), places, 1.0)
        for name, sums in self.rewards.items():
            np.add.at(sums.reshape(-1), places, readings[name].ravel().astype(np.float64))

    def coverage(self) -> np.ndarray:
        """The share of the cells that any copy of a seed has visited."""
        return ((self.visits + self.recent)[:, self.grid] > 0).mean(1)

    def take(self) -> dict[str, np.ndarray]:
        """All visits so far, and each term's mean reward since the last maps. NaN marks no value."""
        self.visits += self.recent
        maps = {"visits": np.where(self.grid, self.visits, np.nan)}
        for name, sums in self.rewards.items():
            maps[name] = sums / np.where(self.recent, self.recent, np.nan)
            sums[:] = 0
        self.recent[:] = 0
        return maps
