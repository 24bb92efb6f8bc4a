"""Q(λ) against hand-worked numbers, and against the exact values of small tasks."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import task, transition

from deepcurio import ConfigError
from deepcurio.controllers.pqn import PQN, PQNOptions, lambda_returns
from deepcurio.draws import next_step, next_update
from deepcurio.transition import NO_ACTION

REWARDS, NEXT_VALUES = torch.tensor([1.0, 2, 4]), torch.tensor([8.0, 16, 32])
ONE_VALUE = {"one_value": True, "curiosity_gamma": None}


@pytest.mark.parametrize(
    ("terminated", "truncated", "trace_decay", "expected"),
    [
        ([0, 0, 0], [0, 0, 0], 0.5, [1 + 2 + 11 / 4, 2 + 4 + 20 / 4, 4 + 16]),
        ([0, 0, 0], [0, 0, 0], 0.0, [1 + 4, 2 + 8, 4 + 16]),
        ([0, 0, 0], [0, 0, 0], 1.0, [1 + 12 / 2, 2 + 20 / 2, 4 + 16]),
        ([0, 1, 0], [0, 0, 0], 0.5, [1 + 2 + 2 / 4, 2, 20]),
        ([0, 0, 0], [0, 1, 0], 0.5, [1 + 2 + 10 / 4, 2 + 8, 20]),
        ([0, 1, 1], [0, 1, 0], 0.5, [1 + 2 + 2 / 4, 2, 4]),
    ],
)
def test_lambda_returns_by_hand(terminated, truncated, trace_decay, expected):
    """γ is ½. A termination drops what follows, and a time limit takes the last state's value for it."""
    ends = torch.tensor([terminated, truncated]).bool()
    assert lambda_returns(REWARDS, NEXT_VALUES, *ends, 0.5, trace_decay).tolist() == expected


@given(st.integers(0, 2**32), st.integers(1, 9), st.floats(0, 1), st.floats(0, 1))
def test_a_lambda_return_is_the_weighted_mean_of_the_n_step_returns(seed, length, gamma, decay):
    generator = np.random.default_rng(seed)
    (reward, value), (terminated, truncated) = (
        generator.normal(size=(2, length)),
        generator.random((2, length)) < 0.2,
    )
    end = next((t for t in range(length) if terminated[t] or truncated[t]), length - 1)
    n_step = [
        sum(gamma**k * reward[k] for k in range(t + 1)) + gamma ** (t + 1) * value[t] * (not terminated[t])
        for t in range(end + 1)
    ]
    weights = [(1 - decay) * decay**t for t in range(end)] + [decay**end]
    ours = lambda_returns(*map(torch.from_numpy, (reward, value, terminated, truncated)), gamma, decay)
    assert ours[0].item() == pytest.approx(np.dot(weights, n_step))


@torch.no_grad()
def table_agent(copies=1, ahead=0.0, **options):
    """In state 0 all values are 0. In state 1 the domain's are 2 and 1, and curiosity's 0 and 1."""
    options = {"epsilon": 0, "hidden": [], "bias": False, "gamma": 0.5, "curiosity_gamma": 0.25} | options
    options.setdefault("one_value", False)
    rewards = SimpleNamespace(names=["domain", "curiosity"], notes=0, steer=lambda obs: 0)
    rewards.mix = lambda q: q["domain"] + 10 * q["curiosity"]
    rewards.ahead = lambda obs: torch.tensor(ahead).expand(len(obs), 2)
    rewards.score = lambda batch: {"domain": batch.steps.reward, "curiosity": 2 * batch.steps.reward}
    pqn = PQN(PQNOptions(rollout=1, minibatches=1, **options), task(copies=copies), rewards, 0)
    values = torch.tensor([[2.0, 11]] if options["one_value"] else [[2.0, 1], [0, 1]])
    pqn.q.network.layers[0].weight[1] = (values * torch.tensor(pqn.scales)[:, None]).flatten()
    for name, ring in pqn.rollout.named_buffers():
        setattr(pqn.rollout, name, ring.clone())  # Until the seeds are stacked, a ring has no memory.
    return pqn


