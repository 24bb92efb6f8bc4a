import pytest
import torch
from torch import nn

from deepcurio import ConfigError
from deepcurio.networks.learner import Learner, LearnerOptions
from deepcurio.stacking.seed_stack import SeedStack


class Tally(nn.Module):
    def __init__(self, start):
        super().__init__()
        self.register_buffer("in_place", torch.tensor(start))
        self.register_buffer("rebound", torch.tensor(start))

    def forward(self, x):
        self.in_place += x
        self.rebound = self.rebound * x
        return {"sum": self.in_place + self.rebound}


@pytest.mark.parametrize("how", ["eager", "traced", "compiled"])
def test_each_member_keeps_its_own_state_however_it_is_written(how):
    stack, x = SeedStack([Tally(1.0), Tally(10.0)]), torch.tensor([2.0, 3.0])
    call = stack.prepare(Tally.forward, [x], how)
    assert call(x)["sum"].tolist() == [3 + 2, 13 + 30]
    assert call(x)["sum"].tolist() == [5 + 4, 16 + 90]


class Forgetful(Tally):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return {"y": x * self.calls}


def test_state_that_tracing_would_freeze_is_refused():
    with pytest.raises(ConfigError, match=r"Forgetful\.calls: .* register_buffer"):
        SeedStack([Forgetful(0.0)]).prepare(Forgetful.forward, [torch.ones(1)], "traced")


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.layer = function, nn.Linear(2, 2)

    def forward(self, x):
        return self.function(self.layer(x))


@pytest.mark.parametrize("how", ["eager", "traced"])
@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x if x.sum() > 0 else -x, "branches on a tensor"),
        (lambda x: x / x.max().item(), "takes a number"),
        (lambda x: x[x > 0].sum(), "the shape of its result"),
        (lambda x: torch.from_numpy(x.numpy()), "leaves torch"),
        (nn.Dropout(), "draws random numbers"),
        (nn.BatchNorm1d(2), "batch norm"),
        (lambda x: torch.zeros(3, 2).copy_(x), "Build new tensors"),
    ],
)
def test_a_network_that_cannot_be_stacked_is_told_why(function, cause, how):
    stack, x = (
        SeedStack([Learner(Applying(function), LearnerOptions()) for _ in range(2)]),
        torch.ones(2, 3, 2),
    )
    with pytest.raises(ConfigError, match=rf"test_stacking\.py, line \d+: `.+` cannot be stacked.*{cause}"):
        stack.prepare(lambda learner, x: {"loss": learner.learn(lambda net: net(x).sum())}, [x], how)(x)


def test_an_ordinary_bug_keeps_its_traceback():
    with pytest.raises(RuntimeError, match="size"):
        SeedStack([Applying(nn.Linear(5, 1))]).call(Applying.forward, torch.ones(1, 3, 2))


def test_a_plain_tensor_that_differs_between_seeds_is_refused():
    with pytest.raises(ConfigError, match=r"Applying\.function: .* register_buffer"):
        SeedStack([Applying(torch.tensor(0)), Applying(torch.tensor(1))])
