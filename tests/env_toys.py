"""Environments and wrappers that learn, hide a limit, break their contract or draw from global generators."""

import multiprocessing
import random
import time

import gymnasium
import numpy as np
import torch
from gymnasium import spaces


class Late(gymnasium.Env):
    """Pays 1 at step `at`. It cuts its own episodes at `cut`, which it keeps where nobody would look."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, at=1500, cut=None, render_mode=None):
        self.rules, self.render_mode = (at, cut), render_mode

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        ends = self.steps == self.rules[1]
        info = {"is_success": ends, "odd": self.steps % 2, "arm": {"reach": np.array([self.steps])}}
        return 0, float(self.steps == self.rules[0]), False, ends, info

    def render(self):
        return np.full((1, 400, 3), 255 * (self.steps % 2), np.uint8)


class Naming(gymnasium.Env):
    """Shows 100 or 101, and pays for naming which."""

    observation_space, action_space = spaces.Box(0, 200, (1,)), spaces.Discrete(2)
    metadata = {"render_modes": [], "survey": [{"answer": 0}, {"answer": 1}]}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = options["answer"] if options else int(self.np_random.integers(2))
        return np.float32([100 + self.answer]), {}

    def step(self, action):
        return np.float32([100 + self.answer]), float(action == self.answer), True, False, {}


class Centred(gymnasium.ObservationWrapper):
    """Takes off the mean of all that it has seen, which it keeps in a dict that it makes on first use."""

    def __init__(self, env, gain=2):
        super().__init__(env)
        self.gain, self.sums = gain, None

    def observation(self, obs):
        self.sums = self.sums or {"total": np.zeros(1), "count": 0}
        self.sums["total"] += obs
        self.sums["count"] += 1
        return self.gain * (obs - self.sums["total"] / self.sums["count"])


class Doubled(gymnasium.RewardWrapper):
    def __init__(self, env, part_of_task=True):
        super().__init__(env)
        self.part_of_task = part_of_task

    def reward(self, reward):
        return 2 * reward


SCRIPTS = {
    "code": (spaces.Discrete(7), 0, -1),
    "nan": (
        spaces.Dict({"arm": spaces.Box(-1, 1, (2,)), "door": spaces.Discrete(2)}),
        {"arm": np.zeros(2), "door": 0},
        {"arm": np.array([0, np.nan]), "door": 0},
    ),
}


class Scripted(gymnasium.Env):
    """Shows a script's good observation, and from step `at` on its bad one. `reward` is given as an array."""

    action_space = spaces.Discrete(2)

    def __init__(self, script="code", at=10**9, reward=0.0):
        self.observation_space, self.good, self.bad = SCRIPTS[script]
        self.left, self.reward = at, np.array(reward)

    def reset(self, *, seed=None, options=None):
        return self.good, {}

    def step(self, action):
        self.left -= 1
        return self.good if self.left > 0 else self.bad, self.reward, False, False, {}


class OldSignature(Scripted):
    def reset(self):
        return 0


class OldReset(Scripted):
    def reset(self, *, seed=None, options=None):
        return 0


class OldStep(Scripted):
    def step(self, action):
        return 0, 0.0, False, {}


class Switches(Scripted):
    """Pays the number that its two switches spell, in tens and ones."""

    action_space = spaces.MultiDiscrete([2, 3], start=[1, 0])

    def step(self, action):
        return 0, 10 * action[0] + action[1], True, False, {}


DRAWS = {
    "numpy": np.random.rand,
    "normal": np.random.randn,
    "python": random.random,
    "torch": lambda: torch.rand(()).item(),
}


class Lottery(Scripted):
    """Pays a draw from a global generator, from its step `first` on. Episodes last 5 steps."""

    def __init__(self, source="numpy", first=1):
        super().__init__()
        self.draw, self.first, self.steps = DRAWS[source], first, 0

    def step(self, action):
        self.steps += 1
        return 0, self.draw() if self.steps >= self.first else 0, self.steps % 5 == 0, False, {}


class Parent(Scripted):
    """Runs a process beside it, as a simulator would be, and pays 1 while that lives."""

    def __init__(self):
        super().__init__()
        self.process = multiprocessing.Process(target=time.sleep, args=(60,))
        self.process.start()

    def step(self, action):
        return 0, self.process.is_alive(), True, False, {}

    def close(self):
        self.process.terminate()
        self.process.join()


for env in (Late, Naming, Scripted, OldSignature, OldReset, OldStep, Switches, Lottery, Parent):
    gymnasium.register(f"{env.__name__}-v0", env)
gymnasium.register("Nested-v0", lambda: gymnasium.wrappers.TimeLimit(Late(), 5))
