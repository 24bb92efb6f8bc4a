"""The paper's four curiosity methods. Each takes the action and δ of one step, and returns its reward."""

from collections.abc import Callable
from typing import Any

import numpy as np

Method = Callable[[np.ndarray, np.ndarray], np.ndarray]


def absolute_error(action: np.ndarray, delta: np.ndarray) -> np.ndarray:
    return np.abs(delta)


def td_error(action: np.ndarray, delta: np.ndarray) -> np.ndarray:
    return delta


def _contexts(seeds: int, actions: int, context: str) -> tuple[int, Callable[[np.ndarray], Any]]:
    """How many sets of statistics there are, and which of them each seed's action uses."""
    if context == "shared":
        return seeds, lambda action: slice(None)
    first = np.arange(seeds) * actions
    return seeds * actions, lambda action: first + action


class LearningProgress:
    """⟨e⟩(t − τ) − ⟨e⟩(t), with ⟨e⟩ the mean of θ + 1 errors; 0 until both windows are full."""

    def __init__(self, seeds: int, actions: int, context: str, smoothing: int, offset: int, error: str):
        size, self.context_of = _contexts(seeds, actions, context)
        self.error = np.square if error == "squared" else np.abs
        self.width, self.length = smoothing + 1, smoothing + 1 + offset
        self.ring, self.columns = np.zeros(self.length * size), np.arange(size)
        self.count = np.zeros(size, int)
        self.fall = np.zeros(size)  # The earlier window's sum minus the later one's.
        self.back = (np.arange(self.length) - np.array([[0], [offset], [self.width]])) % self.length * size

    def __call__(self, action: np.ndarray, delta: np.ndarray) -> np.ndarray:
        error, context = self.error(delta), self.context_of(action)
        count = self.count[context]
        head = count - count // self.length * self.length  # NumPy's `%` is slower.
        places = self.back.take(head, axis=1) + self.columns[context]
        leaves_earlier, enters_earlier, leaves_later = self.ring.take(places)
        self.ring[places[0]] = error
        self.count[context] += 1
        self.fall[context] += (enters_earlier - leaves_earlier) - (error - leaves_later)
        return self.fall[context] * (self.count[context] >= self.length) / self.width


class UDE:
    """The recent mean of δ over its spread, from exponential averages without bias from their start."""

    def __init__(
        self,
        seeds: int,
        actions: int,
        context: str,
        mean_horizon: int,
        variance_horizon: int,
        floor: float,
        signed: bool,
        spread: str,
    ) -> None:
        size, self.context_of = _contexts(seeds, actions, context)
        self.signed, self.rooted = signed, spread == "deviation"
        self.fast_decay, self.slow_decay, self.floor = 1 - 1 / mean_horizon, 1 - 1 / variance_horizon, floor
        self.fast_mass, self.slow_mass, self.recent, self.usual, self.variance = np.zeros((5, size))

    def __call__(self, action: np.ndarray, delta: np.ndarray) -> np.ndarray:
        context = self.context_of(action)
        self.fast_mass[context] = fast_mass = self.fast_decay * self.fast_mass[context] + 1
        self.slow_mass[context] = slow_mass = self.slow_decay * self.slow_mass[context] + 1

        def moved(averages: np.ndarray, value: np.ndarray, mass: np.ndarray) -> np.ndarray:
            before = averages[context]
            averages[context] = after = before + (value - before) / mass
            return after

        deviation = delta - moved(self.usual, delta, slow_mass)
        variance = moved(self.variance, deviation * deviation, slow_mass)
        spread = np.sqrt(variance) if self.rooted else variance
        ratio = moved(self.recent, delta, fast_mass) / (spread + self.floor)
        return ratio if self.signed else np.abs(ratio)


def build(name: str, seeds: int, actions: int, **options: Any) -> Method:
    if name in ("absolute_error", "td_error"):
        return absolute_error if name == "absolute_error" else td_error
    return {"learning_progress": LearningProgress, "ude": UDE}[name](seeds, actions, **options)
