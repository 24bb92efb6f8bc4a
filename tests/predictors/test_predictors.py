import numpy as np
import pytest
import torch
from gymnasium import spaces
from toys import task, transition

from deepcurio.networks.actions import action_encoder
from deepcurio.predictors.forward_model import ForwardModel
from deepcurio.predictors.value import Value
from deepcurio.rewards.signal_source import SignalSource
from deepcurio.seeding import initialising
from deepcurio.transition import Task

TABLE = {"hidden": [], "bias": False, "optimiser": "sgd", "learning_rate": 0.1}


def value_table(**options):
    options = Value.Options(**TABLE | {"gamma": 0.5} | options)
    value = Value(options, task())
    value.q[0].weight.data = torch.tensor([[1.0, 2.0], [8.0, 4.0]])
    return value, options


def test_value_uses_the_action_taken_and_bootstraps_through_a_time_limit():
    value, _ = value_table()
    ends = {"terminated": [False, True, False], "truncated": [False, False, True]}
    step = transition(3, action=[1] * 3, reward=[3.0] * 3, next_obs=[1] * 3, next_action=[1] * 3, **ends)
    assert value(step)["scalar_error"].tolist() == [3 + 0.5 * 4 - 2, 3 - 2, 3 + 0.5 * 4 - 2]


@torch.no_grad()
def test_a_learner_adds_the_lagged_error_and_the_weight_change():
    source = SignalSource(*value_table(lag=2), needs={"lagged_error", "weight_change"})
    step = transition(action=[1], reward=[3.0], next_obs=[1], next_action=[1])
    assert source(step)["weight_change"].item() == pytest.approx(0.3)
    source.learn(step, elapsed=2)
    # Only Q(s, a) moves, by αδ = 0.3. In two steps the slow copy follows 1 − (1/2)² of the way.
    assert source.learner.network.q[0].weight.flatten().tolist() == pytest.approx([1, 2.3, 8, 4])
    assert source(step)["error"].item() == pytest.approx(2.7)
    assert source(step)["lagged_error"].item() == pytest.approx(3 - 0.75 * 0.3)


def test_forward_model_predicts_the_scaled_change_of_a_vector():
    space = spaces.Box(np.float32([-0.1, -np.inf]), np.float32([0.05, np.inf]))
    model = ForwardModel(ForwardModel.Options(hidden=[]), task(space))
    model.model.layers[-1].bias.data = torch.tensor([9.0, 9.0, 0.25, 1.0])
    step = transition(obs=[[0.0, 1.0]], action=[1], next_obs=[[0.05, 4.0]])
    assert model(step)["error"].tolist() == [pytest.approx([0.5 - 0.25, 3 - 1])]


def test_forward_model_predicts_a_discrete_state_as_one_hot():
    model = ForwardModel(ForwardModel.Options(), task(spaces.Discrete(3)))
    assert model(transition(next_obs=[2]))["error"].tolist() == [[0, 0, 1]]


def feature_model(features):
    options = ForwardModel.Options(features=features, feature_size=3, hidden=[16], learning_rate=0.01)
    with initialising(0, "test"):
        return SignalSource(ForwardModel(options, task(spaces.Box(-1, 1, (2,)))), options, frozenset())


def moves(generator):
    """The action moves the first component by ±0.5. The second is noise."""
    obs, noise = torch.rand(2, 64, 2, generator=generator)
    action = torch.randint(2, (64,), generator=generator)
    next_obs = torch.stack([obs[:, 0] + action - 0.5, noise[:, 0]], -1)
    return transition(64, obs=obs, action=action, next_obs=next_obs)


@torch.no_grad()
@pytest.mark.parametrize(("features", "least", "most"), [("random", 0.3, 3), ("inverse", 0, 0.1)])
def test_inverse_features_learn_to_ignore_what_no_action_controls(features, least, most):
    source, generator = feature_model(features), torch.Generator().manual_seed(0)
    phi = source.learner.network.features
    before = [weight.clone() for weight in phi.parameters()]
    for _ in range(200):
        source.observe(step := moves(generator))
        source.learn(step, 1)
    moved, shaken = ((phi(step.obs + shift) - phi(step.obs)).norm() for shift in torch.eye(2) / 2)
    assert least < shaken / moved < most
    assert all(map(torch.equal, before, phi.parameters(), strict=True)) == (features == "random")


def test_the_inverse_loss_has_the_published_shares():
    model = feature_model("inverse").learner.network
    signals = model(moves(torch.Generator().manual_seed(0)))
    forward = signals["error"].square().sum(-1).mean().item() / 2
    assert model.loss(signals).item() == pytest.approx(0.8 * np.log(2) + 0.2 * forward)


@torch.no_grad()
def test_an_expected_value_reads_no_next_action_and_finds_the_policy_s_values():
    """One state, whose actions pay 0 and 4, and are taken 3 to 1. So V = 1 + V/2 = 2, and Q = r + V/2."""
    options = Value.Options(**TABLE | {"gamma": 0.5, "bootstrap": "expected", "learning_rate": 1})
    source = SignalSource(Value(options, task()), options, frozenset())
    step = transition(4, action=[0, 0, 0, 1], reward=[0.0, 0, 0, 4])._replace(next_action=None)
    for _ in range(150):
        source.learn(step, 1)
    assert source(step)["prediction"].tolist() == pytest.approx([1, 1, 1, 5], abs=1e-3)


def test_an_inverse_model_s_loss_on_vectors_of_actions():
    codes = action_encoder(Task(spaces.Discrete(2), 0, 1, action_vector=spaces.MultiDiscrete([2, 3])))
    chances = torch.tensor([[1.0, 3, 2, 2, 4]])
    assert codes.loss(chances.log(), torch.tensor([[1, 2]])).item() == pytest.approx(-np.log(3 / 4 * 4 / 8))
    space = spaces.Box(np.float32([0, -np.inf]), np.float32([4, np.inf]))
    reals = action_encoder(Task(spaces.Discrete(2), 0, 1, action_vector=space))
    assert reals.loss(torch.zeros(1, 2), torch.tensor([[3.0, 2.0]])).item() == (0.5**2 + 2**2) / 2


def test_an_update_logs_the_unclipped_gradient_s_norm_and_the_parts_of_icm_s_loss():
    with torch.no_grad():
        source = SignalSource(*value_table(max_grad_norm=0.1), needs=frozenset())
        step = transition(action=[1], reward=[3.0], next_obs=[1], next_action=[1])
        assert source.learn(step, 1) == {"loss": 3**2 / 2, "gradient_norm": 3}
        options = ForwardModel.Options(features="inverse")
        logs = SignalSource(ForwardModel(options, task()), options, frozenset()).learn(step, 1)
    assert logs["inverse_loss"].item() == pytest.approx(np.log(2))  # It starts at zero, with even chances.
    assert logs["loss"].item() == pytest.approx(0.8 * np.log(2) + 0.2 * logs["forward_loss"].item())
