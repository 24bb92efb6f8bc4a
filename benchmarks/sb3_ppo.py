"""A peer: Stable-Baselines3's PPO with a bonus of RLeXplore's, on a MiniGrid task and against the clock.

PPO has RL Zoo's settings for MiniGrid, and the bonus RLeXplore's defaults but for its weight. It prints the
steps taken and the mean return of the last 100 episodes.
"""

import argparse
import json
import time

started = time.perf_counter()

import gymnasium  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
from minigrid.wrappers import ImgObsWrapper  # noqa: E402
from rllte.xplore import reward  # noqa: E402
from sb3_contrib import RecurrentPPO  # noqa: E402
from stable_baselines3 import PPO  # noqa: E402
from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

COPIES = 8
FIELDS = "observations", "actions", "rewards", "terminateds", "truncateds", "next_observations"


class Bonus(BaseCallback):
    """Adds the bonus to a rollout's rewards, and works out its advantages again."""

    def __init__(self, bonus):
        super().__init__()
        self.bonus, self.steps = bonus, []

    def _on_step(self):
        seen = self.locals
        step = (
            self.model._last_obs,
            *(seen[name] for name in ("actions", "rewards", "dones", "dones", "new_obs")),
        )
        self.steps.append([torch.tensor(field) for field in step])
        self.bonus.watch(*self.steps[-1])
        return time.perf_counter() - started < args.seconds and late_return(self.model) < args.target

    def _on_rollout_end(self):
        fields = map(torch.stack, zip(*self.steps, strict=True))
        buffer, self.steps = self.model.rollout_buffer, []
        buffer.rewards += self.bonus.compute(dict(zip(FIELDS, fields, strict=True))).numpy()
        buffer.compute_returns_and_advantage(self.locals["values"], self.locals["dones"])


def late_return(model):
    returns = [episode["r"] for episode in model.ep_info_buffer]
    return float(np.mean(returns)) if len(returns) == 100 else 0.0


def make():
    return gymnasium.wrappers.FlattenObservation(ImgObsWrapper(gymnasium.make(args.env)))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("env")
parser.add_argument("bonus", help="E3B, RIDE, …")
parser.add_argument("--weight", type=float, default=0.01)
parser.add_argument("--recurrent", action="store_true")
parser.add_argument("--target", type=float, default=0.8)
parser.add_argument("--seconds", type=float, default=600)
args = parser.parse_args()

torch.set_num_threads(1)
torch.set_flush_denormal(True)
envs = VecNormalize(make_vec_env(make, COPIES, seed=0), norm_reward=False)
settings = {
    "n_steps": 128,
    "batch_size": 64,
    "n_epochs": 10,
    "learning_rate": 2.5e-4,
    "seed": 0,
    "device": "cpu",
}
model = (
    RecurrentPPO("MlpLstmPolicy", envs, **settings) if args.recurrent else PPO("MlpPolicy", envs, **settings)
)
bonus = getattr(reward, args.bonus)(gymnasium.vector.SyncVectorEnv([make] * COPIES), beta=args.weight)
model.learn(10**9, Bonus(bonus))
print(json.dumps([model.num_timesteps, late_return(model)]))
