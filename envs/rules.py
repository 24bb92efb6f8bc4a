"""An environment's rules, written once for NumPy and for torch."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np

Array = Any
"""An array of NumPy's, or a tensor."""
State = dict[str, Array]
"""A batch of copies: each entry begins with `[copies]`. Besides the rules' own entries it has `clock`, the
steps taken in the episode, and `age`, those since the environment was seeded."""


class Noise(NamedTuple):
    """A step's random numbers."""

    uniform: Array
    """`[copies, rules.uniforms]`, from U[0, 1)."""
    normal: Array
    """`[copies, rules.normals]`, from N(0, 1)."""


class Rules:
    """Pure functions of a batch's state. They change neither `self` nor their arguments.

    `step`, `observe` and `report` use operators and `self.xp`, which follows the array API standard, and
    never branch on an array. Inside the compiled step `xp` is torch, and each attribute that is a NumPy array
    has become a tensor. The other methods are plain Python and NumPy.
    """

    observation_space: gymnasium.Space
    actions: int
    uniforms = 0
    """How many uniform numbers a copy takes in each step."""
    normals = 0
    """How many normal ones."""
    time_limit: int | None = None
    """A limit on an episode's length that is part of the rules."""
    starts_at_once = 256
    """The `count` of `draw_starts`. Lower it if starts are dear; the host then steps in more often."""
    metadata: dict[str, Any] = {}  # noqa: RUF012  (As Gymnasium's, it is set by the class or the instance.)
    xp: Any = np

    def first_state(self) -> dict[str, Any]:
        """The entries that begin every episode with the same value, for one copy."""
        return {}

    def draw_starts(self, generator: np.random.Generator, count: int) -> dict[str, np.ndarray]:
        """The entries that begin at random, for one copy's next episodes: each begins with `[count]`."""
        return {}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        """The entries that change, and each copy's reward and whether it terminated. Actions count from 0."""
        raise NotImplementedError

    def observe(self, state: State) -> Array:
        raise NotImplementedError

    def report(self, state: State) -> dict[str, Array]:
        """The `info` of the step that led to `state`: what the logs may know and the agent may not."""
        return {}

    def draw(self, state: State) -> Array:
        """Each copy's picture, as `[copies, height, width, 3]` bytes."""
        raise NotImplementedError
