"""The wrappers beside other libraries' buffers, callbacks and vector environments."""

import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
from fixtures.tasks import ReusedArrayEnv
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3 import DQN, PPO, HerReplayBuffer
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecNormalize

from deepcurio import ConfigError
from deepcurio.wrappers import CuriosityBonus, vector
from deepcurio.wrappers.sb3 import VecCuriosityBonus

CONSTANT = {"name": "constant", "weight": 0.5}
COUNT = {"name": "count", "scale": "none", "weight": 1}


def collect_rewards(env, step_count):
    env.reset()
    return [env.step(np.zeros(env.num_envs, int))[1][0] for _ in range(step_count)]


def make_same_step_env(vector_class, env_fn):
    envs = vector_class([env_fn], autoreset_mode=AutoresetMode.SAME_STEP)
    return vector.CuriosityBonus(
        envs, {"name": "episodic_count", "scale": "none", "weight": 1}, execution="eager"
    )


@pytest.mark.parametrize("library", ["gymnasium", "sb3"])
def test_final_observation_survives_a_reset_that_reuses_its_array(library):
    """An overwritten final observation would be the episode's second visit to 0, with a bonus of 1/√2."""
    term = COUNT | {"name": "episodic_count"}
    if library == "sb3":
        env = VecCuriosityBonus(DummyVecEnv([ReusedArrayEnv]), term, execution="eager")
    else:
        env = make_same_step_env(SyncVectorEnv, ReusedArrayEnv)
    assert collect_rewards(env, 36) == [1] * 36
    assert isinstance(env.unwrapped.envs[0], ReusedArrayEnv)


@pytest.mark.parametrize("copy_env", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copied_vector_wrapper_steps_its_own_environments(copy_env):
    env = make_same_step_env(SyncVectorEnv, ReusedArrayEnv)
    assert collect_rewards(copy_env(env), 4) == [1] * 4
    assert env.unwrapped.envs[0].obs == 0


@pytest.mark.thorough
def test_overwritten_final_observation_in_a_subprocess_is_rejected():
    intact = make_same_step_env(AsyncVectorEnv, partial(ReusedArrayEnv, copy_obs=True))
    assert collect_rewards(intact, 36) == [1] * 36
    intact.close()
    overwritten = make_same_step_env(AsyncVectorEnv, ReusedArrayEnv)
    with pytest.raises(ConfigError, match="Return a copy from `step`"):
        collect_rewards(overwritten, 36)
    overwritten.close()


class DropTerminalObservation(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        obs, reward, done, infos = self.venv.step_wait()
        return obs, reward, done, [{} for _ in infos]


def test_transition_without_terminal_observation_gets_no_bonus_and_ends_the_episode():
    short_env = partial(gymnasium.wrappers.TimeLimit, ReusedArrayEnv(), 2)
    envs = DropTerminalObservation(DummyVecEnv([ReusedArrayEnv, short_env]))
    env = VecCuriosityBonus(envs, COUNT | {"name": "episodic_count"}, execution="eager")
    env.reset()
    rewards = np.array([env.step(np.zeros(2, int))[1] for _ in range(7)])
    assert rewards.T.tolist() == [[1, 1, 0, 1, 1, 0, 1], [1, 0, 1, 0, 1, 0, 1]]


@pytest.mark.thorough
def test_atari_autoreset_mode_is_not_read_from_shared_metadata():
    from ale_py.vector_env import AtariVectorEnv

    envs = AtariVectorEnv("pong", 1, autoreset_mode="SameStep", max_num_frames_per_episode=12, noop_max=0)
    AtariVectorEnv("pong", 1, autoreset_mode="NextStep")
    env = vector.CuriosityBonus(envs, CONSTANT, domain_weight=0, execution="eager")
    assert collect_rewards(env, 9) == [0.5] * 9


def train_with_her(wrapper, copy_info_dict):
    options = {"domain_weight": 2, "execution": "eager"}
    env = BitFlippingEnv(3, max_steps=3)
    if wrapper is VecCuriosityBonus:
        env = make_vec_env(lambda: BitFlippingEnv(3, max_steps=3), seed=0)
    return DQN(
        "MultiInputPolicy",
        wrapper(env, CONSTANT, **options),
        replay_buffer_class=HerReplayBuffer,
        replay_buffer_kwargs={"copy_info_dict": copy_info_dict},
        buffer_size=20,
        seed=0,
        device="cpu",
    ).learn(12)


@pytest.mark.parametrize("wrapper", [VecCuriosityBonus, CuriosityBonus])
def test_her_relabels_the_domain_reward_and_keeps_the_bonus(wrapper):
    samples = train_with_her(wrapper, copy_info_dict=True).replay_buffer.sample(100)
    reached = (samples.next_observations["achieved_goal"] == samples.observations["desired_goal"]).all(1)
    assert 0 < reached.sum() < 100
    assert samples.rewards.ravel().tolist() == np.where(reached, 0.5, 2 * -1 + 0.5).tolist()
    with pytest.raises(ConfigError, match="copy_info_dict"):
        train_with_her(wrapper, copy_info_dict=False).replay_buffer.sample(100)


@pytest.mark.parametrize("normalize_outside", [True, False])
def test_eval_callback_syncs_normalization_to_an_environment_without_the_bonus(normalize_outside):
    add_bonus = partial(VecCuriosityBonus, curiosity=CONSTANT, execution="eager")
    envs = make_vec_env(ReusedArrayEnv)
    envs = VecNormalize(add_bonus(envs)) if normalize_outside else add_bonus(VecNormalize(envs))
    eval_env = VecNormalize(make_vec_env(ReusedArrayEnv), training=False)
    callback = EvalCallback(eval_env, n_eval_episodes=1, eval_freq=5, verbose=0)
    PPO("MlpPolicy", envs, n_steps=5, batch_size=5, n_epochs=1, device="cpu").learn(5, callback)
    assert eval_env.obs_rms.mean == pytest.approx(np.mean([0, 1, 2, 0, 1, 2]), abs=1e-3)
    assert callback.last_mean_reward == 0


@pytest.mark.parametrize(
    ("wrapper", "make_env", "expected_size"),
    [
        (CuriosityBonus, partial(gymnasium.make, "CartPole-v1"), 501),
        (CuriosityBonus, ReusedArrayEnv, 10_000),
        (VecCuriosityBonus, partial(make_vec_env, "CartPole-v1"), 501),
        (vector.CuriosityBonus, partial(gymnasium.make_vec, "CartPole-v1", 2, "sync"), 501),
        (vector.CuriosityBonus, partial(gymnasium.make_vec, "CartPole-v1", 2, max_episode_steps=2000), 2001),
    ],
)
def test_episodic_memory_holds_the_longest_episode(wrapper, make_env, expected_size):
    state = wrapper(make_env(), "episodic_count", execution="eager").state_dict()
    assert [x.shape[1] for name, x in state.items() if name.endswith("visits.keys")] == [expected_size]
