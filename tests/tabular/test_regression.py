"""The production neural agent, set by config alone, must repeat the exact agent."""

import numpy as np
import pytest

from deepcurio.curiosity.td_error import TDError
from deepcurio.rewards.mix import RewardMix

METHODS = ["baseline", "absolute_error", "td_error", "learning_progress", "ude"]
SHORT = ["steps=300", "seeds=3", "evaluation.episodes=0"]
EPISODIC = ["env={id: 'toys:Corridor-v0', copies: 1, kwargs: {noise: 0.1, max_episode_steps: 4}}"]


def assert_twins(train, method, shared, neural_only=()):
    exact = train(f"bandit/{method}_tabular", *shared).trace
    neural = train(f"bandit/{method}_twin", *shared, *neural_only).trace
    np.testing.assert_array_equal(neural["action"], exact["action"])
    assert {"controller/q_mean", "train/reward"} < exact.keys()
    for name in exact:
        np.testing.assert_allclose(neural[name], exact[name], rtol=0, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("env", [[], EPISODIC], ids=["bandit", "episodic"])
@pytest.mark.parametrize("method", METHODS)
def test_short(train, method, env):
    assert_twins(train, method, [*SHORT, *env])


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("learning_progress", ["context=action", "error=squared", "smoothing=25", "offset=15"]),
        ("ude", ["context=action", "signed=false", "spread=deviation", "variance_horizon=50"]),
    ],
)
def test_other_readings(train, method, settings):
    assert_twins(train, method, [*SHORT, *(f"curiosity.{setting}" for setting in settings)])


def test_two_values_that_bootstrap_jointly_are_one_table_of_the_summed_reward(train):
    mix = ["domain_weight=0.5", "curiosity.weight=2"]
    assert_twins(train, "absolute_error", [*SHORT, *EPISODIC, *mix], ["controller.bootstrap=joint"])


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_all_20000_steps(train, method):
    assert_twins(train, method, ["seeds=8"])


def flip_the_sign(monkeypatch):
    monkeypatch.setattr(TDError, "forward", lambda self, step, signals, note: -signals["scalar_error"])


def score_after_learning(monkeypatch):
    score, learn = RewardMix.score, RewardMix.learn

    def reordered(self, batch):
        learn(self, batch.steps, 1)
        return score(self, batch)

    monkeypatch.setattr(RewardMix, "score", reordered)
    monkeypatch.setattr(RewardMix, "learn", lambda *_: {})


@pytest.mark.parametrize(
    "fault",
    [flip_the_sign, score_after_learning, "controller.gamma=0.899", "curiosity.predictor.gamma=0.899"],
)
def test_it_fails_when_a_sign_a_discount_or_the_order_changes(train, monkeypatch, fault):
    overrides = [fault] if isinstance(fault, str) else fault(monkeypatch) or []
    with pytest.raises(AssertionError, match=r"not equal|Not equal"):
        assert_twins(train, "td_error", [*SHORT, "steps=30"], overrides)
