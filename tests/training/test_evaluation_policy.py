"""Evaluation executes the policy that the config names, and plain greedy by default."""

import gymnasium
import numpy as np
import pytest
import torch

import deepcurio
from deepcurio import ConfigError
from deepcurio.controllers.exploration import Epsilon, sample_actions

TABLE = {"hidden": [], "bias": False}
WAIT = {"env": {"id": "fixtures.tasks:Wait-v0", "copies": 1}, "steps": 1}
AGENTS = {
    "tabular": ({"agent": "tabular"}, "controller"),
    "dqn": ({"controller": TABLE, "execution": "eager"}, "controller.domain.network.0.weight"),
}


def train_with_table(train, config, agent, table, *overrides):
    settings, name = AGENTS[agent]
    run = train(config | settings, *overrides)
    run.weights[name][0] = table
    return run


@pytest.mark.parametrize("agent", AGENTS)
def test_default_masks_no_action(train, agent):
    run = train_with_table(train, WAIT, agent, [[1, -1]])
    assert set(run.evaluate()["return"]) == {1}
    assert run.evaluate().columns.name == "greedy, no bonus"


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(("ties", "expected"), [("first", 0), ("random", 0.5)])
def test_tie_breaking(train, agent, ties, expected):
    run = train_with_table(train, WAIT, agent, [[0, 0]], f"evaluation.ties={ties}")
    assert run.policy()(np.zeros(4000, int)).mean() == pytest.approx(expected, abs=0.03)


@pytest.mark.thorough
def test_optimal_frozen_lake_policy_scores_its_exact_success_rate(train):
    transitions = gymnasium.make("FrozenLake-v1").unwrapped.P

    def compute_action_values(values, gamma):
        rows = [transitions[state].values() for state in range(16)]
        return np.array(
            [
                [sum(p * (r + gamma * values[s] * (not done)) for p, s, r, done in x) for x in row]
                for row in rows
            ]
        )

    q, success = np.zeros((16, 4)), np.zeros(16)
    for _ in range(500):
        q = compute_action_values(q.max(1), 0.99)
    for _ in range(100):  # The time limit.
        success = compute_action_values(success, 1)[np.arange(16), q.argmax(1)]
    run = train_with_table(train, {"env": {"id": "FrozenLake-v1"}, "steps": 1}, "tabular", q)
    assert success[0] == pytest.approx(0.74, abs=0.005)
    assert run.evaluate(1000)["return"].mean() == pytest.approx(success[0], abs=0.035)


def test_untrained_agent_scores_zero(train):
    """All action values are equal, and action 0 only turns left."""
    run = train({"env": {"id": "MiniGrid-Empty-Random-6x6-v0"}, "steps": 4, "execution": "eager"})
    assert set(run.evaluations["return"]) == {0}


@pytest.mark.parametrize("agent", AGENTS)
def test_training_policy_uses_epsilon_at_the_last_step(train, agent):
    """ε has decayed from 1 to 0.1, so each of the 20 steps takes action 0 with the chance 0.95."""
    overrides = "evaluation.policy=training", "controller.epsilon={start: 1, end: 0.1, steps: 1}"
    run = train_with_table(train, WAIT, agent, [[1, -1]], *overrides)
    assert (run.evaluate(1000)["return"] == 1).mean() == pytest.approx(0.95**20, abs=0.045)
    assert run.policy()(np.zeros(4000, int)).mean() == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize(("policy", "expected"), [("greedy", 0), ("training", 1)])
def test_training_policy_includes_the_curiosity_value(train, policy, expected):
    overrides = (
        f"evaluation.policy={policy}",
        "controller.epsilon=0",
        "curiosity={name: constant, weight: 2, center: false}",
    )
    run = train_with_table(train, WAIT, "dqn", [[1, 0]], *overrides)
    run.weights["controller.curiosity.network.0.weight"][0] = [[0, 1]]
    assert run.policy()(0) == expected


def test_training_policy_of_pqn_is_its_softmax(train):
    """Values of 0 and 0.5·ln 3 at the temperature 0.5 give the odds 1 to 3."""
    controller = TABLE | {"name": "pqn", "temperature": 0.5, "epsilon": 0, "minibatches": 1}
    run = train(WAIT | {"controller": controller, "execution": "eager"}, "evaluation.policy=training")
    (table,) = (weight for name, weight in run.weights.items() if name.startswith("controller.q.network"))
    table[0] = [[0, 0.5 * np.log(3)]]
    assert run.policy()(np.zeros(4000, int)).mean() == pytest.approx(0.75, abs=0.02)


def test_epsilon_greedy_probabilities_by_hand():
    epsilon = Epsilon(start=0.3, end=0.3, steps=0)
    probabilities = epsilon.compute_probabilities(torch.tensor([[1.0, 0.0, 1.0]]), torch.tensor(0))
    assert probabilities.tolist() == [pytest.approx([0.45, 0.1, 0.45])]
    assert sample_actions(probabilities.expand(3, 3), torch.tensor([0.44, 0.5, 0.56])).tolist() == [0, 1, 2]


def test_training_policy_is_rejected_with_a_goal_selecting_module():
    config = WAIT | {"curiosity": "competence_progress", "evaluation": {"policy": "training"}}
    with pytest.raises(
        ConfigError, match=r"evaluation\.policy: 'training' is undefined with competence_progress"
    ):
        deepcurio.load_config(config)
