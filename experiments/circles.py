"""What keeps a greedy policy from circling: the mean return of a run's first seed under several policies.

python experiments/circles.py RUN
"""

import sys

import numpy as np
import torch

import deepcurio
from deepcurio.agents.machine import default_dtype
from deepcurio.environments.batch import EnvBatch
from deepcurio.training.circles import Circles
from deepcurio.training.playback import Playback
from deepcurio.transition import NO_ACTION

EPISODES = 100
POLICIES = {
    "greedy": {},
    "ε 0.01": {"epsilon": 0.01},
    "ε 0.05": {"epsilon": 0.05},
    "softmax 0.003": {"temperature": 0.003},
    "softmax 0.01": {"temperature": 0.01},
    "barred from circles": {"barring": True},
}


def mean_return(epsilon=0.0, temperature=0.0, barring=False):
    (obs,), generator = envs.reset("x"), np.random.default_rng(0)
    action, carry = np.full(EPISODES, NO_ACTION), torch.zeros(EPISODES, controller.carry_size)
    circles, reward = Circles(EPISODES, obs.nbytes // EPISODES, actions), np.zeros(EPISODES)
    returns, playing = np.zeros(EPISODES), np.ones(EPISODES, bool)
    while playing.any():
        q, carry = controller.play(torch.from_numpy(obs), torch.from_numpy(action), carry)
        q = q.double().numpy() + temperature * generator.gumbel(size=q.shape)
        q[circles.barred(obs, reward) & barring] = -np.inf
        explores = generator.random(EPISODES) < epsilon
        circles.taken(action := np.where(explores, generator.integers(actions, size=EPISODES), q.argmax(1)))
        ((obs,), _, _, terminated, truncated), ((reward,), _) = envs.step(action[None])
        returns += reward * playing
        playing &= ~(terminated | truncated)[0]
    return returns.mean()


run = deepcurio.load_run(sys.argv[1])
playback, seed = Playback(run, rendering=False), run.config["seeds"][0]
controller, actions = playback._agent(seed).controller, playback.domain.task.actions
envs = EnvBatch(playback.domain, [7], EPISODES)
print(f"in training: {run.episodes.query('seed == @seed')['return'].tail(200).mean():.2f}")
with default_dtype(playback.config):
    for name, settings in POLICIES.items():
        print(f"{name}: {mean_return(**settings):.2f}")
