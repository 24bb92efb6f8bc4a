from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import deepcurio_envs  # noqa: F401


def dive(size, turns, **kwargs):
    """Go right (1) or left (0) at each row. Returns the observations, the rewards and the last info."""
    env, right = gymnasium.make("deepcurio/DeepSea-v0", size=size, **kwargs), action_map(size)
    cells, rewards = [env.reset(seed=0)[0]], []
    for row, turn in enumerate(turns):
        cell, reward, terminated, truncated, info = env.step(right[cells[-1]] ^ (1 - turn))
        assert (terminated, truncated) == (row == size - 1, False)
        cells.append(cell)
        rewards.append(reward)
    return cells, rewards, info


def action_map(size):
    return np.random.RandomState(42).binomial(1, 0.5, size * size)


def test_the_diagonal_leads_to_the_treasure():
    cells, rewards, info = dive(4, [1, 1, 1, 1])
    assert cells == [0, 5, 10, 15, 16]
    assert rewards == pytest.approx([-0.0025, -0.0025, -0.0025, 0.9975])
    assert not info["bad_episode"]


def test_one_left_turn_loses_it():
    cells, rewards, info = dive(4, [1, 0, 1, 1])
    assert cells == [0, 5, 8, 13, 16]
    assert rewards == pytest.approx([-0.0025, 0, -0.0025, -0.0025])
    assert info["bad_episode"]


def test_the_stochastic_sea_has_wind_and_noisy_corners():
    envs = gymnasium.make_vec("deepcurio/DeepSea-v0", 4000, size=2, stochastic=True)
    cells, _ = envs.reset(seed=0)
    cells, rewards, *_ = envs.step(action_map(2)[cells])
    assert (cells == 3).mean() == pytest.approx(1 / 2, abs=0.03)
    assert (rewards == -0.005).all()
    rewards = envs.step(action_map(2)[cells])[1] - (cells == 3)
    assert (rewards.mean(), rewards.std()) == pytest.approx((-0.005, 1), abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize("size", [1, 2, 5, 10, 30])
def test_every_step_agrees_with_bsuite(size, stochastic):
    """Both are handed the same wind and noise, since they draw them in different orders."""
    reference = pytest.importorskip("bsuite.environments.deep_sea")
    theirs, rng = reference.DeepSea(size, not stochastic, mapping_seed=7), np.random.default_rng(size)
    settings = {"size": size, "stochastic": stochastic, "mapping_seed": 7, "observation": "grid"}
    ours, bad, treasures = gymnasium.make("deepcurio/DeepSea-v0", **settings), 0, 0
    for episode in range(300):
        obs, step = ours.reset(seed=episode)[0], theirs.reset()
        while not step.last():
            np.testing.assert_array_equal(obs, step.observation)
            wind, noise = rng.random(1), rng.normal(size=1)
            (copies := ours.unwrapped.copies).restock()
            for kind, ring in copies.stock.noise.items():
                ring[:] = {"uniform": wind, "normal": noise}[kind]
            theirs._rng = SimpleNamespace(rand=wind.item, randn=noise.item)
            action = theirs._action_mapping[theirs._row, theirs._column] ^ (rng.random() < 0.5 / size)
            step, (obs, reward, terminated, _, info) = theirs.step(action), ours.step(action)
            assert (reward, terminated) == (pytest.approx(step.reward, abs=1e-12), step.last())
        np.testing.assert_array_equal(obs, step.observation)
        bad, treasures = bad + info["bad_episode"], theirs.bsuite_info()["denoised_return"]
        assert bad == theirs.bsuite_info()["total_bad_episodes"]
    assert min(bad, treasures) > 20
