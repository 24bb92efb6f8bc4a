"""A peer: one seed of Stable-Baselines3's DQN, with RLeXplore's bonus if the config has a term.

python benchmarks/sb3_dqn.py CONFIG.json        prints the seconds of training, and the late return
"""

import json
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv, VecMonitor


class MinAtarFeatures(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16 * 8 * 8)
        self.convolution = torch.nn.Conv2d(space.shape[-1], 16, 3)

    def forward(self, obs):
        return self.convolution(obs.permute(0, 3, 1, 2)).relu().flatten(1)


class MiniGridFeatures(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 49 * 21)
        self.register_buffer("starts", torch.tensor([0, 11, 17]))

    def forward(self, obs):
        return (
            obs.new_zeros(len(obs), 49, 21)
            .scatter_(2, obs.view(-1, 49, 3).long() + self.starts, 1)
            .flatten(1)
        )


def add_bonus(model, term):
    """Each sampled batch is scored, and then trains the bonus's networks."""
    from rllte.xplore import reward

    settings = {"latent_dim": term["predictor"]["feature_size"], "obs_norm_type": "none"}
    settings["device"] = work["device"]
    bonus = getattr(reward, term["label"].upper())(gymnasium.make_vec("CartPole-v1", 1), **settings)
    plain = model.replay_buffer.sample

    def sample(*args, **kwargs):
        batch = plain(*args, **kwargs)
        steps = {
            name: getattr(batch, name)[:, None] for name in ("observations", "next_observations", "actions")
        }
        steps |= {"rewards": batch.rewards, "terminateds": batch.dones, "truncateds": batch.dones}
        return batch._replace(rewards=batch.rewards + term["weight"] * bonus.compute(steps))

    model.replay_buffer.sample = sample


def narrow(network):
    """Compute in bfloat16."""
    plain = torch.autocast("cpu", torch.bfloat16)(network.forward)
    network.forward = lambda obs: plain(obs).float()


class NativeAtari(VecEnv):
    """The peer gets the same C++ environment as we do, which is faster than its own wrappers."""

    def __init__(self, env_id, copies):
        settings = {"noop_max": 0, "use_fire_reset": False, "autoreset_mode": "SameStep"}
        self.envs = gymnasium.make_vec(f"ale_py:{env_id}", copies, num_threads=1, **settings)
        super().__init__(copies, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self):
        return self.envs.reset(seed=0)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        obs, reward, terminated, truncated, info = self.envs.step(self.actions)
        infos = [{} for _ in obs]
        for at in np.flatnonzero(terminated | truncated):
            infos[at] = {"terminal_observation": info["final_obs"][at], "TimeLimit.truncated": truncated[at]}
        return obs, reward.astype(np.float32), terminated | truncated, infos

    def get_attr(self, *_):
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


def setting(env_id, copies, hidden):
    """The policy's name, the environment, and the network."""
    if env_id.startswith("ALE/"):
        network = {"features_extractor_kwargs": {"features_dim": hidden[0]}, "net_arch": hidden[1:]}
        return "CnnPolicy", VecMonitor(NativeAtari(env_id, copies)), network
    network = {"net_arch": hidden}
    if env_id.startswith("MinAtar/"):
        import minatar.gym

        minatar.gym.register_envs()
        network["features_extractor_class"] = MinAtarFeatures
    if env_id.startswith("MiniGrid"):
        from minigrid.wrappers import ImgObsWrapper

        def make():
            return gymnasium.wrappers.FlattenObservation(ImgObsWrapper(gymnasium.make(env_id)))

        return (
            "MlpPolicy",
            make_vec_env(make, copies, seed=0),
            network | {"features_extractor_class": MiniGridFeatures},
        )
    return "MlpPolicy", make_vec_env(lambda: gymnasium.make(env_id), copies, seed=0), network


work = json.loads(Path(sys.argv[1]).read_text())
controller, copies = work["controller"], work["env"]["copies"]
steps = work["steps"]
torch.set_num_threads(1)
torch.set_flush_denormal(True)
policy, envs, network = setting(work["env"]["id"], copies, controller["hidden"])
model = DQN(
    policy,
    envs,
    policy_kwargs=network,
    learning_rate=controller["learning_rate"],
    batch_size=controller["batch_size"],
    buffer_size=controller["replay_size"],
    learning_starts=controller["warmup"],
    train_freq=1,  # It counts steps of all copies together.
    gradient_steps=copies // controller["train_every"],
    target_update_interval=controller["target_every"],
    exploration_fraction=controller["epsilon"]["steps"] / steps,
    device=work["device"],
    seed=0,
)
for term in work["curiosity"]:
    add_bonus(model, term)
if work["precision"] == "bfloat16":
    narrow(model.q_net), narrow(model.q_net_target)
started = time.perf_counter()
model.learn(steps)
seconds = time.perf_counter() - started
score = float(np.mean([episode["r"] for episode in model.ep_info_buffer][-20:]))
print(json.dumps([seconds, score]))
