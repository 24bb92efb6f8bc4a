"""Deep Sea, to the rules of bsuite (Osband et al. 2020).

The diver starts at the top left of an N×N grid and sinks a row per step, moving left or right. Which action
goes right is drawn per cell from `mapping_seed`. Right costs 0.01/N, and in the last column it pays 1. If
`stochastic`, right fails with probability 1/N, and both bottom corners add N(0, 1) to the reward.

The observation is the cell's number, N² once the episode is over, or with `observation: grid` bsuite's
one-hot array. An episode is bad once the diver has turned left on the diagonal.
"""

import numpy as np
from gymnasium import spaces

from .checks import check_choice, check_whole
from .grids import enlarged, grid_metadata
from .rules import Array, Noise, Rules, State

WATER, ROCK, TREASURE, DIVER = (30, 80, 160), (20, 20, 20), (240, 200, 40), (255, 255, 255)


class DeepSea(Rules):
    actions = 2

    def __init__(
        self, size: int = 10, stochastic: bool = False, mapping_seed: int = 42, observation: str = "index"
    ) -> None:
        check_whole("size", size, 1, 200)
        check_whole("mapping_seed", mapping_seed, 0, 2**32 - 1)
        check_choice("stochastic", stochastic, True, False)
        check_choice("observation", observation, "index", "grid")
        self.size, self.stochastic, self.as_grid = size, stochastic, observation == "grid"
        self.uniforms = self.normals = int(stochastic)
        self.right = np.random.RandomState(mapping_seed).binomial(1, 0.5, size * size)
        self.water = np.tri(size + 1, size, dtype=bool)  # The extra row is where episodes end.
        rows = np.arange(size + 1)[:, None]
        landmarks = {"goal": [self.water.size - 1]}
        self.metadata = grid_metadata(self.water & (rows > 0), self.water & (rows < size), landmarks)
        self.observation_space = (
            spaces.Box(0, 1, (size, size)) if self.as_grid else spaces.Discrete(size * size + 1)
        )

    def first_state(self) -> State:
        return {"cell": 0, "bad": False}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, cell, last = self.xp, state["cell"], self.size - 1
        row, column, right = cell // self.size, cell % self.size, action == self.right[cell]
        reward = right * (xp.astype(column == last, xp.float64) - 0.01 / self.size)
        move = xp.where(right, 1, -1)
        if self.stochastic:
            reward = reward + noise.normal[:, 0] * ((row == last) & ((column == 0) | (column == last)))
            move = xp.where(right & (noise.uniform[:, 0] <= 1 / self.size), 0, move)
        bad = state["bad"] | (~right & (row == column))
        return (
            {"cell": (row + 1) * self.size + (column + move).clip(0, last), "bad": bad},
            reward,
            row == last,
        )

    def observe(self, state: State) -> Array:
        xp, cells = self.xp, self.size**2
        if not self.as_grid:
            return state["cell"].clip(max=cells)
        grid = state["cell"][:, None] == xp.arange(cells)
        return xp.astype(grid.reshape(-1, self.size, self.size), xp.float32)

    def report(self, state: State) -> State:
        return {"cell": state["cell"], "bad_episode": state["bad"]}

    def draw(self, state: State) -> Array:
        sea = np.where(self.water.reshape(-1, 1), WATER, ROCK)
        sea[-1] = TREASURE
        pictures = np.where(state["cell"][:, None, None] == np.arange(len(sea))[:, None], DIVER, sea)
        return enlarged(np, pictures.astype(np.uint8).reshape(-1, *self.water.shape, 3), 4)
