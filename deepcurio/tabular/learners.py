"""The two parts of the paper's agent: a prediction learner and a control learner."""

import numpy as np


class Table:
    """Q(s, a) for every seed, starting at 0."""

    def __init__(self, seeds: int, states: int, actions: int, gamma: float, alpha: float) -> None:
        self.gamma, self.alpha = gamma, alpha
        self.q = np.zeros((actions, seeds * states))
        self.cells, self.first = self.q.reshape(-1), np.arange(seeds) * states
        self.numbers = np.arange(actions, dtype=np.int16)[:, None]

    def cell(self, state: np.ndarray, action: np.ndarray) -> np.ndarray:
        return action * self.q.shape[1] + self.first + state

    def values(self, state: np.ndarray) -> np.ndarray:
        """`[actions, seeds]`."""
        if self.q.shape[1] == len(state):  # One state.
            return self.q
        return self.q.take(self.first + state, axis=1)


class PredictionLearner(Table):
    def learn(
        self, cell: np.ndarray, reward: np.ndarray, next_cell: np.ndarray, continues: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 1 and 2: δ = r + γQ(s′, a′) − Q(s, a), then Q(s, a) += αδ. Returns the old Q(s, a), and δ."""
        predicted = self.cells[cell]
        delta = reward + self.gamma * self.cells[next_cell] * continues - predicted
        self.cells[cell] = predicted + self.alpha * delta
        return predicted, delta


class ControlLearner(Table):
    """ε-greedy Q-learning."""

    def choose(self, state: np.ndarray, draws: np.ndarray, epsilon: float) -> np.ndarray:
        explore, which, tie = draws
        return np.where(
            explore < epsilon, (which * len(self.q)).astype(int), self.best(self.values(state), tie)
        )

    def best(self, values: np.ndarray, tie: np.ndarray) -> np.ndarray:
        """Of the k best actions in `[actions, seeds]`, number ⌊tie·k⌋."""
        best = ~(values < values.max(0))
        if np.count_nonzero(best) > tie.size:
            best &= best.cumsum(0) - 1 == np.floor(tie * best.sum(0))
        return (best * self.numbers).sum(0, self.numbers.dtype)

    def learn(
        self, cell: np.ndarray, reward: np.ndarray, next_state: np.ndarray, continues: np.ndarray
    ) -> None:
        value = self.cells[cell]
        sample = reward + self.gamma * self.values(next_state).max(0) * continues
        self.cells[cell] = value + self.alpha * (sample - value)
