"""A run that cannot fit is refused with the key that is responsible."""

from types import SimpleNamespace

import pytest
import torch
from gymnasium import spaces

from deepcurio import ConfigError, load_config
from deepcurio.agents.memory_budget import check_memory, estimate_seed_bytes, outline_of
from deepcurio.transition import Task

BASE = {"env": {"id": "CartPole-v1"}, "steps": 1}


def build_outline(overrides, env_count=4):
    config, task = load_config(BASE, overrides), Task(spaces.Box(-1, 1, (4,)), 2, env_count)
    return outline_of(config, task), config, task


def mark_thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


@pytest.mark.parametrize(
    ("override", "env_count", "key"),
    [
        ("curiosity={name: ngu, memory: 100000}", 16, "curiosity.memory"),
        mark_thorough("curiosity={name: ngu, memory: 1000}", 4096, "env.copies"),
        mark_thorough("curiosity=[count, {name: ngu, memory: 100000}]", 4, "curiosity.1.memory"),
        mark_thorough(
            "curiosity={name: count, predictor: {capacity: 6e7}}", 4, "curiosity.predictor.capacity"
        ),
        mark_thorough(
            "curiosity={name: rnd, predictor: {hidden: [9999, 9999]}}", 4, "curiosity.predictor.hidden"
        ),
        mark_thorough(
            "curiosity={name: e3b, predictor: {feature_size: 9999}}", 4, "curiosity.predictor.feature_size"
        ),
        mark_thorough("controller.hidden=[9999, 9999]", 4, "controller.hidden"),
        mark_thorough("controller={name: pqn, rollout: 4096}", 32, "controller.rollout"),
        mark_thorough("controller.replay_size=100000", 4, "controller.replay_size"),
    ],
)
def test_error_names_the_responsible_key(monkeypatch, override, env_count, key):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**6))
    with pytest.raises(ConfigError, match="the run needs") as raised:
        check_memory(*build_outline([override], env_count), "cpu")
    assert raised.value.key == key


def test_gpu_estimate_includes_the_graph_pool_and_the_snapshots():
    """Each extra byte of state is held twice on a CPU. A GPU adds one in the pool and three in snapshots."""
    outline, _, task = build_outline([])
    before = [estimate_seed_bytes(outline, task, on_gpu) for on_gpu in (False, True)]
    outline.register_buffer("extra", torch.empty(1000, dtype=torch.uint8, device="meta"))
    after = [estimate_seed_bytes(outline, task, on_gpu) for on_gpu in (False, True)]
    assert (after[0] - before[0], after[1] - before[1]) == (2000, 6000)
