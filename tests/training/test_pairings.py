"""Every shipped module, predictor and config, found without being listed."""

import re
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from toys import every_part, terms_on

from deepcurio import load_config, registry
from deepcurio.agents.single_seed import Agent
from deepcurio.predictors import Predictor
from deepcurio.rewards.term_list import labels
from deepcurio.rewards.term_options import TermOptions
from deepcurio.settings.config_file import shipped_configs
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.storage.checkpoints import Checkpoints
from deepcurio.transition import Task

ENVS = "CartPole-v1", "toys:Corridor-v0", "deepcurio/NoisyRoomsPixels-v0"
PAIRINGS = [
    pytest.param(
        name,
        env,
        marks=pytest.mark.slow if env != ENVS[0] else pytest.mark.thorough if name != "value" else (),
    )
    for name in registry.shipped(Predictor)
    for env in ENVS
]


def assert_every_network_was_updated(run, updates, steps):
    """Adam's 1 − β₁ᵗ counts the updates. A module, and a predictor on the stream, learn at every step."""
    config, checkpoint = load_config(run.config), Checkpoints(run.path).newest()
    predictors = list(dict.fromkeys(term.predictor for term in config.curiosity))
    on_stream = [
        f"curiosity.sources.{at}." for at, x in enumerate(predictors) if dict(x).get("learn_from") == "stream"
    ]
    state = checkpoint.section("agents/optimiser")
    for name in [name for name in state if name.endswith(".mean") and state[name].size]:
        count = steps if name.startswith(("curiosity.terms.", *on_stream)) else updates
        np.testing.assert_allclose(state[f"{name}_mass"], 1 - 0.9**count, rtol=1e-5, err_msg=name)
    for value in config.value_weights if config.controller.name == "dqn" else ["q"]:
        assert run.metrics[f"loss/{value}"].iloc[-1] >= 0


@pytest.mark.parametrize(("predictor", "env"), PAIRINGS)
def test_every_fitting_module_pays_finite_changing_rewards(train, predictor, env):
    terms = terms_on(predictor)
    config = {"env": {"id": env}, "steps": 240, "seeds": 2, "curiosity": terms, "controller": {"warmup": 20}}
    if "Pixels" in env:
        config["env"]["kwargs"] = {"rooms": 1, "room_size": 4, "tile": 3}
        config["controller"] |= {"batch_size": 4, "train_every": 20, "replay_size": 200}
    run = train(config, "log.trace=true", "evaluation.episodes=0")
    rewards = {name: x for name, x in run.trace.items() if re.fullmatch("curiosity/.*/reward", name)}
    assert len(rewards) == len(terms)
    assert all(np.isfinite(reward).all() for reward in rewards.values())
    assert {name for name, reward in rewards.items() if reward.std() == 0} <= {"curiosity/constant/reward"}
    assert run.info["status"] == "finished"


@pytest.mark.parametrize("env", ["toys:Corridor-v0", "toys:Cue-v0"])
def test_every_part_runs_on_codes_and_on_pictures(train, env):
    config = {"env": {"id": env}, "steps": 8, "curiosity": every_part(), "evaluation": {"episodes": 0}}
    run = train(config, "controller={warmup: 4, batch_size: 4, replay_size: 8}", "execution=eager")
    assert run.info["status"] == "finished"
    assert_every_network_was_updated(run, updates=1, steps=2)


@pytest.mark.compiled
@pytest.mark.parametrize("trained", [True, False])
def test_every_part_does_the_same_when_compiled(train, warnings_logged, trained):
    """In two halves, which two cores can compile side by side."""
    terms = [term for term in every_part() if TermOptions.parse(term).predictor.part.trained == trained]
    config = {"env": {"id": "CartPole-v1"}, "steps": 300, "seeds": 2, "curiosity": terms}
    settings = "controller.warmup=20", "precision=float64", "log.trace=true"
    compiled, traced = (train(config, *settings, f"execution={how}") for how in ("compiled", "traced"))
    assert (compiled.config["execution"], traced.config["execution"]) == ("compiled", "traced"), (
        warnings_logged
    )
    for name, column in traced.trace.items():
        np.testing.assert_allclose(compiled.trace[name], column, atol=1e-6, err_msg=name)
    for name, weight in traced.weights.items():
        np.testing.assert_allclose(compiled.weights[name], weight, atol=1e-6, err_msg=name)


