from types import SimpleNamespace

import pytest
import torch
from toys import task, transition

from deepcurio.controllers.dqn import DQN, DQNOptions, n_step_target
from deepcurio.controllers.exploration import Epsilon, epsilon_greedy
from deepcurio.controllers.replay import Windows
from deepcurio.transition import Transition


def test_n_step_target_stops_at_the_end_and_bootstraps_unless_terminated():
    rewards, value = torch.tensor([[1.0, 2.0, 4.0]] * 4), torch.full((4,), 80.0)
    valid = torch.tensor([[1, 1, 1], [1, 1, 0], [1, 1, 0], [1, 0, 0]]).bool()
    terminated = torch.tensor([[0, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1]]).bool()
    assert n_step_target(rewards, valid, terminated, value, 0.5).tolist() == [3 + 10, 2, 2 + 20, 1 + 40]


@torch.no_grad()
def learn_once(ahead=0.0, terminated=False, **options):
    """State 1 follows state 0 with no reward. Online and target tables disagree on its best action."""
    options = DQNOptions(epsilon=0, hidden=[], bias=False, gamma=0.5, curiosity_gamma=0.25, **options)
    rewards = SimpleNamespace(names=["domain", "curiosity"], notes=0, steer=lambda obs: 0)
    rewards.mix, rewards.ahead = lambda q: q["domain"] + 10 * q["curiosity"], lambda obs: torch.tensor(ahead)
    dqn = DQN(options, task(), rewards, 0)
    for learner, online, slow in [(dqn.domain, [2, 1], [8, 16]), (dqn.curiosity, [0, 1], [40, 4])]:
        learner.network[0].weight[1], learner.slow[0].weight[1] = torch.tensor(online), torch.tensor(slow)
    first = transition(next_obs=[1], terminated=[terminated])
    steps = Transition(*(field[:, None] for field in first))
    windows = Windows(steps, torch.zeros(1, 1, 0), torch.ones(1, 1, dtype=torch.bool), first, first.next_obs)
    return dqn, dqn.update(windows, {"domain": steps.reward, "curiosity": steps.reward})


@pytest.mark.parametrize(
    ("double", "bootstrap", "domain", "curiosity"),
    [(True, "own", 4, 1), (True, "joint", 8, 1), (False, "own", 8, 10), (False, "joint", 4, 10)],
)
def test_bootstrap_action(double, bootstrap, domain, curiosity):
    _, logs = learn_once(double=double, bootstrap=bootstrap)
    assert (logs["controller/domain_target"], logs["controller/curiosity_target"]) == (domain, curiosity)


@pytest.mark.parametrize(("loss", "expected"), [("squared", 8), ("huber", 3.5)])
def test_loss(loss, expected):
    assert learn_once(loss=loss, bootstrap="own")[1]["loss/domain"] == expected


def test_acting_mixes_the_values_and_evaluation_follows_the_domain():
    dqn, _ = learn_once()
    assert torch.cat(dqn.act(torch.tensor([1]))).tolist() == [1, 11]  # Of the values 2 and 11.
    assert dqn.evaluate(torch.tensor([1])).tolist() == [[2, 1]]


def test_a_foreseen_bonus_joins_the_choice_and_the_bootstrap_but_not_evaluation():
    dqn, logs = learn_once(ahead=[4.0, 0.0])  # 0 + 4 beats 1 + 0, so the target is ¼·(40 + 4).
    assert logs["controller/curiosity_target"] == 11
    assert torch.cat(dqn.act(torch.tensor([1]))).tolist() == [0, 42]  # Of the values 42 and 11.
    assert dqn.evaluate(torch.tensor([1])).tolist() == [[2, 1]]


@pytest.mark.parametrize(("continues", "curiosity"), [(False, 0), (True, 1)])
def test_only_curiosity_can_outlive_an_episode(continues, curiosity):
    _, logs = learn_once(terminated=True, curiosity_continues=continues)
    assert (logs["controller/domain_target"], logs["controller/curiosity_target"]) == (0, curiosity)


def test_an_initial_value_is_added_to_what_the_network_learns():
    dqn, logs = learn_once(initial_value=6)  # The target is ½·(8 + 6), and the value starts at 6.
    assert (logs["controller/domain_target"], logs["loss/domain"]) == (7, 0.5)
    assert dqn.evaluate(torch.tensor([1])).tolist() == [[8, 7]]


def test_epsilon_greedy_explores_exploits_and_breaks_ties():
    q = torch.tensor([[5.0, 1.0, 5.0]] * 3)
    draws = torch.tensor([[0.05, 0.5, 0.0], [0.2, 0.5, 0.49], [0.2, 0.5, 0.51]])
    assert epsilon_greedy(q, draws, torch.tensor(0.1)).tolist() == [1, 0, 2]


def test_epsilon_schedule():
    epsilon = Epsilon(start=1, end=0.2, steps=100)
    assert [epsilon.at(step) for step in (0, 25, 100, 999)] == pytest.approx([1, 0.8, 0.2, 0.2])
