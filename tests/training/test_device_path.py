"""Environments inside the agents' step give the run that they give in NumPy."""

import signal
from itertools import count

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

import deepcurio
from deepcurio import ConfigError, load_config
from deepcurio.agents.all_seeds import NeuralAgents
from deepcurio.agents.device_steps import DeviceSteps
from deepcurio.agents.machine import built_agents
from deepcurio.environments.in_torch import check_same_in_torch
from deepcurio.environments.ruled import RuledBatch
from deepcurio.records.episodes import Episodes
from deepcurio.stacking.seed_groups import count_groups
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.training.launch import with_domain

WALK = {
    "env": {"id": "rule_toys:RuledWalk-v0", "copies": 2},
    "steps": 90,
    "seeds": [3, 0],
    "execution": "compiled",
    "controller": {"hidden": [], "warmup": 9, "train_every": 3, "target_every": 14, "batch_size": 4}
    | {"replay_size": 90, "n_step": 1, "double": False},
    "checkpoint_every": 34,
    "evaluation": {"episodes": 0},
    "log": {"trace": True, "every": 22},
}
IDS = [name for name in gymnasium.registry if name.startswith("deepcurio/")]
ENVS = [{"id": name} for name in (*IDS, "CartPole-v1", "MountainCar-v0", "Acrobot-v1")] + [
    {"id": "deepcurio/DeepSea-v0", "kwargs": {"stochastic": True, "observation": "grid"}},
    {"id": "deepcurio/NoisyRooms-v0", "kwargs": {"room_size": 4, "stimuli": [1, 0.5], "changes_at": 9}},
]


@pytest.fixture
def uncompiled(monkeypatch):
    """A compiled run takes the device path, and only its trace is run."""
    prepared = SeedStack._prepared
    monkeypatch.setattr(
        SeedStack,
        "_prepared",
        lambda *args: prepared(*("traced" if arg == "compiled" else arg for arg in args)),
    )


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    return deepcurio.train(WALK, tmp_path_factory.mktemp("host"), ["execution=traced"], progress=False)


def assert_same(first, second):
    np.testing.assert_equal((first.weights, first.trace), (second.weights, second.trace))
    assert {k: x.dtype for k, x in first.trace.items()} == {k: x.dtype for k, x in second.trace.items()}
    for name in ("episodes.csv", "metrics.csv"):
        assert (first.path / name).read_bytes() == (second.path / name).read_bytes(), name


@pytest.mark.parametrize("env", ENVS, ids=str)
def test_our_rules_give_the_same_in_torch(env):
    check_same_in_torch(with_domain(load_config({"env": env, "steps": 1}))[1].rules)


def test_a_run_is_the_same_on_the_device_even_if_stopped_and_moved(
    uncompiled, on_host, tmp_path, monkeypatch
):
    """The logs lag a stretch behind, as they do beside a GPU."""

    def run_then_signal(steps, plan, stopping):
        steps.overlaps = True
        return run(
            steps, plan, lambda: (next(calls) == 8 and signal.raise_signal(signal.SIGINT)) or stopping()
        )

    def train(*overrides):
        return deepcurio.train(WALK, tmp_path, overrides, progress=False)

    train("steps=20", "execution=traced")
    run, calls = DeviceSteps.run, count(1)
    monkeypatch.setattr(DeviceSteps, "run", run_then_signal)
    with pytest.raises(KeyboardInterrupt):
        train()
    assert_same(resumed := train(), on_host)
    assert [each["step"] for each in resumed.info["resumes"]] == [20, 20 + 2 * 8]
    assert [sitting["loop"] for sitting in resumed.sittings] == ["host", "device", "device"]


@pytest.mark.parametrize(
    "how",
    [
        pytest.param("traced", marks=pytest.mark.thorough),
        pytest.param("compiled", marks=pytest.mark.compiled),
    ],
)
def test_seeds_that_take_turns_give_the_same_run_even_if_stopped(train, tmp_path, monkeypatch, request, how):
    """Compiled, the weights are updated in place, as large ones are."""

    def run_then_signal(steps, plan, stopping):
        return run(
            steps, plan, lambda: (next(calls) == 14 and signal.raise_signal(signal.SIGINT)) or stopping()
        )

    config = WALK | {"seeds": 4, "precision": "float64", "controller": WALK["controller"] | {"hidden": [16]}}
    whole, run, calls = train(config, "execution=traced"), DeviceSteps.run, count(1)
    if how == "traced":
        request.getfixturevalue("uncompiled")
    monkeypatch.setattr("deepcurio.stacking.pieces.LARGE", 0)
    monkeypatch.setattr(NeuralAgents, "_groups", lambda _: 2)
    monkeypatch.setattr(DeviceSteps, "run", run_then_signal)
    with pytest.raises(KeyboardInterrupt):
        deepcurio.train(config, tmp_path / "turns", progress=False)
    turns = deepcurio.train(config, tmp_path / "turns", progress=False)
    assert (turns.info["loop"], turns.episodes.equals(whole.episodes)) == ("device", True)
    for name, expected in (whole.weights | whole.trace).items():
        np.testing.assert_allclose((turns.weights | turns.trace)[name], expected, atol=1e-9, err_msg=name)


