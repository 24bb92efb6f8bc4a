import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from deepcurio.networks.features import RawFeatures
from deepcurio.networks.heads import NetworkOptions, perceptron
from deepcurio.networks.layers import Convolution
from deepcurio.networks.random_features import RandomFeatures
from deepcurio.seeding import initialising
from deepcurio.transition import Task


def network(space, frames=1, compute=None, **options):
    with initialising(0, "test"):
        return perceptron(Task(space, 4, 1, frames, compute), 4, NetworkOptions(zero_output=False, **options))


def pixels(*shape):
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def test_atari_gets_the_published_network():
    ours, nn = network(spaces.Box(0, 255, (84, 84), np.uint8), 4, hidden=[512]), torch.nn
    layers = nn.Conv2d(4, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3, 1)
    obs = pixels(2, 4, 84, 84)
    x = obs / 255
    for theirs, layer in zip(layers, ours[0].parts[0].layers[::2], strict=True):
        theirs.load_state_dict({"weight": layer.weight.permute(0, 3, 1, 2), "bias": layer.bias})
        x = theirs(x).relu()
    torch.testing.assert_close(ours[0](obs), x.permute(0, 2, 3, 1).flatten(1))
    assert sum(weight.numel() for weight in ours.parameters()) == 8224 + 32832 + 36928 + 3137 * 512 + 513 * 4


def test_the_layout_of_an_image_makes_no_difference():
    obs = pixels(2, 20, 24, 3)
    last, first = (network(spaces.Box(0, 255, shape, np.uint8)) for shape in ((20, 24, 3), (3, 20, 24)))
    floats = network(spaces.Box(0, 1, (20, 24, 3)))
    torch.testing.assert_close(first(obs.permute(0, 3, 1, 2)), last(obs))
    torch.testing.assert_close(floats(obs / 255), last(obs))


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 4), st.integers(0, 4))
def test_a_convolution_sees_every_pixel(height, width, stride, overlap):
    layer = Convolution((height, width, 1), 1, stride + overlap, stride)
    torch.nn.init.ones_(layer.weight)
    picture = torch.ones(1, height, width, 1, requires_grad=True)
    (output := layer(picture)).sum().backward()
    assert output.shape[1:] == layer.size
    assert picture.grad.all()


@pytest.mark.parametrize("shape", [(2,), (5, 5, 2)])
def test_codes_are_categories_and_each_place_has_its_own(shape):
    net, codes = network(spaces.MultiDiscrete(np.full(shape, 3)), hidden=[]), torch.zeros(4, *shape).long()
    codes.view(4, -1)[:, :2] = torch.tensor([[0, 0], [1, 0], [2, 0], [0, 1]])
    zero, one, two, swapped = net(codes)
    assert not torch.allclose(two - one, one - zero, atol=1e-4)
    assert not torch.allclose(one, swapped, atol=1e-4)


def test_raw_features_are_of_the_newest_frame():
    task = Task(spaces.MultiDiscrete([2, 3]), 2, 1, frames=2)
    assert RawFeatures(task)(torch.tensor([[[0, 0], [1, 2]]])).tolist() == [[0, 1, 0, 0, 1]]


def test_bfloat16_stays_in_the_hidden_layers():
    space, obs = spaces.Box(0, 255, (20, 20, 3), np.uint8), pixels(8, 20, 20, 3)
    narrow, full = network(space, compute=torch.bfloat16), network(space)(obs)
    assert narrow[:-1](obs).dtype == torch.bfloat16
    assert {weight.dtype for weight in narrow.parameters()} == {narrow(obs).dtype} == {torch.float32}
    torch.testing.assert_close(narrow(obs), full, atol=0.02, rtol=0)


def test_random_features_are_standardised_over_all_that_was_noted():
    features = RandomFeatures(Task(spaces.Box(0, 255, (6, 6), np.uint8), 2, 1), 5, NetworkOptions())
    obs = pixels(12, 6, 6)
    for batch in obs.split([2, 7, 3]):
        features.note(batch)
    assert features(obs).mean(0).abs().max() < 1e-3
    assert features(obs).square().mean().item() == pytest.approx(1, abs=1e-2)
