"""Default networks neither die nor lose their input, and the log shows those that do."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

from deepcurio.networks.dead_units import dead_share
from deepcurio.networks.heads import NetworkOptions, perceptron
from deepcurio.networks.learner import Learner, LearnerOptions
from deepcurio.networks.random_features import RandomFeatures
from deepcurio.seeding import initialising
from deepcurio.transition import Task

NUMBER = spaces.Box(-np.inf, np.inf, (1,))
SPACES = {
    "one number": NUMBER,
    "vector": spaces.Box(-1, 1, (5,)),
    "one state": spaces.Discrete(1),
    "codes": spaces.MultiDiscrete([3, 4]),
    "picture": spaces.Box(0, 255, (6, 6, 3), np.uint8),
}
pytestmark = pytest.mark.usefixtures("seeded")


@pytest.fixture
def seeded():
    with initialising(0, "test"), torch.no_grad():
        yield


def learner(space, **settings):
    options = LearnerOptions(**settings)
    return Learner(perceptron(Task(space, 1, 1), 1, options), options)


def samples(space):
    space.seed(0)
    return torch.as_tensor(np.stack([space.sample() for _ in range(16)]))


def fitted(model, obs, target, updates):
    for _ in range(updates):
        model.learn(lambda network: (network(obs) - target).square().mean())
    return (model.network(obs) - target).square().mean().item()


@pytest.mark.parametrize("width", [1, 2, 8])
@pytest.mark.parametrize("name", SPACES)
def test_a_layer_whose_biases_have_all_sunk_still_learns(name, width):
    def first_layer_moves(**settings):
        model = learner(SPACES[name], hidden=[width], zero_output=False, **settings)
        first = model.network[-3]
        first.bias.sub_(50)
        before = first.bias.clone()
        fitted(model, samples(SPACES[name]), 1.0, updates=1)
        return not torch.equal(first.bias, before)

    assert first_layer_moves()
    assert not first_layer_moves(layer_norm=False)


@pytest.mark.parametrize("settings", [{}, {"bias": False}, {"hidden": [2]}], ids=str)
def test_a_number_is_told_from_its_tenfold(settings):
    def gap(**norm):
        hidden = learner(NUMBER, **settings, **norm).network[:-1]
        return torch.dist(*hidden(torch.tensor([[1e3], [1e4]]))).item()

    assert gap() > max(0.05, 10 * gap(layer_norm=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("largest", "settings"), [(1e4, {}), (1, {"bias": False}), (1, {"hidden": [2], "learning_rate": 0.03})]
)
def test_the_size_of_a_number_is_learned_where_a_bare_layer_norm_loses_it(largest, settings):
    share = torch.linspace(0.1, 1, 32)[:, None]

    def unexplained(**norm):
        return fitted(learner(NUMBER, **settings, **norm), largest * share, share, 250) / share.var().item()

    assert unexplained() < 0.1
    assert unexplained(layer_norm=True) > 0.2


def test_a_linear_map_stays_linear():
    low, middle, high = learner(NUMBER, hidden=[], zero_output=False).network(
        torch.tensor([[0.0], [50], [100]])
    )
    torch.testing.assert_close(high - middle, middle - low)


def test_random_features_keep_far_vectors_far():
    features = RandomFeatures(Task(NUMBER, 1, 1), 8, NetworkOptions())
    features.note(torch.linspace(-1, 1, 9)[:, None])
    near, far = features(torch.tensor([[10.0], [100.0]])).norm(dim=-1)
    assert far > 5 * near


def test_a_filter_is_one_unit_beside_the_dense_ones():
    space = SPACES["picture"]
    model = learner(space, encoder={"convolutions": [[4, 3, 1]]}, hidden=[6], layer_norm=False)
    model.network[0].parts[0].layers[0].bias.copy_(torch.tensor([-99.0, -99, -99, 9]))
    model.network[1].bias.copy_(torch.tensor([-99.0, 99, 99, 99, 99, 99]))
    assert dead_share(model, lambda: model.network(samples(space))).item() == pytest.approx((3 + 1) / (4 + 6))


def test_torch_s_own_layers_are_counted_and_frozen_ones_are_not():
    convolution, frozen = nn.Conv2d(1, 4, 2), nn.Linear(2, 2).requires_grad_(False)
    convolution.bias.copy_(torch.tensor([-99.0, 99, 99, 99]))
    frozen.bias.fill_(-1e4)
    model = Learner(nn.Sequential(convolution, nn.ReLU(), nn.Sequential(frozen, nn.ReLU())), LearnerOptions())
    assert dead_share(model, lambda: model.network(torch.rand(5, 1, 3, 3))).item() == 1 / 4
    assert not any(layer._forward_hooks for layer in model.modules())


def test_every_trained_network_is_logged_and_looking_changes_nothing(train):
    config = {
        "env": {"id": "deepcurio/NoisyRooms-v0", "copies": 2},
        "steps": 12,
        "execution": "eager",
        "shaping": "value",
        "curiosity": ["rnd", {"name": "ude", "mode": "learned"}, {"name": "count"}],
        "controller": {"warmup": 6, "batch_size": 4},
        "evaluation": {"episodes": 0},
    }
    often, once = train(config, "log.inspect_every=4"), train(config)
    shares = once.metrics.filter(like="dead_units").iloc[-1]
    assert {name.removesuffix("_dead_units") for name in shares.index} == {
        *(f"controller/{name}" for name in ("domain", "curiosity", "potential")),
        *(f"curiosity/{name}" for name in ("rnd/predictor", "ude/predictor", "ude/module")),
    }
    assert shares.between(0, 0.6).all()
    for name, weight in once.weights.items():
        np.testing.assert_array_equal(often.weights[name], weight, err_msg=name)
