import gymnasium
import numpy as np
import pytest

from deepcurio_envs.classic_control import CLASSIC_CONTROL
from deepcurio_envs.registration import ManyCopies


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("CartPole-v1", lambda obs: int(obs[2] > 0)),
        ("MountainCar-v0", lambda obs: 2 * int(obs[1] >= 0)),
        ("Acrobot-v1", lambda obs: 2 * int(obs[5] > 0)),
    ],
)
def test_a_copy_repeats_gymnasium_step_for_step(name, policy):
    original = gymnasium.make(name, max_episode_steps=150)
    batch, rng, goals = (
        ManyCopies(CLASSIC_CONTROL[original.spec.entry_point], 2, 150),
        np.random.default_rng(0),
        0,
    )
    seen, obs = original.reset(seed=7)[0], batch.reset(seed=[1, 7])[0]
    for _ in range(1500):
        np.testing.assert_allclose(obs[1], seen, atol=1e-5)
        actions = rng.integers(original.action_space.n, size=2)
        actions[1] = policy(seen) if rng.random() < 0.9 else actions[1]
        seen, *expected, _ = original.step(actions[1])
        obs, *outcome, info = batch.step(actions)
        assert [field[1] for field in outcome] == expected
        if any(expected[1:]):
            np.testing.assert_allclose(info["final_obs"][1], seen, atol=1e-5)
            seen, goals = original.reset()[0], goals + expected[1]
    assert goals > 2
