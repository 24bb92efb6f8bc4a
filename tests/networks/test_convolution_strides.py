"""Traced and compiled convolutions match eager ones where a size-1 dimension makes the layout ambiguous."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from deepcurio.networks.heads import NetworkOptions, perceptron
from deepcurio.networks.learner import Learner, LearnerOptions
from deepcurio.seeding import initialising
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.transition import Task

CASES = [
    ((6, 6, 1), None),
    pytest.param((10, 10), None, marks=pytest.mark.thorough),
    pytest.param((1, 16, 16), None, marks=pytest.mark.thorough),
    pytest.param((20, 20, 1), None, marks=pytest.mark.thorough),
    pytest.param((6, 6, 3), [[1, 1, 1], [4, 3, 1]], marks=pytest.mark.thorough),
    pytest.param((6, 6, 1), [[4, 6, 1], [4, 1, 1]], marks=pytest.mark.thorough),
]


def train_one_step(learner, obs):
    learner.learn(lambda network: network(obs).square().mean())
    return {"output": learner.network(obs)}


@pytest.mark.parametrize("execution", ["traced", pytest.param("compiled", marks=pytest.mark.compiled)])
@pytest.mark.parametrize(("shape", "convolutions"), CASES)
def test_single_seed_image_network_matches_eager(shape, convolutions, execution):
    task = Task(spaces.Box(0, 255, shape, np.uint8), 3, 1)
    options = NetworkOptions(hidden=[8], zero_output=False, encoder={"convolutions": convolutions})
    obs = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (1, 8, *shape), np.uint8))
    outputs = []
    for mode in (execution, "eager"):
        with initialising(0, "test"):
            learner = Learner(
                perceptron(task, 3, options), LearnerOptions(optimiser="sgd", learning_rate=0.1)
            )
        outputs.append(SeedStack([learner]).on_arrays(train_one_step, [obs], mode)(obs[0].numpy())["output"])
    np.testing.assert_allclose(*outputs, atol=1e-5)
