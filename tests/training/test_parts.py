"""A part does what it says, or is refused before anything is written."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from faulty_parts import DRAWS
from gymnasium import spaces
from toys import every_part, task

import deepcurio
from deepcurio import ConfigError, load_config
from deepcurio.agents.machine import built_agents, check_parts
from deepcurio.agents.part_checks import check_users_code
from deepcurio.agents.single_seed import Agent

TINY = {
    "env": {"id": "toys:Still-v0", "copies": 2},
    "steps": 6,
    "seeds": 2,
    "execution": "eager",
    "controller": {"hidden": [], "batch_size": 3, "replay_size": 8},
    "evaluation": {"episodes": 0},
    "log": {"trace": True},
}


def own(name, **options):
    return {"name": f"faulty_parts:{name}", "label": "own"} | options


def check(term, space=None, **more):
    config, on = load_config(TINY | {"curiosity": term} | more), task(space, copies=2)
    check_parts(Agent(config, on, 0), config, on)


def paid(run):
    return run.trace["curiosity/own/reward"][..., 0]


@pytest.mark.parametrize("draw", DRAWS)
def test_a_draw_on_the_host_is_refused(draw):
    with pytest.raises(ConfigError, match=r"faulty_parts\.py: .*(draws from|reads the clock).*Draws"):
        check(own("Drawing", draw=draw))


@pytest.mark.parametrize("how", ["eager", "traced", "compiled"])
def test_it_is_refused_in_every_execution_and_nothing_is_written(train, tmp_path, how):
    with pytest.raises(ConfigError, match=r"draws from `np\.random`"):
        train(TINY | {"curiosity": own("Drawing")}, f"execution={how}")
    assert not [*tmp_path.iterdir()]


def test_a_potential_that_draws_is_refused():
    with pytest.raises(ConfigError, match="random_potential draws"):
        check(None, shaping="faulty_parts:random_potential")


@pytest.mark.parametrize("draw", ["numpy", "python"])
def test_a_draw_in_init_is_seeded_and_leaves_the_users_generators_alone(train, draw):
    config = TINY | {"curiosity": own("DrawingOnce", draw=draw)}
    np.random.seed(0), random.seed(0)
    both = paid(train(config))[:, 0]
    assert (np.random.rand(), random.random()) == (np.random.RandomState(0).rand(), random.Random(0).random())
    assert both[0] != both[1] == paid(train(config, "seeds=[1]"))[0, 0]


@pytest.mark.parametrize("draw", ["shared", "fresh", "fresh python"])
def test_a_draw_in_init_that_has_no_seed_is_refused(draw):
    with pytest.raises(ConfigError, match=r"DrawingOnce\.pay: this differs each time"):
        check(own("DrawingOnce", draw=draw))


def test_a_draw_in_a_plain_attribute_is_refused(train):
    with pytest.raises(ConfigError, match=r"KeepingAFloat\.offset: .* register_buffer"):
        train(TINY | {"curiosity": own("KeepingAFloat")})


@pytest.mark.parametrize(
    ("term", "name"),
    [
        (own("Layered"), "Layered.layer.weight"),
        (own("Layered", layer="forgotten"), "Layered.learner.network.weight"),
        ({"name": "model_error", "predictor": "faulty_parts:Untrained"}, "Untrained.guess"),
    ],
)
def test_a_parameter_that_nothing_trains_is_refused(term, name):
    with pytest.raises(ConfigError, match=rf"{name}: nothing trains .* Learner .*requires_grad_\(False\)"):
        check(term)


def test_a_learner_trains_a_modules_layer_and_a_frozen_one_stays(train):
    """A step of ⅛ on the weight and the bias halves the error, and so quarters its square."""
    trained, frozen = (
        paid(train(TINY | {"curiosity": own("Layered", layer=x)})) for x in ("trained", "frozen")
    )
    np.testing.assert_allclose(trained[:, 1:] / trained[:, :-1], 0.25, rtol=1e-4)
    assert (frozen == frozen[:, :1]).all()


def test_a_saved_run_is_taken_as_it_is():
    with built_agents(load_config(TINY | {"curiosity": own("Layered")}), task(copies=2), "playback") as built:
        assert "curiosity.terms.0.module.layer.weight" in built[1].state()["learned"]


def test_the_manuals_module_learns_and_its_predictor_draws_for_each_seed_and_step(
    train, tmp_path, monkeypatch
):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")
    (tmp_path / "manual.py").write_text("\n\n".join(re.findall(r"```python\n(.*?)```", page, re.S)))
    monkeypatch.syspath_prepend(tmp_path)
    term = {"name": "manual:Unforeseen", "label": "own", "predictor": "manual:VariationalModel"}
    config = TINY | {"curiosity": term, "controller": {"hidden": [], "warmup": 6, "train_every": 1}}
    run = train(config, "steps=10")
    # In one state and before any update, only the noise tells these errors apart.
    assert len(np.unique(run.trace["curiosity/own/error"][:, :3])) == 2 * 3 * 2
    assert run.weights["curiosity.terms.0.module.learner.network.layers.2.bias"].all()  # It began at zero.
    resumed = deepcurio.train(config, train(config, "steps=8").path, ["steps=10"], progress=False)
    np.testing.assert_equal((resumed.weights, resumed.trace), (run.weights, run.trace))


@pytest.mark.slow
def test_the_shipped_parts_pass_the_checks_of_a_users():
    config = load_config(TINY | {"curiosity": every_part(), "shaping": "value", "execution": "auto"})
    check_users_code(config, task(spaces.Box(-1, 1, (3,)), copies=2))


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (own("Misshapen", pays="column"), r"Misshapen.forward: .* 2 steps it gives the shape \[2, 1\]"),
        (own("Misshapen", pays="scalar"), r"gives the shape \[\], .* the shape \[batch\]"),
        (own("Misshapen", pays="number"), "gives 1.0"),
        (own("Misshapen", pays="unasked"), "reads the signal 'lagged_error'.*`needs`"),
        (own("Misshapen", pays="branch"), r"faulty_parts.py, line \d+: .* branches"),
        (
            {"name": "novelty", "predictor": "faulty_parts:Guessing"},
            "needs novelty.* name it in its `supplies`",
        ),
        (own("Misshapen", predictor="faulty_parts:Boasting"), "Boasting.forward: `supplies` names spread"),
        (
            own("Misshapen", predictor="faulty_parts:Flat"),
            r"its error has the shape \[2\].*\[batch, components\]",
        ),
        ("none", "write `curiosity: null`"),
    ],
)
def test_a_slip_in_a_part_is_named(term, message):
    with pytest.raises(ConfigError, match=message):
        check(term)


def test_needs_may_be_a_tuple_and_a_predictor_may_return_more_than_it_supplies(train):
    run = train(
        TINY | {"curiosity": own("Misshapen", predictor="faulty_parts:Guessing")}, "env.kwargs.reward=3"
    )
    assert (paid(run) == 3).all()


def on(module, predictor, **options):
    return {"name": module, "predictor": {"name": predictor} | options}


@pytest.mark.parametrize(
    ("term", "key"),
    [
        (on("count", "counter", learning_rate=0.1), "learning_rate"),
        (on("count", "counter", hidden=[64, 64]), "hidden"),
        (on("count", "counter", resolution=0.5), "resolution"),
        (on("constant", "none", optimiser="sgd"), "optimiser"),
        (on("surprise", "event_model", learn_from="stream"), "learn_from"),
        (on("surprise", "event_model", capacity=9), "capacity"),
        (on("surprise", "event_model", mode="network", hidden=[9]), "hidden"),
        (on("novelty", "gwr", learning_rate=0.1), "learning_rate"),
        (on("novelty", "gwr", hidden=[9]), "hidden"),
        (on("novelty", "gaussian", encoder="flat"), "encoder"),
        (on("novelty", "gaussian", feature_size=9), "feature_size"),
        (on("novelty", "gaussian", features="random", zero_output=False), "zero_output"),
        (on("model_error", "forward_model", lag=9), "lag"),
        (on("model_error", "forward_model", feature_size=9), "feature_size"),
        (on("model_error", "forward_model", feature_norm=True), "feature_norm"),
        (on("disagreement", "ensemble", inverse_share=0.1), "inverse_share"),
        ({"name": "learning_progress", "regions": {"capacity": 9}}, "regions"),
        ({"name": "episodic_count", "resolution": 0.5}, "resolution"),
    ],
)
def test_a_key_that_would_change_nothing_is_refused(term, key):
    with pytest.raises(ConfigError, match=rf"curiosity\.(predictor\.)?{key}: .*would change nothing"):
        check(term)


def test_the_same_keys_pass_where_they_count():
    lagged = on("learning_progress", "forward_model", lag=9) | {"mode": "lagged"}
    terms = [lagged, on("model_error", "forward_model", lag=9), on("e3b", "forward_model", features="random")]
    terms += [on("novelty", "gwr", features="random", hidden=[9]), on("count", "counter", resolution=0.5)]
    check(terms, spaces.Box(-1, 1, (2,)))
    agent = Agent(load_config(TINY | {"curiosity": terms[3]}), task(), 0)
    assert torch.Size([32, 9]) in [weight.shape for weight in agent.curiosity.sources.parameters()]
