"""The user's environment of the stored runs. Its episode count and its generator outlast an episode."""

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-50, 50, (2,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.episode_count = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode_count += 1
        self.position = 0
        return self.observe(), {}

    def step(self, action):
        self.position += 1 if action else -1
        reward = self.episode_count * (self.position > 0)
        return self.observe(), float(reward), False, False, {}

    def observe(self):
        return np.array([self.position, self.np_random.uniform()], np.float32)


gymnasium.register("Corridor-v0", "corridor:Corridor", max_episode_steps=47)
