"""What a bonus adds to a step, in our vector wrapper and in RLeXplore, with the same networks and updates.

pip install nvidia-ml-py termcolor && pip install --no-deps rllte-core
taskset -c 0 python benchmarks/wrappers.py [vectors] [frames]

Both score every step of 8 copies, and learn from each once, in batches of 256. The environment only hands
out stored observations. RLeXplore watches each step, and scores a rollout of 128 as ready arrays.
"""

import sys
import time

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from rllte.xplore import reward as peer

from deepcurio.wrappers.vector import CuriosityBonus

COPIES, ROLLOUT, BATCH, ACTIONS = 8, 128, 256, 6
FIELDS = "observations", "actions", "rewards", "terminateds", "truncateds", "next_observations"
PLAIN = {"feature_size": 128, "layer_norm": False, "zero_output": False, "max_grad_norm": None}
TASKS = {
    "vectors": (spaces.Box(-1, 1, (17,)), 30, {"RND": [256], "ICM": [256]}),
    "frames": (spaces.Box(0, 255, (4, 84, 84), np.uint8), 3, {"RND": [], "ICM": [128]}),
}
"""The observations, the rollouts that are timed, and the `hidden` that is nearest to RLeXplore's layers."""


class Stored(VectorEnv):
    def __init__(self, observations, actions):
        self.num_envs, self.metadata = COPIES, {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space, self.single_action_space, self.time = observations, actions, 0
        self.obs, self.actions = (
            np.array([[space.sample() for _ in range(COPIES)] for _ in range(ROLLOUT + 1)])
            for space in (observations, actions)
        )
        self.zeros, self.never = np.zeros(COPIES), np.zeros(COPIES, bool)

    def reset(self, *, seed=None, options=None):
        return self.obs[0], {}

    def step(self, actions):
        self.time = self.time % ROLLOUT + 1
        return self.obs[self.time], self.zeros, self.never, self.never, {}


def ours(observations, name, hidden, precision="float32"):
    """As a vector, the action is an input of the forward model, as in RLeXplore."""
    env = Stored(observations, spaces.MultiDiscrete([ACTIONS]))
    wrapper = CuriosityBonus(
        env,
        {"name": name.lower(), "predictor": PLAIN | {"hidden": hidden}},
        batch_size=BATCH,
        precision=precision,
    )
    wrapper.reset()
    sizes = [x.numel() for key, x in wrapper.state_dict().items() if key.endswith(("weight", "bias"))]
    return sum(sizes), lambda: [wrapper.step(action) for action in env.actions[:-1]]


def theirs(observations, name):
    env = Stored(observations, spaces.Discrete(ACTIONS))
    kind = type(name, (getattr(peer, name),), {"init_normalization": lambda self: None})  # A random walk.
    bonus = kind(env, batch_size=BATCH)
    frames = env.obs.astype(np.float32)  # As the rollout buffer has them.

    def rollout():
        for at in range(ROLLOUT):
            step = env.obs[at], env.actions[at], env.zeros, env.never, env.never, env.obs[at + 1]
            bonus.watch(*map(torch.as_tensor, step))
        zeros = np.zeros((ROLLOUT, COPIES))
        fields = frames[:-1], env.actions[:-1, :, None], zeros, zeros, zeros, frames[1:]
        bonus.compute(dict(zip(FIELDS, map(torch.as_tensor, fields), strict=True)))

    networks = [each for each in vars(bonus).values() if isinstance(each, torch.nn.Module)]
    return sum(x.numel() for each in networks for x in each.parameters()), rollout


def seconds(rollout):
    started = time.process_time()
    rollout()
    return time.process_time() - started


torch.set_num_threads(1)
torch.set_flush_denormal(True)
for task in sys.argv[1:] or TASKS:
    observations, rollouts, layers = TASKS[task]
    for name, hidden in layers.items():
        sides = {"RLeXplore": theirs(observations, name), "deepcurio": ours(observations, name, hidden)}
        if task == "frames":
            sides["deepcurio in bfloat16"] = ours(observations, name, hidden, "bfloat16")
        times = np.array([[seconds(rollout) for _, rollout in sides.values()] for _ in range(1 + rollouts)])
        costs = 1e6 * np.median(times[1:], 0) / (ROLLOUT * COPIES)
        for (side, (weights, _)), cost in zip(sides.items(), costs, strict=True):
            print(f"{task} {name} {side}: {cost:.1f} µs a step ({cost / costs[0]:.2f}), {weights:,} weights")