def test_groups_are_the_fewest_that_fit_the_cache():
    sizes = [(32, 2**16), (32, 2**20), (12, 2**20), (7, 3 * 2**20), (257, 2**16), (8, 2**25)]
    assert [count_groups(*each) for each in sizes] == [1, 2, 1, 7, 1, 1]


@pytest.mark.compiled
@pytest.mark.parametrize("env", [WALK["env"], *ENVS[-3:], {"id": "deepcurio/NoisyRoomsPixels-v0"}], ids=str)
def test_compiled_rules_give_the_run_of_numpy(train, env, warnings_logged):
    config = WALK | {"env": env | {"time_limit": 12}, "steps": 240, "precision": "float64"}
    device, host = train(config), train(config, "execution=traced")
    assert (device.info["loop"], host.info["loop"], warnings_logged) == ("device", "host", [])
    for name, column in host.trace.items():
        np.testing.assert_allclose(device.trace[name], column, atol=1e-6, err_msg=name)
    np.testing.assert_allclose(device.metrics, host.metrics, atol=1e-6)


@pytest.mark.thorough
def test_nothing_leaves_the_device_between_logs(uncompiled):
    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **kwargs or {})
            leaves = torch.utils._pytree.tree_leaves((args, kwargs, result))
            assert all(x.is_meta for x in leaves if isinstance(x, torch.Tensor) and x.ndim), operation
            return result

    config, domain = with_domain(
        load_config(WALK | {"env": {"id": "CartPole-v1"}, "curiosity": "model_error"})
    )
    with built_agents(config, domain.task, envs=RuledBatch(domain, config.seeds)) as (_, agents):
        # A tensor on the meta device has no values, so any look at one raises.
        stack = agents.stack
        stack.tensors[:], stack.device = [x.to("meta") for x in stack.tensors], torch.device("meta")
        steps = DeviceSteps(agents.world, agents.schedule, "traced")
        with Watch():
            logs = steps.run([(0, 0), (2, 1), (1, 0)])
    assert {name: rows.shape[:2] for (name, _), rows in logs.items()} == {"": (3, 2), "learn": (3, 2)}


@given(st.integers(0, 999), st.lists(st.integers(1, 29), unique=True))
def test_episodes_are_those_of_a_plain_loop_however_the_steps_are_cut(seed, cuts):
    rng, steps, episodes = np.random.default_rng(seed), 2 * np.arange(1, 31), Episodes(3, 2)
    rewards, ended = rng.normal(size=(30, 3, 2)), rng.random((30, 3, 2)) < 0.15
    expected, running = [], dict.fromkeys(np.ndindex(3, 2), (0.0, 0))
    for time, row, copy in np.ndindex(ended.shape):
        total, length = running[row, copy][0] + rewards[time, row, copy], running[row, copy][1] + 1
        expected += [(row, steps[time], total, length)] * int(ended[time, row, copy])
        running[row, copy] = (0.0, 0) if ended[time, row, copy] else (total, length)
    stretches = zip(*(np.split(x, sorted(cuts)) for x in (steps, rewards, ended)), strict=True)
    found = [row for each in stretches for row in zip(*episodes.add(*each) or (), strict=True)]
    assert found == expected


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("reserved", "'clock' is kept for you"),
        ("one start", r"Walk.draw_starts: .*begins with \[count\]"),
        ("in place", "changes 'before' in place"),
        ("counter", "self.calls changes"),
        ("global", "global generator"),
        ("real", "gives place as float64 .* the type int64"),
        ("new", "new entry 'other'"),
        ("scalar", "gives the reward as a float"),
    ],
)
def test_faulty_rules_are_refused(train, fault, said):
    with pytest.raises(ConfigError, match=said):
        train(WALK, f"env.kwargs.fault={fault}")


@pytest.mark.parametrize("fault", ["numpy only", pytest.param("another meaning", marks=pytest.mark.thorough)])
def test_rules_that_torch_cannot_repeat_step_in_numpy(uncompiled, train, warnings_logged, fault):
    run = train(WALK, f"env.kwargs.fault={fault}", "steps=4")
    (message,) = warnings_logged
    assert (run.info["loop"], run.config["execution"], "step in NumPy" in message) == (
        "host",
        "compiled",
        True,
    )


@pytest.mark.thorough
@pytest.mark.parametrize("execution", ["traced", "compiled"])
def test_late_faults_show_on_both_paths(uncompiled, train, execution):
    with pytest.raises(ConfigError, match="outside its space"):
        train(WALK, "env.kwargs.fault=late misfit", f"execution={execution}", "steps=200")
    failed = train(WALK, "env.kwargs.fault=late nan", f"execution={execution}").info["failed_seeds"]
    assert failed == {"0": {"step": 26, "metric": "train/reward"}}
