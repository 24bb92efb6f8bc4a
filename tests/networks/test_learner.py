import copy
import math

import pytest
import torch
from torch import nn
from toys import task

from deepcurio.networks.heads import Dueling, NetworkOptions
from deepcurio.networks.learner import Learner, LearnerOptions

pytestmark = pytest.mark.usefixtures("float64")


@pytest.mark.parametrize(("name", "reference"), [("adam", torch.optim.Adam), ("sgd", torch.optim.SGD)])
def test_steps_and_clipping_match_torch(name, reference):
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
    theirs = copy.deepcopy(ours)
    learner = Learner(ours, LearnerOptions(optimiser=name, learning_rate=0.05, max_grad_norm=1.0))
    optimiser = reference(theirs.parameters(), lr=0.05)
    for x in torch.randn(20, 5, 3):
        with torch.no_grad():
            learner.learn(lambda network, x=x: (network(x) - 1).square().mean())
        optimiser.zero_grad()
        (theirs(x) - 1).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-5, rtol=0)


@torch.no_grad()
@pytest.mark.parametrize(("target", "growth"), [(3.0, 0.01), (-3.0, -0.01)])
def test_autostep_speeds_up_when_errors_agree_and_slows_when_they_do_not(target, growth):
    line = nn.Linear(1, 1, bias=False)
    line.weight.zero_()
    learner = Learner(line, LearnerOptions(optimiser="autostep", learning_rate=0.1))
    for y in (2.0, target):
        learner.learn(lambda network, y=y: (y - network(torch.ones(1))).square().sum() / 2)
    assert line.weight.item() == pytest.approx(0.2 + 0.1 * math.exp(growth) * (target - 0.2))


@torch.no_grad()
def test_autostep_never_overshoots():
    line = nn.Linear(1, 1, bias=False)
    learner = Learner(line, LearnerOptions(optimiser="autostep", learning_rate=5.0, max_grad_norm=None))
    learner.learn(lambda network: (6 - network(torch.tensor([2.0]))).square().sum() / 2)
    assert line.weight.item() == pytest.approx(3)


def test_dueling_centres_the_advantages():
    network = Dueling(task(), NetworkOptions(hidden=[], bias=False))
    network.layers[0].weight.data[0] = torch.tensor([10.0, 1.0, 5.0])
    assert network(torch.tensor([0])).tolist() == [[8, 12]]
