"""What a comparison relies on: nothing flows between seeds, or from a watcher to the agent."""

import numpy as np
import pytest
import torch
from toys import task

from deepcurio import load_config
from deepcurio.agents.machine import neural_agents

BASE = {
    "env": {"id": "CartPole-v1"},
    "steps": 600,
    "seeds": 3,
    "controller": {"warmup": 40, "hidden": [16], "max_grad_norm": 0.1, "epsilon": 0.2, "target_every": 50},
    "evaluation": {"episodes": 0},
    "log": {"trace": True, "every": 200},
}
MIX = "curiosity=[model_error, {name: ude, mode: learned}, learning_progress]"
WATCHERS = "{name: td_error, weight: 0}, {name: ude, mode: learned, predictor: forward_model, weight: 0}"


def assert_same_actions(first, second):
    np.testing.assert_array_equal(first.trace["action"], second.trace["action"])
    np.testing.assert_array_equal(first.trace["controller/q_mean"], second.trace["controller/q_mean"])


@pytest.mark.parametrize("paying", ["", "model_error,"])
def test_watchers_change_no_action(train, paying):
    assert_same_actions(train(BASE, f"curiosity=[{paying}]"), train(BASE, f"curiosity=[{paying} {WATCHERS}]"))


def test_a_large_watcher_does_not_change_how_the_agent_is_run(train):
    watcher = "curiosity={name: td_error, weight: 0, predictor: {hidden: [1024, 1024]}}"
    assert train(BASE, "steps=4", watcher).config["threads"] == train(BASE, "steps=4").config["threads"]


def test_a_paying_term_changes_actions(train):
    assert (train(BASE).trace["action"] != train(BASE, "curiosity=model_error").trace["action"]).any()


def test_evaluation_changes_no_action(train):
    assert_same_actions(train(BASE), train(BASE, "evaluation={every: 100, episodes: 2}"))


def test_pure_curiosity_on_a_world_model_is_blind_to_the_domain_reward(train):
    pure = ["env.id=toys:Corridor-v0", "domain_weight=0", "curiosity=model_error"]
    run = train(BASE, *pure)
    assert_same_actions(run, train(BASE, *pure, "env.kwargs.scale=-1000"))
    assert not [name for name in run.weights if name.startswith("controller.domain")]


@pytest.mark.parametrize("env", ["CartPole-v1", pytest.param("FrozenLake-v1", marks=pytest.mark.thorough)])
def test_a_seed_acts_the_same_alone_and_in_a_group(train, env):
    settings = [f"env.id={env}", MIX, "precision=float64"]
    group, alone = train(BASE, *settings, "seeds=[4, 9, 2]"), train(BASE, *settings, "seeds=[9]")
    np.testing.assert_array_equal(group.trace["action"][1], alone.trace["action"][0])
    assert (group.trace["action"][0] != group.trace["action"][1]).any()


def test_the_saved_config_repeats_the_run_bit_for_bit(train):
    first = train(BASE, MIX, "evaluation.episodes=2")
    second = train(first.path / "config.yaml")
    for name in ("config.yaml", "episodes.csv", "evaluations.csv", "metrics.csv"):
        assert (first.path / name).read_bytes() == (second.path / name).read_bytes()
    np.testing.assert_equal(first.weights, second.weights)


@pytest.mark.parametrize(
    "terms",
    [
        pytest.param("curiosity=learning_progress", marks=pytest.mark.compiled),
        pytest.param(MIX, marks=pytest.mark.slow),
        pytest.param(
            "curiosity=[ude, weight_change, {name: learning_progress, mode: lagged}]", marks=pytest.mark.slow
        ),
    ],
)
def test_compiled_traced_and_eager_runs_agree(train, terms):
    settings = [terms, "precision=float64", "steps=300"]
    eager, *others = (train(BASE, *settings, f"execution={how}") for how in ("eager", "traced", "compiled"))
    assert [run.config["execution"] for run in others] == ["traced", "compiled"]
    for run in others:
        for name, column in eager.trace.items():
            np.testing.assert_allclose(run.trace[name], column, atol=1e-8, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
def test_compiled_runs_repeat_and_ignore_watchers(train, threads):
    settings = ["env.id=FrozenLake-v1", "execution=compiled", "steps=8000", f"threads={threads}"]
    first = train(BASE, *settings, "curiosity=model_error")
    np.testing.assert_equal(first.weights, train(first.path / "config.yaml").weights)
    assert_same_actions(first, train(BASE, *settings, f"curiosity=[model_error, {WATCHERS}]"))


def test_training_restores_the_globals_of_torch(train):
    def snapshot():
        modes = torch.get_default_dtype(), torch.get_num_threads(), torch.get_deterministic_debug_mode()
        denormal = (torch.tensor(1e-38) / 10).item()
        return modes, denormal, torch.backends.mkldnn.matmul.fp32_precision, torch.get_rng_state().tolist()

    before = snapshot()
    train(BASE, "steps=8", "precision=float64", "threads=3")
    assert snapshot() == before


def large_update():
    return neural_agents(load_config(BASE, ["execution=eager", "controller.hidden=[256, 256]"]), task())


@pytest.mark.parametrize(
    ("features", "route"),
    [
        ("", "ieee"),
        ("avx512_bf16", "bf16"),
        ("avx512_bf16 amx_tile", "ieee"),
        ("avx512_bf16 avx10_2", "ieee"),
    ],
)
def test_onednn_is_allowed_bfloat16_only_where_it_will_not_use_it(monkeypatch, features, route):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features.split(), True))
    with large_update():
        assert torch.backends.mkldnn.matmul.fp32_precision == route


@pytest.mark.skipif(
    not torch.cpu.get_capabilities().get("avx512_bf16"), reason="this processor has no bfloat16"
)
def test_the_fast_matrix_route_keeps_float32_accuracy():
    a, b = torch.randn(2, 8, 128, 128, generator=torch.Generator().manual_seed(0))
    with large_update():
        assert (a @ b - a.double() @ b.double()).abs().max() < 1e-4  # bfloat16 would be off by 0.1.