@pytest.mark.compiled
def test_tables_that_fill_do_the_same_when_compiled_and_checked(train, monkeypatch, warnings_logged):
    """In float32, and as on a release of torch that is not known to be sound."""
    monkeypatch.setattr("deepcurio.stacking.graphs.TESTED_TORCH", ())
    terms = [
        {"name": "count", "look_ahead": True, "predictor": {"capacity": 100}},
        {"name": "episodic_count", "memory": 8},
        {"name": "surprise", "predictor": {"given": "state_action", "events": 50, "capacity": 100}},
    ]
    config = {"env": {"id": "CartPole-v1"}, "steps": 300, "seeds": 2, "curiosity": terms}
    settings = "controller.epsilon=1", "controller.warmup=20", "log.trace=true"
    compiled, traced = (train(config, *settings, f"execution={how}") for how in ("compiled", "traced"))
    assert compiled.config["execution"] == "compiled", warnings_logged
    assert len(warnings_logged) == 2 * 4  # Each run fills its four tables.
    for name in [name for name in traced.trace if name.endswith(("/reward", "_used"))]:
        np.testing.assert_allclose(compiled.trace[name], traced.trace[name], rtol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    "controller",
    ["dqn", pytest.param({"name": "pqn", "recurrent": 4, "temperature": 1}, marks=pytest.mark.thorough)],
    ids=str,
)
def test_no_part_leaves_a_tensor_on_the_cpu(controller):
    """The meta device stands in for a GPU: it refuses to mix with tensors from elsewhere."""
    config = load_config(
        {"env": {"id": "any"}, "steps": 1, "curiosity": every_part(), "controller": controller}
    )
    stack = SeedStack([Agent(config, Task(spaces.Box(-1, 1, (3,)), 2, 4), seed=0)], "meta")
    with torch.device("meta"):
        obs, reward, flags = torch.ones(1, 4, 3), torch.ones(1, 4), torch.ones(1, 4) > 0
    logs = stack.call(Agent.observe, obs, reward, obs, flags, flags)
    for routine in stack.template.controller.schedule:
        logs |= stack.call(partial(Agent.perform, routine=routine))
    assert all(x.is_meta for x in logs.values())


@pytest.mark.parametrize("name", shipped_configs())
def test_a_shipped_config_runs(train, name):
    brief = ["steps=32", "seeds=2", "evaluation.max_steps=5"]
    controller = getattr(load_config(name).controller, "name", None)
    if controller == "pqn":
        brief += [
            "env.copies=8",
            "env.levels=null",
            "controller.rollout=2",
            "evaluation.episodes=2",
            "execution=eager",
        ]
    if controller == "dqn":
        brief += [
            "controller.warmup=8",
            "controller.replay_size=100",
            "controller.batch_size=8",
            "execution=eager",
        ]
    run = train(name, *brief)
    assert (run.info["status"], run.info["steps"]) == ("finished", 32)
    config = load_config(run.config)
    assert all(f"curiosity/{label}/reward" in run.metrics for label in labels(config.curiosity))
    assert run.metrics.filter(regex="^actions/").sum(axis=1).tolist() == pytest.approx([1] * len(run.metrics))
    if controller == "pqn":
        assert_every_network_was_updated(run, 2 * config.controller.epochs * config.controller.minibatches, 4)
    if controller == "dqn":
        every, copies = config.controller.train_every, config.env.copies
        assert_every_network_was_updated(run, 32 // every - 8 // every, 32 // copies)