@torch.no_grad()
def targets_of_one_step(state=0, start=1, terminated=False, **options):
    """From `state` to state 1, paying 1 and a bonus of 2. The copy then acts in `start`."""
    pqn, none = table_agent(**options), torch.full((2,), NO_ACTION)
    action = pqn.respond(torch.tensor([state, state]), none)[0][:1]
    pqn.respond(torch.tensor([start, 1]), none)
    step = transition(obs=[state], action=action, reward=[1.0], next_obs=[1], terminated=[terminated])
    pqn.store(step, torch.zeros(1, 0), torch.tensor([start]))
    next_update(pqn)
    pqn.set_targets()
    return pqn.targets[0].tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1 + 1 / 2, 2 + 1 / 4]),  # The sum of the values picks action 1.
        ({"bootstrap": "own"}, [1 + 2 / 2, 2 + 1 / 4]),
        ({"terminated": True}, [1, 2]),
        ({"terminated": True, "curiosity_continues": True}, [1, 2 + 1 / 4]),
        ({"terminated": True, "curiosity_continues": True, "start": 0}, [1, 2]),
        ({"initial_value": 6}, [1 + 7 / 2 - 6, 2 + 1 / 4]),
        ({"reward_scale": 4}, [4 * (1 + 1 / 2), 2 + 1 / 4]),
        ({"ahead": [4.0, 0.0]}, [1 + 2 / 2, 2 + 4 / 4]),  # The foreseen bonus makes action 0 the best.
        ({"state": 1, "bootstrap": "own", "action_gap": 0.5}, [1 + 2 / 2 - (2 - 1) / 2, 2 + 1 / 4]),
        (ONE_VALUE, [1 + 10 * 2 + 11 / 2]),
        (ONE_VALUE | {"ahead": [4.0, 0.0], "initial_value": 6, "reward_scale": 2}, [2 * (21 + 48 / 2 - 6)]),
    ],
)
def test_what_the_network_is_taught(options, expected):
    assert targets_of_one_step(**options) == expected


@pytest.mark.parametrize(("epsilon", "share"), [(0, 0.75), (0.5, 0.625)])
def test_softmax_draws_in_proportion_to_the_exponentials(epsilon, share):
    """The values are 2 and 11, and exp(9/temperature) is 3."""
    pqn = table_agent(copies=10_000, temperature=9 / np.log(3), epsilon=epsilon)
    next_step(pqn)
    assert pqn.act(torch.ones(10_000, dtype=torch.int64))[0].double().mean() == pytest.approx(
        share, abs=0.015
    )


def test_the_exact_values_of_a_corridor_are_learned_across_time_limits(train):
    """From random actions, so λ is 0. Most episodes end at the limit, which must not look like an end."""
    controller = {"name": "pqn", "hidden": [], "gamma": 0.5, "trace_decay": 0, "epsilon": 1, "rollout": 4}
    controller |= {"minibatches": 1, "epochs": 1, "bias": False, "optimiser": "sgd", "learning_rate": 4}
    env = {"id": "toys:Corridor-v0", "time_limit": 2, "copies": 16}
    run = train({"env": env, "steps": 6400, "controller": controller}, "evaluation.episodes=0")
    exact = [[-0.1 + 1 / 8, 1 / 4], [-0.1 + 1 / 8, 1 / 2], [-0.1 + 1 / 4, 1]]
    np.testing.assert_allclose(run.weights["controller.q.network.layers.0.weight"][0, :3], exact, atol=1e-4)


DELAY = {
    "env": {"id": "toys:Delay-v0", "copies": 8},
    "steps": 6000,
    "seeds": 2,
    "controller": {"name": "pqn", "hidden": [16], "rollout": 10, "minibatches": 1, "learning_rate": 0.02}
    | {"epsilon": 0.3},
    "evaluation": {"episodes": 60},
}


def test_only_the_recurrent_agent_recalls_a_cue(train):
    """Episodes of 4 steps straddle the rollouts."""
    forgetful, recurrent = (train(DELAY, f"controller.recurrent={size}") for size in (0, 8))
    assert forgetful.evaluations["return"].mean() == pytest.approx(0.5, abs=0.15)
    assert recurrent.evaluations["return"].mean() == recurrent.evaluate()["return"].mean() == 1

    policy = recurrent.policy()
    for cues in ([0, 1, 1], [1, 0, 1]):
        policy.reset()
        assert [policy(obs) for obs in (cues, [2] * 3, [2] * 3, [3] * 3)][-1].tolist() == cues
    with pytest.raises(ConfigError, match=r"remembers 3 episodes.*reset"):
        policy(2)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ("recurrent: 4, hidden: []", "hidden"),
        ("curiosity_gamma: 0", "curiosity_gamma"),
        ("bootstrap: own", "bootstrap"),
        ("recurrent: 4, minibatches: 9", "minibatches"),
        ("learning_rate: 0", "learning_rate"),
    ],
)
def test_settings_that_cannot_work_are_refused(train, settings, key):
    with pytest.raises(ConfigError, match=rf"controller\.{key}"):
        train(DELAY, f"controller={{name: pqn, {settings}}}")
