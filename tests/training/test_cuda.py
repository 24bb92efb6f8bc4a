"""The GPU's path against the CPU's, and the promises about seeds and resuming on it. Skipped without one."""

import gc

import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from precision_settings import USER_SETTINGS, apply_user_settings, get_precision_settings
from toys import Tripwire, every_part
from wrapper_toys import bonuses, lines, moves, started

import deepcurio
from deepcurio.agents.machine import built_agents
from deepcurio.agents.memory_budget import estimate_seed_bytes, outline_of
from deepcurio.environments.ruled import RuledBatch
from deepcurio.stacking.cuda_graphs import GraphedFunction, GraphPool
from deepcurio.training.launch import with_domain
from deepcurio.wrappers.vector import CuriosityBonus

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

BASE = {
    "env": {"id": "CartPole-v1"},
    "steps": 400,
    "seeds": 3,
    "device": "cuda",
    "checkpoint_every": 120,
    "controller": {"warmup": 40, "train_every": 2, "replay_size": 300, "target_every": 52, "epsilon": 0.2},
    "evaluation": {"episodes": 2, "max_steps": 20},
    "log": {"trace": True, "every": 100},
}
ROOMS = "{id: deepcurio/NoisyRooms%s-v0, kwargs: {rooms: 1, room_size: 4}, wrappers: 'toys:Tripwire'}"
FAST = pytest.mark.parametrize("how", ["traced", "compiled"])


def assert_same(first, second):
    np.testing.assert_equal((first.weights, first.trace), (second.weights, second.trace))
    for name in ("episodes.csv", "evaluations.csv", "metrics.csv"):
        assert (first.path / name).read_bytes() == (second.path / name).read_bytes(), name


@FAST
def test_every_part_agrees_with_the_cpu(train, how):
    config = BASE | {"curiosity": every_part(), "shaping": "value", "precision": "float64"}
    gpu, cpu = train(config, f"execution={how}"), train(config, "device=cpu", "execution=traced")
    assert gpu.config["execution"] == how
    for name, column in cpu.trace.items():
        np.testing.assert_allclose(gpu.trace[name], column, atol=1e-6, err_msg=name)
    np.testing.assert_allclose(gpu.metrics, cpu.metrics, atol=1e-6)


@FAST
@pytest.mark.parametrize("pixels", ["", "Pixels"])
def test_a_resumed_run_is_the_unbroken_one(tmp_path, train, pixels, how):
    settings = [f"env={ROOMS % pixels}", "curiosity=[model_error, ude]", f"execution={how}"]
    Tripwire.arm(1000, ZeroDivisionError)
    with pytest.raises(ZeroDivisionError):
        deepcurio.train(BASE, tmp_path / "broken", settings, progress=False)
    resumed = deepcurio.train(BASE, tmp_path / "broken", settings, progress=False)
    assert resumed.info["resumes"][0]["step"] == 240
    assert_same(resumed, train(BASE, *settings))


@pytest.mark.parametrize("env", ["deepcurio/NoisyRooms-v0", "MiniGrid-LavaGapS5-v0", "CartPole-v1"])
def test_environments_on_the_gpu_agree_with_numpy_and_resume(tmp_path, train, env):
    settings = [f"env.id={env}", "steps=2400", "log.every=300", "checkpoint_every=900", "precision=float64"]
    gpu, cpu = (
        train(BASE, *settings, "execution=compiled"),
        train(BASE, *settings, "device=cpu", "execution=traced"),
    )
    assert (gpu.info["loop"], cpu.info["loop"]) == ("device", "host")
    for name, column in cpu.trace.items():
        np.testing.assert_allclose(gpu.trace[name][:, :300], column[:, :300], atol=1e-5, err_msg=name)
    for steps in (1000, 2400):
        settings.append(f"steps={steps}")
        resumed = deepcurio.train(
            BASE, tmp_path / "resumed", [*settings, "execution=compiled"], progress=False
        )
    assert_same(resumed, gpu)


@FAST
def test_q_lambda_with_a_memory_agrees_with_the_cpu(train, how):
    controller = {"name": "pqn", "recurrent": 8, "rollout": 10, "temperature": 0.1, "epsilon": 0.2}
    config = BASE | {
        "controller": controller,
        "curiosity": "model_error",
        "steps": 1920,
        "precision": "float64",
    }
    gpu, cpu = train(config, f"execution={how}"), train(config, "device=cpu", "execution=traced")
    for name, column in cpu.trace.items():
        np.testing.assert_allclose(gpu.trace[name], column, atol=1e-6, err_msg=name)
    assert gpu.evaluations.equals(cpu.evaluations)


@FAST
def test_a_watcher_changes_no_action(train, how):
    plain, watched = (train(BASE, f"execution={how}", *x) for x in ([], ["curiosity={name: ude, weight: 0}"]))
    for name in ("action", "controller/q_mean"):
        np.testing.assert_array_equal(plain.trace[name], watched.trace[name])


