"""A script that defines its environment. Its argument is `steps`."""

import sys

import gymnasium

import deepcurio


class Bandit(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, 1.0, True, False, {}


gymnasium.register("Bandit-v0", Bandit)
config = {"agent": "tabular", "env": {"id": "Bandit-v0"}, "steps": int(sys.argv[1])}
deepcurio.train(config, "script", ["log.tensorboard_seeds=0"], progress=False)
