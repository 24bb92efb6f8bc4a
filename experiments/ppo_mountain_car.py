"""Stable-Baselines3's PPO on MountainCarContinuous, with and without a bonus, after the same tuning.

python experiments/ppo_mountain_car.py --tune     every candidate on the tuning seeds
python experiments/ppo_mountain_car.py            each side's best on fresh seeds
"""

import sys
from itertools import product

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from deepcurio.wrappers.sb3 import VecCuriosityBonus

STEPS, TUNING, FRESH = 100_000, (100, 101), range(5)
CANDIDATES = {
    "curious": [{"weight": 0.3}, {"weight": 1}, {"weight": 3}],
    "plain": [{}, {"ent_coef": 0.05}, {"use_sde": True}],
}
BEST = {"curious": {"weight": 1}, "plain": {"ent_coef": 0.05}}


def evaluation(seed, normalised, weight=0, **settings):
    envs = make_vec_env("MountainCarContinuous-v0", 8, seed=seed)
    envs = VecNormalize(envs, norm_reward=False) if normalised else envs
    paid = VecCuriosityBonus(envs, {"name": "rnd", "weight": weight}, seed=seed) if weight else envs
    model = PPO("MlpPolicy", paid, n_steps=256, batch_size=256, seed=seed, **settings).learn(STEPS)
    envs.training = False
    return evaluate_policy(model, envs, 20)[0]


def show(side, seeds, **settings):
    print(side, settings, *(f"{evaluation(seed, **settings):.1f}" for seed in seeds), flush=True)


torch.set_num_threads(1)
for side, candidates in CANDIDATES.items():
    if "--tune" in sys.argv:
        for normalised, settings in product((False, True), candidates):
            show(side, TUNING, normalised=normalised, **settings)
    else:
        show(side, FRESH, normalised=True, **BEST[side])
