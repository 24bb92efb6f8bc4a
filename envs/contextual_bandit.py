"""The Curiosity Bandit with several states, so that a network has something to generalise over.

At each step one of `states` states is drawn at random, whatever the action. The actions pay as in the
Curiosity Bandit, but in state i the sine is shifted by i/states of a period. The features of a state have
length 1, and those of any two states have the dot product `overlap`. With `overlap: null` the observation
is the state's number, which a table can use.
"""

import numpy as np
from gymnasium import spaces

from .checks import check_whole
from .curiosity_bandit import payout
from .rules import Array, Noise, Rules, State


class ContextualBandit(Rules):
    actions, uniforms = 3, 2
    features: np.ndarray

    def __init__(self, states: int = 4, overlap: float | None = 0.5, frequency: float = 0.001) -> None:
        check_whole("states", states, 1, 1000)
        self.states, self.frequency, self.metadata = states, float(frequency), {"continuing": True}
        if overlap is None:
            self.features, self.observation_space = np.arange(states), spaces.Discrete(states)
        elif 0 <= overlap <= 1:
            own, common = np.sqrt(1 - overlap) * np.eye(states), np.full((states, 1), np.sqrt(overlap))
            self.features = np.hstack([own, common], dtype=np.float32)
            self.observation_space = spaces.Box(0, 1, (states + 1,))
        else:
            raise ValueError(f"overlap must be from 0 to 1, or null, not {overlap!r}")

    def draw_starts(self, generator: np.random.Generator, count: int) -> State:
        return {"context": generator.integers(self.states, size=count)}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, (luck, following) = self.xp, noise.uniform.T
        phase = self.frequency * state["clock"] + 2 * np.pi * state["context"] / self.states
        context = xp.astype(following * self.states, xp.int64)
        return {"context": context}, payout(xp, action, luck, phase), action < 0

    def observe(self, state: State) -> Array:
        return self.features[state["context"]]
