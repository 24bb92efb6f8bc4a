"""The textbook learners against value iteration, and that against closed forms."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcurio.tabular.reference import (
    MDP,
    actor_critic,
    policy_value,
    q_learning,
    shaped,
    td_lambda,
    toy_text_mdp,
    value_iteration,
)

LAKE = toy_text_mdp(gymnasium.make("FrozenLake-v1"), gamma=0.9)
BEST = value_iteration(LAKE)
GREEDY = np.eye(4)[BEST.argmax(-1)]


def random_mdp(seed):
    rng = np.random.default_rng(seed)
    moves, start = rng.dirichlet(np.full(6, 0.3), (6, 3)), np.full(6, 1 / 6)
    return MDP(moves, rng.normal(size=moves.shape), np.arange(6) < seed % 3, start, rng.uniform(0.1, 0.95))


def test_value_iteration_discounts_the_shortest_way_over_firm_ice():
    q = value_iteration(toy_text_mdp(gymnasium.make("FrozenLake-v1", is_slippery=False), 0.9))
    assert q[0].tolist() == pytest.approx([0.9**6, 0.9**5, 0.9**5, 0.9**6])
    np.testing.assert_allclose(policy_value(LAKE, GREEDY), BEST.max(-1), atol=1e-9)


@given(st.integers(0, 9999))
def test_shaping_shifts_the_values_and_keeps_the_optimal_policy(seed):
    mdp, potential = random_mdp(seed), np.random.default_rng(seed).normal(0, 10, 6)
    plain, after = value_iteration(mdp), value_iteration(shaped(mdp, potential))
    np.testing.assert_array_equal(after.argmax(-1), plain.argmax(-1))
    np.testing.assert_allclose(after, plain - (potential * ~mdp.terminal)[:, None], atol=1e-8)


def test_q_learning_nears_the_optimal_values():
    anywhere = LAKE._replace(start=np.ones(16))
    assert np.abs(q_learning(anywhere, 150_000, lambda n: n**-0.7) - BEST).max() < 0.04


@pytest.mark.parametrize("decay", [0, 0.8])
def test_td_lambda_nears_the_optimal_policys_values(decay):
    v = td_lambda(LAKE._replace(start=np.ones(16)), GREEDY, 60_000, lambda n: n**-0.75, decay)
    assert np.abs(v - BEST.max(-1)).max() < 0.04


def test_actor_critic_nears_the_optimal_policy():
    """Beside the goal it settles on the second best action, which costs 0.044 there."""
    policy, _ = actor_critic(LAKE._replace(start=np.ones(16)), 60_000, actor_rate=1, critic_rate=0.05)
    assert (BEST.max(-1) - policy_value(LAKE, policy)).max() < 0.05