@FAST
def test_a_seed_acts_the_same_alone_and_in_a_group(train, how):
    settings = ["curiosity=model_error", "precision=float64", f"execution={how}"]
    group, alone = train(BASE, *settings, "seeds=[4, 9, 2]"), train(BASE, *settings, "seeds=[9]")
    np.testing.assert_array_equal(group.trace["action"][1], alone.trace["action"][0])


def test_a_run_from_the_gpu_plays_anywhere(train):
    run = train(BASE, "execution=eager", "steps=80")
    assert len(run.evaluate(2)) == 6
    assert run.policy()(np.zeros(4, np.float32)) in (0, 1)


def compute_wrapper_rewards(device, execution):
    envs = lines(3, AutoresetMode.NEXT_STEP)
    env = CuriosityBonus(envs, ["icm", "ngu", "count"], batch_size=8, device=device, execution=execution)
    return bonuses(started(env), moves(30, 3))


@FAST
def test_wrapper_rewards_match_the_cpu(how, warnings_logged):
    """On the last GPU, which is not the current one if there are several, and on a stream of the caller's."""
    device = f"cuda:{torch.cuda.device_count() - 1}"
    with torch.cuda.stream(torch.cuda.Stream()):
        actual = compute_wrapper_rewards(device, how)
    np.testing.assert_allclose(actual, compute_wrapper_rewards("cpu", "eager"), rtol=1e-2, atol=1e-3)
    assert not warnings_logged


@pytest.mark.parametrize("execution", ["eager", "traced"])
def test_user_precision_settings_change_no_result(train, execution):
    overrides = [f"env={ROOMS % 'Pixels'}", "precision=float32", "steps=80", f"execution={execution}"]
    expected_run = train(BASE, *overrides)
    expected_rewards = compute_wrapper_rewards("cuda", execution)
    for name in USER_SETTINGS:
        with apply_user_settings(name):
            settings = get_precision_settings()
            assert_same(train(BASE, *overrides), expected_run)
            np.testing.assert_array_equal(compute_wrapper_rewards("cuda", execution), expected_rewards)
            assert get_precision_settings() == settings


@pytest.mark.parametrize(
    ("requested", "failure_count", "expected"), [("traced", 1, "eager"), ("compiled", 2, "traced")]
)
def test_failed_capture_falls_back(train, monkeypatch, warnings_logged, requested, failure_count, expected):
    """A compiled run makes two attempts: with the environment's rules, and without them."""
    run_function, failures = GraphedFunction._run, [True] * failure_count

    def synchronize_during_capture(function):
        run_function(function)
        if torch.cuda.is_current_stream_capturing() and failures and failures.pop():
            function.outputs.data.sum().item()

    expected_run = train(BASE, f"execution={expected}")
    monkeypatch.setattr(GraphedFunction, "_run", synchronize_during_capture)
    run = train(BASE, f"execution={requested}")
    assert (run.info["execution"], run.info["loop"], len(warnings_logged)) == (expected, "host", 1)
    assert_same(run, expected_run)
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
    assert torch.rand(1, device="cuda") < 1  # It raises while the generator is in capture mode.


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_empty_graph_is_detected(train, monkeypatch, warnings_logged):
    capture = GraphPool.capture
    monkeypatch.setattr(GraphPool, "capture", lambda pool, function: capture(pool, lambda: None))
    run = train(BASE, "execution=traced")
    assert run.info["execution"] == "eager"
    assert "Mismatch" in warnings_logged[0]
    assert_same(run, train(BASE, "execution=eager"))


def test_graphs_share_one_pool_within_the_memory_estimate():
    overrides = [
        "execution=compiled",
        "seeds=64",
        "controller.train_every=7",
        "controller.hidden=[1024, 1024]",
    ]
    config, domain = with_domain(deepcurio.load_config(BASE, overrides))
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    baseline_bytes = torch.cuda.memory_reserved()
    with built_agents(config, domain.task, envs=RuledBatch(domain, config.seeds)) as (_, agents):
        step = 0
        while step < 3000:
            agents.on_device.start(step, 100, bool)
            step = int(agents.on_device.finish().steps[-1])
        graphs = agents.stack.graph_pool.graphs
        assert len(graphs) == len(["tick", "learn", "refresh_targets", "greedy"])
        assert len({graph.pool() for graph in graphs}) == 1
    estimate = 64 * estimate_seed_bytes(outline_of(config, domain.task), domain.task, on_gpu=True)
    assert estimate / 3 < torch.cuda.max_memory_reserved() - baseline_bytes < estimate


@pytest.mark.parametrize(
    "name", ["minigrid/explore", "noisy_rooms/explore_pixels", "minatar/breakout_pqn", "deep_sea/explore"]
)
def test_shipped_config_passes_the_self_check(train, warnings_logged, name):
    """Rounding, above all that of bfloat16, must not be taken for a fault."""
    overrides = ["device=cuda", "execution=compiled", "seeds=16", "steps=256", "evaluation.max_steps=20"]
    assert (train(name, *overrides).info["execution"], warnings_logged) == ("compiled", [])
