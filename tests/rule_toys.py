"""Rules of a user's, sound and faulty."""

import numpy as np
from gymnasium import spaces

from deepcurio_envs import Rules, register


class Walk(Rules):
    """A walk on 0 to 6 that ends at either side. `before` lags behind `place`, and a start is dear."""

    observation_space = spaces.MultiDiscrete([7, 8])
    actions, uniforms, starts_at_once = 2, 1, 3
    moves = np.array([-1, 1])

    def __init__(self, fault=None):
        self.fault, self.calls = fault, 0

    def first_state(self):
        return {"before": 7, **({"clock": 0} if self.fault == "reserved" else {})}

    def draw_starts(self, generator, count):
        return {"place": generator.integers(1, 6, None if self.fault == "one start" else count)}

    def step(self, state, action, noise):
        place = state["place"] + self.moves[action] * (noise.uniform[:, 0] > 0.2)
        changes, reward = {"place": place.clip(0, 6), "before": state["place"]}, 0.1 * place
        match self.fault:
            case "in place":
                state["before"] += 1
            case "counter":
                self.calls += 1
            case "global":
                np.random.rand()
            case "real":
                changes["place"] = place / 1
            case "new":
                changes["other"] = place
            case "scalar":
                reward = 1.0
            case "numpy only":
                reward = reward.astype(float)
            case "another meaning":  # NumPy divides by n, and torch by n − 1.
                reward = self.xp.stack([reward, 0 * reward]).std(0)
            case "late misfit":
                changes["before"] = self.xp.where(state["age"] == 60, -1, state["place"])
            case "late nan":
                reward = self.xp.where(
                    (state["age"] == 12) & (self.xp.arange(len(place)) == 2), np.nan, reward
                )
        return changes, reward, (place <= 0) | (place >= 6)

    def observe(self, state):
        return self.xp.stack([state["place"], state["before"]], axis=1)

    def report(self, state):
        return {"before": state["before"], "is_success": state["place"] == 6}


register("RuledWalk-v0", Walk, max_episode_steps=5)
