import numpy as np
import pytest

from deepcurio.tabular import methods
from deepcurio.tabular.agent import Motive, TabularAgents
from deepcurio.tabular.learners import ControlLearner, PredictionLearner

# Absolute error with α = 0.1, γ = 0.9, ε = 0.1. P is the predictor's table and C the controller's.
#   draws (explore, which, tie) → a′;   δ = r + 0.9·P(a′) − P(a);   C(a) += 0.1·(|δ| + 0.9·max C − C(a))
STEPS = [
    # a,  r,   draws for a′,    a′, δ,       P after,                  C after
    (0, 0.5, (0.5, 0.0, 0.9), 2, 0.5, (0.05, 0, 0), (0.05, 0, 0)),  # C is still all ties: the last.
    (2, 0.2, (0.5, 0.9, 0.9), 0, 0.245, (0.05, 0, 0.0245), (0.05, 0, 0.029)),  # Greedy.
    (0, -1.0, (0.05, 0.5, 0.0), 1, -1.05, (-0.055, 0, 0.0245), (0.1545, 0, 0.029)),  # Explores.
    (1, 0.0, (0.5, 0.5, 0.5), 0, -0.0495, (-0.055, -0.00495, 0.0245), (0.1545, 0.018855, 0.029)),
]


def test_first_steps_match_a_table_worked_by_hand():
    predictor, controller = PredictionLearner(1, 1, 3, 0.9, 0.1), ControlLearner(1, 1, 3, 0.9, 0.1)
    agents = TabularAgents(controller, 0, [Motive("m", 1, predictor, methods.absolute_error)])
    state, no = np.zeros((1, 1), int), np.zeros((1, 1), bool)
    chosen = agents.begin(state, np.array([[[0.5, 0.9, 0.1]]]), 0.1)
    for action, reward, draws, next_action, delta, predicted, controlled in STEPS:
        assert chosen.item() == action
        chosen, readings = agents.observe(
            (state, np.array([[reward]]), state, no, no), np.array([[draws]]), 0.1
        )
        assert chosen.item() == next_action
        assert readings["curiosity/m/signed_error"].item() == pytest.approx(delta)
        assert predictor.q[:, 0] == pytest.approx(predicted)
        assert controller.q[:, 0] == pytest.approx(controlled)


def feed(method, deltas):
    return [method(np.zeros(1, int), np.array([float(delta)])).item() for delta in deltas]


def test_learning_progress():
    progress = methods.LearningProgress(1, 3, "action", smoothing=1, offset=2, error="squared")
    assert feed(progress, [4, -2, 1, 3, 5]) == [0, 0, 0, (16 + 4 - 1 - 9) / 2, (4 + 1 - 9 - 25) / 2]


def test_ude():
    ude = methods.UDE(1, 3, "shared", 2, 2, floor=0.5, signed=True, spread="variance")
    assert feed(ude, [2, -4]) == pytest.approx([2 / 0.5, -2 / (8 / 3 + 0.5)])
