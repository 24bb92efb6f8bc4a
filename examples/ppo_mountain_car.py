"""Stable-Baselines3's PPO with a curiosity bonus: python examples/ppo_mountain_car.py"""

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from deepcurio.wrappers.sb3 import VecCuriosityBonus

envs = VecNormalize(make_vec_env("MountainCarContinuous-v0", 8, seed=0), norm_reward=False)
curious = VecCuriosityBonus(envs, {"name": "rnd", "weight": 1}, seed=0)
model = PPO("MlpPolicy", curious, n_steps=256, batch_size=256, seed=0).learn(100_000)

envs.training = False
print(f"mean return: {evaluate_policy(model, envs, 20)[0]:.1f}")  # 90 counts as solved.
