"""Environments that depend on the actions alone, so that two programs can be given the same transitions."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv


class Line(gymnasium.Env):
    """A walk from 0 that ends at ±3, and pays at 3."""

    observation_space = spaces.Box(-3, 3, (2,))
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.obs = np.zeros(2, np.float32)
        return self.obs.copy(), {}

    def step(self, action):
        self.obs[:] = self.obs[0] + action, action
        return self.obs.copy(), float(self.obs[0] == 3), bool(abs(self.obs[0]) == 3), False, {}


class Pushed(gymnasium.Env):
    """The next observation is the action, whatever its space, as numbers from 0 to 1."""

    def __init__(self, action_space):
        self.action_space, self.flat = action_space, spaces.flatten_space(action_space)
        self.observation_space = spaces.Box(0, 1, self.flat.shape)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(self.flat.shape, np.float32), {}

    def step(self, action):
        obs = (spaces.flatten(self.action_space, action) - self.flat.low) / (self.flat.high - self.flat.low)
        return obs.astype(np.float32), float(obs[0]), False, False, {}


def line():
    return gymnasium.wrappers.TimeLimit(Line(), 7)


def lines(copies, mode=AutoresetMode.SAME_STEP):
    return SyncVectorEnv([line] * copies, autoreset_mode=mode)


def moves(steps, copies, seed=0):
    return np.random.default_rng(seed).choice([-1, 0, 1, 1], (steps, copies))


def bonuses(env, actions):
    """Of a vector wrapper that has been reset."""
    return np.array([env.step(action)[-1]["curiosity_reward"] for action in actions])


def started(env):
    env.reset(seed=0)
    return env


gymnasium.register("Line-v0", Line, max_episode_steps=7)
