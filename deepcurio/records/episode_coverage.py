"""Coverage of grid worlds whose layout changes between episodes."""

import numpy as np


class EpisodeCoverage:
    """Counts the distinct cells of each episode, for all seeds and environments at once."""

    def __init__(self, cell_count: int) -> None:
        self.cell_count = cell_count
        self.visited = np.zeros(0, np.int64)
        """The cells of the unfinished episodes, as `env_index * cell_count + cell`."""

    def reset(self) -> None:
        self.visited = self.visited[:0]

    def update(self, cells: np.ndarray, reachable_counts: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """Return the fraction of its reachable cells that an episode visited, at its last step; else NaN.

        All arrays are `[time, seeds, copies]`. A reachable count of 0 means that it is unknown.
        """
        env_count = ended[0].size
        ends = ended.reshape(-1, env_count)
        # An episode's id is its environment's index, plus `env_count` for each earlier end in this chunk.
        episode_ids = (ends.cumsum(0) - ends) * env_count + np.arange(env_count)
        keys = episode_ids * self.cell_count + cells.reshape(ends.shape).astype(np.int64)
        key_episodes, key_cells = np.divmod(np.unique(np.append(self.visited, keys)), self.cell_count)
        episode_indices, env_indices = np.divmod(key_episodes, env_count)
        unfinished = episode_indices == ends.sum(0)[env_indices]
        self.visited = np.sort((env_indices * self.cell_count + key_cells)[unfinished])
        visited_counts = np.bincount(key_episodes)[episode_ids].reshape(ended.shape)
        return visited_counts / np.where(ended & (reachable_counts > 0), reachable_counts, np.nan).astype(
            float
        )
