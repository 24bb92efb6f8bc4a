"""Rewrites for speed keep the results of the plain code."""

from functools import partial

import pytest
import sympy
import torch
from torch import nn

from deepcurio.networks.learner import Learner, LearnerOptions
from deepcurio.stacking import pieces, products, tuning
from deepcurio.stacking.graphs import Recording
from deepcurio.stacking.seed_stack import SeedStack

aten = torch.ops.aten


@pytest.fixture(autouse=True)
def small_counts_as_large(monkeypatch):
    for module in (pieces, products):
        monkeypatch.setattr(module, "LARGE", 0)


def tuned(recording):
    tuning.tune(recording.module.graph, torch.device("cpu"))
    recording.module.recompile()
    return recording


def operations(recording):
    return {getattr(node.target, "overloadpacket", None) for node in recording.module.graph.nodes}


@pytest.mark.parametrize(
    ("seeds", "rows", "inner", "columns", "transposed", "as_sums"),
    [
        (3, 20, 4, 17, True, True),
        (1, 20, 2, 17, False, True),
        (3, 20, 17, 3, True, True),
        (3, 4, 20, 17, False, True),
        (1, 8, 130, 17, True, True),
        (3, 20, 18, 17, True, False),
    ],
)
def test_only_thin_products_become_sums(seeds, rows, inner, columns, transposed, as_sums):
    a, b = torch.randn(seeds, rows, inner), torch.randn(seeds, inner, columns)
    b = b.mT.contiguous().mT if transposed else b
    recording = tuned(Recording(lambda state, _: {"y": state[0].sin() @ state[1]}, [a, b], []))
    assert bool(operations(recording) & {aten.mm, aten.bmm}) != as_sums
    torch.testing.assert_close(recording()["y"], a.sin() @ b, atol=1e-4, rtol=0)


def learners(optimiser):
    torch.manual_seed(0)
    networks = [nn.Sequential(nn.Linear(3, 20), nn.ReLU(), nn.Linear(20, 2)) for _ in range(2)]
    options = LearnerOptions(optimiser=optimiser, learning_rate=0.05, max_grad_norm=0.1)
    return SeedStack([Learner(network, options, slow=True) for network in networks])


def two_updates(learner, x):
    """The weights are read before, between and after the updates, so that a misplaced write shows."""
    learner.follow(0.5)
    learner.slow[2].weight.copy_(learner.network[2].weight)
    logs = {"before": learner.network[2].weight.sum()}
    for name in ("first", "second"):
        logs[name] = learner.learn(lambda network: (network(x) - 1).square().mean())
    return logs | {"after": learner.network(x)}


def assert_same_updates(stack, call, optimiser):
    plain = learners(optimiser)
    for x in torch.randn(3, 2, 16, 3):
        torch.testing.assert_close(call(x), plain.call(two_updates, x))
        torch.testing.assert_close(stack.state, plain.state)


@pytest.mark.parametrize("optimiser", ["adam", "sgd", "autostep"])
def test_an_update_in_pieces_is_the_same_update(optimiser):
    stack = learners(optimiser)
    recording = tuned(Recording(partial(stack._mapped, two_updates), stack.tensors, [torch.zeros(2, 16, 3)]))
    assert aten.split_with_sizes not in operations(recording)
    assert_same_updates(stack, recording, optimiser)


@pytest.mark.compiled
def test_a_compiled_update_writes_in_place_and_after_all_reads():
    stack = learners("adam")
    homes = {name: stack.state[name] for name in ("network.0.weight", "optimiser.mean")}
    assert_same_updates(stack, stack.prepare(two_updates, [torch.zeros(2, 16, 3)], "compiled"), "adam")
    assert all(stack.state[name] is home for name, home in homes.items())


def test_a_split_whose_parts_read_each_others_targets_is_left_whole():
    def swapping(state, _):
        left, right = state
        first, second = (2 * torch.cat([right, left], 1)).split([3, 3], 1)
        left.add_(first)
        right.add_(second)
        return {}

    state = [torch.ones(2, 3), torch.full((2, 3), 10.0)]
    tuned(Recording(swapping, state, []))()
    assert [tensor.unique().item() for tensor in state] == [21, 12]


def test_only_linear_indices_skip_simplification():
    x, y = sympy.symbols("x y")
    index, simplify = 64 * x + 8 * y + 3, sympy.simplify
    with tuning.quick_algebra():
        assert sympy.simplify(index) is index
        assert sympy.simplify((x * x + x) / x) == x + 1
    assert sympy.simplify is simplify
