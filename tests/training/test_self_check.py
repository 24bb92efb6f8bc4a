"""The check of captured functions and its fallback, on the CPU with simulated CUDA graphs."""

import numpy as np
import pytest
import torch
from wrapper_toys import bonuses, lines, moves, started

import deepcurio
from deepcurio.agents.self_check import _differs
from deepcurio.stacking import graphs, seed_stack
from deepcurio.wrappers.vector import CuriosityBonus

CONFIG = {
    "env": {"id": "rule_toys:RuledWalk-v0", "copies": 2},
    "steps": 60,
    "seeds": 2,
    "device": "cpu",
    "controller": {"hidden": [], "warmup": 4, "batch_size": 4, "replay_size": 90, "n_step": 1}
    | {"double": False, "train_every": 7, "target_every": 18},
    "evaluation": {"episodes": 2, "max_steps": 5},
    "log": {"trace": True},
}


class SimulatedGraphPool:
    """Replays a graph by calling its function. `faults` maps a capture's index to a faulty `capture`."""

    device = torch.device("cpu")

    def __init__(self):
        self.faults, self.capture_count = {}, 0

    def warm_up(self, function):
        function()

    def capture(self, function):
        fault = self.faults.get(self.capture_count)
        self.capture_count += 1
        return fault(function) if fault else function


def fail_capture(function):
    raise RuntimeError("operation not permitted when stream is capturing")


def capture_empty_graph(function):
    return lambda: None


def capture_stale_inputs(function):
    """Every replay reads the arguments that the capture had."""
    inputs = function.__self__.inputs.data
    captured = inputs.clone()
    return lambda: (inputs.copy_(captured), function())


@pytest.fixture
def pool(monkeypatch):
    """Every stack uses it, and "compiled" code is the graph that Inductor would be given."""
    pool = SimulatedGraphPool()
    monkeypatch.setattr(seed_stack, "create_graph_pool", lambda device: pool)
    monkeypatch.setattr(seed_stack.SeedStack, "remember", lambda stack, facts: None)
    monkeypatch.setattr(graphs, "_inductor", lambda module, examples: module.forward)
    return pool


@pytest.fixture(scope="module")
def eager_run(tmp_path_factory):
    return deepcurio.train(CONFIG, tmp_path_factory.mktemp("eager"), ["execution=eager"], progress=False)


def assert_same_results(actual, expected):
    np.testing.assert_equal(actual.trace["action"], expected.trace["action"])
    assert actual.evaluations.equals(expected.evaluations)
    for name, weight in expected.weights.items():
        np.testing.assert_allclose(actual.weights[name], weight, atol=1e-6, err_msg=name)


def test_check_changes_no_result_and_no_graph_is_captured_later(train, eager_run, pool, warnings_logged):
    run = train(CONFIG, "execution=compiled")
    assert (run.info["execution"], run.info["loop"], warnings_logged) == ("compiled", "device", [])
    assert pool.capture_count == len(["tick", "learn", "refresh_targets", "greedy"])
    assert_same_results(run, eager_run)


def mark_thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


@pytest.mark.parametrize(
    ("requested", "faults", "execution", "message"),
    [
        ("traced", {1: capture_empty_graph}, "eager", "`learn` and its eager version differ"),
        mark_thorough("traced", {0: fail_capture}, "eager", "not permitted when stream is capturing"),
        mark_thorough("traced", {0: capture_stale_inputs}, "eager", "`observe` and its eager version"),
        mark_thorough("traced", {2: capture_empty_graph}, "eager", "`refresh_targets` and its eager"),
        mark_thorough("traced", {3: capture_empty_graph}, "eager", "`greedy` and its eager version"),
        mark_thorough("compiled", {0: capture_empty_graph}, "compiled", "they step in NumPy"),
        mark_thorough("compiled", dict.fromkeys((0, 1), fail_capture), "traced", "Compiling failed"),
        mark_thorough("compiled", dict.fromkeys(range(12), capture_empty_graph), "eager", "Mismatch"),
    ],
)
def test_faulty_graph_falls_back(
    train, eager_run, pool, warnings_logged, requested, faults, execution, message
):
    pool.faults = faults
    run = train(CONFIG, f"execution={requested}")
    assert (run.info["execution"], run.config["execution"], run.info["loop"]) == (
        execution,
        execution,
        "host",
    )
    (warning,) = warnings_logged
    assert message in warning
    assert_same_results(run, eager_run)


@pytest.mark.thorough
def test_check_changes_no_result_of_a_recurrent_controller(train, pool, warnings_logged):
    controller = {"name": "pqn", "hidden": [8], "recurrent": 4, "rollout": 40, "minibatches": 2}
    config = CONFIG | {"controller": controller, "curiosity": ["count", "rnd"], "steps": 170}
    assert_same_results(train(config, "execution=traced"), train(config, "execution=eager"))
    assert not warnings_logged


@pytest.mark.parametrize(
    "fault",
    [
        capture_empty_graph,
        mark_thorough(fail_capture),
        mark_thorough(capture_stale_inputs),
        mark_thorough(None),
    ],
)
def test_wrapper_checks_its_graphs(pool, warnings_logged, fault):
    def compute_rewards(execution):
        return bonuses(started(CuriosityBonus(lines(2), "count", execution=execution)), moves(9, 2))

    pool.faults = {0: fault}
    np.testing.assert_array_equal(compute_rewards("traced"), compute_rewards("eager"))
    assert ["`execution: eager`" in warning for warning in warnings_logged] == [True] * bool(fault)


def test_only_a_small_fraction_of_integers_may_differ():
    """Among many environments, rounding decides some argmax in every step."""
    expected, indices = torch.ones(1000, dtype=torch.int64), torch.arange(1000)
    results = [_differs(expected + (indices < count), expected, None, 0.005) for count in (5, 6)]
    assert results == [False, True]
    # Entries that the step leaves alone, such as most of a table, do not count.
    initial = expected - (indices < 10).long()
    assert _differs(expected + (indices < 1), expected, initial, 0.005)
