"""Whole runs must reach values that are known in closed form."""

import math

import numpy as np
import pytest
import torch
from toys import task, transition

import deepcurio
from deepcurio.agents.single_seed import Agent
from deepcurio.transition import Batch

TABLE = {
    "hidden": [],
    "bias": False,
    "optimiser": "sgd",
    "learning_rate": 1.0,
    "gamma": 0.5,
    "warmup": 0,
    "target_every": 7,  # Never in step with the updates, which come every 4.
    "epsilon": 1.0,
}
QUIET = {"steps": 1000, "evaluation": {"episodes": 0}, "log": {"every": 100}}


def corridor(train, **controller):
    env = {"id": "toys:Corridor-v0", "kwargs": {"max_episode_steps": 3}}
    controller = TABLE | {"replay_size": 200} | controller
    run = train(QUIET | {"env": env, "steps": 1600, "seeds": 2, "controller": controller})
    return run.weights["controller.domain.network.0.weight"][:, :3]


@pytest.mark.parametrize("double", [True, False])
def test_replay_and_target_network_reach_the_optimal_q(train, double):
    # V* = ¼, ½, 1. Going left pays −0.1 + ½·V* of the cell to the left.
    exact = [[0.025, 0.25], [0.025, 0.5], [0.15, 1.0]]
    np.testing.assert_allclose(corridor(train, n_step=1, double=double), [exact] * 2, atol=1e-4)


def test_advantage_learning_keeps_the_best_values_and_widens_the_gaps(train):
    exact = [[0.25 - 2 * 0.225, 0.25], [0.5 - 2 * 0.475, 0.5], [1 - 2 * 0.85, 1.0]]
    np.testing.assert_allclose(corridor(train, n_step=1, action_gap=0.5), [exact] * 2, atol=1e-4)


def test_n_step_returns_reach_the_optimal_q_of_the_path_that_is_followed(train):
    q = corridor(train, n_step=3, epsilon={"start": 1, "end": 0, "steps": 300})
    np.testing.assert_allclose(q[..., 1], [[0.25, 0.5, 1.0]] * 2, atol=1e-4)


@pytest.mark.parametrize("timing", ["recomputed", "stored"])
def test_the_bonus_arrives(train, timing):
    term = {"name": "constant", "weight": 0.3, "scale": "none", "timing": timing}
    run = train(QUIET | {"env": {"id": "toys:Still-v0"}, "curiosity": term, "controller": TABLE})
    assert run.metrics["controller/q_mean"].iloc[-1] == pytest.approx(0.3 / (1 - 0.5), rel=1e-4)


def test_terms_mix_by_weight_and_equal_predictors_are_shared(train):
    terms = [
        {"name": "constant", "weight": 1, "center": False},
        {"name": "constant", "weight": -0.2, "center": False},
        {"name": "td_error", "weight": 0, "predictor": {"gamma": 0.5}},
        *({"name": name, "weight": 0, "predictor": "value"} for name in ("td_error", "ude")),
    ]
    env = {"id": "toys:Still-v0", "kwargs": {"reward": 1.0}}
    controller = TABLE | {"curiosity_gamma": 0.75}
    run = train(QUIET | {"env": env, "domain_weight": 3, "curiosity": terms, "controller": controller})
    assert run.metrics["controller/q_mean"].iloc[-1] == pytest.approx(3 / 0.5 + (1 - 0.2) / 0.25, rel=1e-4)
    assert {name.split(".")[2] for name in run.weights if name.startswith("curiosity.sources.")} == {"1", "2"}


def test_a_product_pays_both_factors(train):
    """In one state, an episode's only step is its second visit there."""
    term = {"name": "episodic_count", "scale": "none", "weight": 3}
    term["times"] = {"name": "episodic_count", "scale": "none"}
    env = {"id": "toys:Still-v0", "kwargs": {"max_episode_steps": 1}}
    run = train(QUIET | {"env": env, "curiosity": term, "controller": TABLE})
    assert run.metrics["controller/q_mean"].iloc[-1] == pytest.approx(3 * 0.5 / (1 - 0.5), rel=1e-4)


def test_a_weight_follows_its_schedule(train):
    term = {"name": "constant", "center": False, "weight": {"start": 2, "end": 0.5, "steps": 600}}
    run = train(
        QUIET | {"env": {"id": "toys:Still-v0"}, "curiosity": term, "controller": TABLE}, "log.trace=true"
    )
    weights = run.trace["curiosity/constant/weight"][0, :, 0]
    np.testing.assert_allclose(weights, np.interp(np.arange(4, 1001, 4), [0, 600], [2, 0.5]), rtol=1e-6)
    assert run.metrics["controller/q_mean"].iloc[-1] == pytest.approx(0.5 / (1 - 0.5), rel=1e-4)


@pytest.mark.parametrize(("continues", "value"), [(False, 1), (True, 2)])
def test_curiosity_can_go_on_into_the_next_episode(train, continues, value):
    env, controller = {"id": "toys:Counter-v0", "kwargs": {"end": 1}}, TABLE | {"bias": True}
    config = QUIET | {
        "env": env,
        "curiosity": {"name": "constant", "weight": 1, "center": False},
        "controller": controller,
    }
    run = train(config, f"controller.curiosity_continues={continues}")
    assert run.metrics["controller/q_mean"].iloc[-1] == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(("scale", "expected"), [(None, math.sqrt(1 - 0.5**2)), (0.25, 0.25)])
