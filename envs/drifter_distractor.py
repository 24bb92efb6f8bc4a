"""The Drifter-Distractor problem of Linke et al. (2020).

One state, no end, and four arms. Each pays a target to be predicted: arms 0 and 1 are N(0, 1) noise, arm 2
is a random walk from 0 with step variance 0.1, clipped to ±50, and arm 3 is a constant from U(−50, 50).
The walk moves at every step, whichever arm is pulled.
"""

import numpy as np
from gymnasium import spaces

from .rules import Array, Noise, Rules, State

LIMIT, STEP_VARIANCE = 50, 0.1


class DrifterDistractor(Rules):
    actions, normals = 4, 2

    def __init__(self) -> None:
        self.observation_space, self.metadata = spaces.Discrete(1), {"continuing": True}

    def first_state(self) -> State:
        return {"drifter": 0.0}

    def draw_starts(self, generator: np.random.Generator, count: int) -> State:
        return {"constant": generator.uniform(-LIMIT, LIMIT, count)}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, (distractor, move) = self.xp, noise.normal.T
        reward = xp.where(action < 2, distractor, xp.where(action == 2, state["drifter"], state["constant"]))
        drifter = (state["drifter"] + STEP_VARIANCE**0.5 * move).clip(-LIMIT, LIMIT)
        return {"drifter": drifter}, reward, action < 0

    def observe(self, state: State) -> Array:
        return 0 * state["clock"]
