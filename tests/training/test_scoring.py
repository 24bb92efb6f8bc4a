"""A trained run scores the user's transitions."""

import numpy as np
import pytest
from toys import every_part

import deepcurio
from deepcurio import ConfigError
from deepcurio.training import playback

RAW = {"scale": "none", "weight": 1}
CONFIG = {
    "env": {"id": "toys:Corridor-v0", "copies": 3},
    "steps": 30,
    "seeds": [4, 2],
    "curiosity": [
        {"name": "count", "scale": "none", "weight": {"start": 4, "end": 0, "steps": 60}},
        {"name": "episodic_count"} | RAW,
        {"name": "td_error", "predictor": {"hidden": [], "bias": False, "gamma": 0.5, "learn_from": "stream"}}
        | RAW,
    ],
    "controller": {"epsilon": 1},
    "evaluation": {"episodes": 0},
    "execution": "eager",
}
WALK = {"obs": [0, 1, 0, 0], "action": [6, 5, 6, 6], "next_obs": [1, 0, 1, 1]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return deepcurio.train(CONFIG, tmp_path_factory.mktemp("corridor"), progress=False)


@pytest.mark.parametrize("piece", [3, 4096])
def test_the_scores_follow_from_the_seed_s_saved_weights(run, monkeypatch, piece):
    monkeypatch.setattr(playback, "MOST_SCORED", piece)
    table = run.score(**WALK, reward=1, truncated=[0, 0, 1, 0], next_action=5, seed=2)
    q = run.weights["curiosity.sources.2.learner.network.q.0.weight"][1]
    delta = 1 + 0.5 * q[WALK["next_obs"], 0] - q[WALK["obs"], np.subtract(WALK["action"], 5)]
    np.testing.assert_allclose(table["curiosity/td_error/reward"], delta, rtol=1e-6)
    np.testing.assert_allclose(
        table["curiosity/episodic_count/reward"], np.power([1, 2, 2, 1], -0.5), rtol=1e-6
    )
    counted, episodic = (table[f"curiosity/{name}/scaled"] for name in ("count", "episodic_count"))
    np.testing.assert_allclose(table["curiosity_reward"], 2 * counted + episodic + delta, rtol=1e-5)


def test_counts_are_those_of_training_and_do_not_grow(run):
    table = run.score([0] * 8, 6, [0, 1, 2, 3] * 2)
    counts = (table["curiosity/count/reward"].to_numpy() ** -2).reshape(2, 4)
    assert counts[0].tolist() == counts[1].tolist()
    assert counts[0].round().sum() == 30


def test_every_part_scores_stacked_pictures(train):
    config = {"env": {"id": "toys:Cue-v0", "frame_stack": 2}, "steps": 4, "curiosity": every_part()}
    run = train(config, "evaluation.episodes=0", "execution=eager", "controller.replay_size=8")
    env = run.make_env()
    obs, next_obs = env.reset(seed=0)[0], env.step(0)[0]
    table = run.score([obs, obs], 0, [next_obs, next_obs], terminated=True)
    assert sum(name.endswith("/scaled") for name in table) == len(every_part())
    assert np.isfinite(table).all(axis=None)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"obs": [[0, 1]]}, r"obs: it has the shape \(1, 2\).*of the shape \[steps\]"),
        ({"obs": [0, 1, 4, 0]}, r"obs: the observation holds 4 at \[2\]"),
        ({"next_obs": [0]}, "next_obs: there are 1, and 4"),
        ({"action": [5, 6, 0, 5]}, "action: it holds 0. Give whole numbers from 5 to 6"),
        ({"reward": [1, 2]}, "reward: .* for each of the 4 steps"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(run, change, said):
    with pytest.raises(ConfigError, match=said):
        run.score(**WALK | change)
