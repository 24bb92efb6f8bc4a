"""The Curiosity Bandit of Ady and Pilarski (2017).

One state and no end. Action 0 pays U[−1, 1], action 1 pays 0, and action 2 pays sin(c·t), t from 0.
"""

from typing import Any

from gymnasium import spaces

from .rules import Array, Noise, Rules, State


def payout(xp: Any, action: Array, uniform: Array, phase: Array) -> Array:
    return (action == 0) * (2 * uniform - 1) + (action == 2) * xp.sin(phase)


class CuriosityBandit(Rules):
    actions, uniforms = 3, 1

    def __init__(self, frequency: float = 0.001) -> None:
        self.observation_space, self.metadata = spaces.Discrete(1), {"continuing": True}
        self.frequency = float(frequency)

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        phase = self.frequency * state["clock"][:1]  # No copy ends early, so all clocks agree.
        return {}, payout(self.xp, action, noise.uniform[:, 0], phase), action < 0

    def observe(self, state: State) -> Array:
        return 0 * state["clock"]