def test_curiosity_scale_multiplies_the_score_and_cancels_in_the_mix(scale, expected):
    """An untrained predictor's δ is the reward, and the floor and the value offset start at 0."""
    term = {"name": "td_error", "scale": "none", "center": True}
    config = deepcurio.load_config(
        {"env": {"id": "toys:Still-v0"}, "steps": 1, "curiosity": term, "controller": TABLE},
        [f"controller.curiosity_scale={scale or 'null'}"],
    )
    rewards = Agent(config, task(), seed=0).rewards
    scores = rewards.score(Batch(transition(reward=[2.0]), torch.zeros(1, 1)))
    assert scores["curiosity"].item() == pytest.approx(2 * expected)
    assert rewards.mix(scores).item() == pytest.approx(2 + 0.1 * 2)


def test_look_ahead_takes_each_untried_action_before_any_update(train):
    term = {"name": "count", "look_ahead": True, "scale": "none", "weight": 1}
    config = {"env": {"id": "toys:Still-v0", "copies": 1}, "curiosity": term, "controller": {"epsilon": 0}}
    trace = train(QUIET | config, "steps=40", "seeds=3", "log.trace=true").trace
    # a′ is chosen before a is counted, so each action is taken twice in a row.
    assert (np.abs((2 * trace["action"][..., 0] - 1).cumsum(1)) <= 2).all()
    assert trace["controller/q_mean"][:, 0, 0].tolist() == [2] * 3


@pytest.mark.parametrize(("shuffle", "gap"), [(False, 1.1), (True, 0)])
def test_a_shuffled_bonus_keeps_its_size_and_loses_its_meaning(train, shuffle, gap):
    """A predictor that never learns makes δ the reward. In the last cell, the two actions pay −0.1 and 1."""
    term = {"name": "td_error", "scale": "none", "shuffle": shuffle, "predictor": {"learning_rate": 1e-12}}
    controller = TABLE | {"gamma": 0, "n_step": 1, "learning_rate": 0.3, "batch_size": 256}
    config = {"env": {"id": "toys:Corridor-v0"}, "curiosity": term, "controller": controller}
    run = train(QUIET | config)
    left, right = run.weights["controller.curiosity.network.0.weight"][0, 2]
    assert right - left == pytest.approx(gap, abs=0.05)
    target, reward = run.metrics["controller/curiosity_target"].iloc[-1], run.metrics["train/reward"].mean()
    assert target == pytest.approx(reward, abs=0.02)


def test_shaping_lowers_each_value_by_the_potential(train):
    config = {"env": {"id": "toys:Corridor-v0"}, "controller": TABLE | {"n_step": 1}}
    run = train(QUIET | config, "shaping={potential: 'toys:rightwards', weight: 0.5}", "steps=1600")
    exact = np.array([[0.025, 0.25], [0.025, 0.5], [0.15, 1.0]]) - [[0], [0.5], [1]]
    np.testing.assert_allclose(run.weights["controller.domain.network.0.weight"][0, :3], exact, atol=1e-4)


def test_shaping_by_the_learned_value_leaves_only_the_advantage(train):
    network = {key: TABLE[key] for key in ("hidden", "bias", "optimiser", "learning_rate")}
    config = {"env": {"id": "toys:Still-v0", "kwargs": {"reward": 1.0}}, "controller": TABLE}
    run = train(QUIET | config | {"shaping": {"potential": "value", "predictor": network}})
    np.testing.assert_allclose(run.weights["shaping.source.learner.network.q.0.weight"], 2, atol=1e-4)
    assert run.metrics["controller/q_mean"].iloc[-1] == pytest.approx(0, abs=1e-4)


def test_a_delayed_reward_comes_late_and_dies_with_its_episode(train):
    terms = [{"name": "episodic_count", "label": f"by {delay}", "delay": delay} for delay in (0, 2)]
    env = {"id": "toys:Still-v0", "kwargs": {"max_episode_steps": 4}}
    trace = train(QUIET | {"env": env, "steps": 32, "curiosity": terms}, "log.trace=true").trace
    now, late = (trace[f"curiosity/by {delay}/reward"][0, :, 0].tolist() for delay in (0, 2))
    assert late == [0, 0, *now[:2]] * 2


def test_a_time_limit_bootstraps(train):
    env = {"id": "toys:Still-v0", "kwargs": {"reward": 1.0, "max_episode_steps": 2}}
    run = train(QUIET | {"env": env, "controller": TABLE})
    assert run.metrics["controller/q_mean"].iloc[-1] == pytest.approx(2, rel=1e-4)


def test_a_world_model_never_sees_a_reset_as_a_transition(train):
    env = {"id": "toys:Counter-v0", "kwargs": {"end": 3}}
    run = train(QUIET | {"env": env, "steps": 80, "curiosity": "model_error"}, "log.trace=true")
    assert (
        run.trace["curiosity/model_error/reward"] == 1
    ).all()  # It predicts no change; the count rises by 1.
