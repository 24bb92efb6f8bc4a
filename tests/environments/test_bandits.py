import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from deepcurio_envs import ContextualBandit, CuriosityBandit, DrifterDistractor
from deepcurio_envs.registration import ManyCopies

IDS = [name for name in gymnasium.registry if name.startswith("deepcurio/")]


def pull(envs, action, steps):
    envs.reset(seed=0)
    return np.array([envs.step(np.full(envs.num_envs, action))[1] for _ in range(steps)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_gymnasium_accepts_it(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.parametrize("name", IDS)
def test_a_copy_in_a_batch_is_a_single_environment_with_its_seed(name):
    batch, single = (
        gymnasium.make_vec(name, 3, max_episode_steps=7),
        gymnasium.make(name, max_episode_steps=7),
    )
    np.testing.assert_array_equal(batch.reset(seed=[5, 99, 6])[0][1], single.reset(seed=99)[0])
    for actions in np.random.default_rng(0).integers(single.action_space.n, size=(60, 3)):
        obs, rewards, *_ = batch.step(actions)
        seen, reward, terminated, truncated, _ = single.step(actions[1])
        np.testing.assert_array_equal(obs[1], single.reset()[0] if terminated or truncated else seen)
        assert rewards[1] == reward


def test_curiosity_bandit_pays_noise_nothing_and_a_sine():
    noise = pull(ManyCopies(CuriosityBandit, 100), 0, 200)
    assert (noise.min(), noise.max(), noise.var()) == pytest.approx((-1, 1, 1 / 3), abs=0.01)
    assert not pull(ManyCopies(CuriosityBandit), 1, 10).any()
    np.testing.assert_allclose(pull(ManyCopies(CuriosityBandit), 2, 50)[:, 0], np.sin(0.001 * np.arange(50)))


@pytest.mark.parametrize("overlap", [0, 0.3, 1])
def test_contextual_features_overlap_by_the_set_amount(overlap):
    features = ContextualBandit(states=3, overlap=overlap).features
    np.testing.assert_allclose(features @ features.T, np.where(np.eye(3), 1, overlap), atol=1e-6)


def test_each_context_shifts_the_sine():
    bandit = ManyCopies(ContextualBandit, 400, states=4, overlap=None)
    states, _ = bandit.reset(seed=0)
    following, rewards, *_ = bandit.step(np.full(400, 2))
    np.testing.assert_allclose(rewards, np.array([0, 1, 0, -1])[states], atol=1e-12)
    assert (following == states).mean() == pytest.approx(1 / 4, abs=0.07)


def test_drifter_distractor_arms():
    first, second, drifter, constant = (pull(ManyCopies(DrifterDistractor, 500), arm, 40) for arm in range(4))
    assert (first.var(), second.var(), np.diff(drifter, axis=0).var()) == pytest.approx((1, 1, 0.1), rel=0.05)
    assert (constant == constant[0]).all()
    assert constant.var() == pytest.approx(100**2 / 12, rel=0.15)


def test_the_drifter_is_clipped():
    bandit = ManyCopies(DrifterDistractor, 50)
    bandit.reset(seed=0)
    bandit.copies.state["drifter"][:] = 50
    assert max(bandit.step(np.full(50, 2))[1].max() for _ in range(5)) == 50
