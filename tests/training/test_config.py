import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcurio import Config, ConfigError, load_config
from deepcurio.settings.config_file import dump_config, shipped_configs
from deepcurio.settings.yaml_text import parse

CLEAN = "env:\n  id: CartPole-v1\nsteps: 100000\ncontroller:\n  learning_rate: 0.001\n"
MINIMAL = {"env": {"id": "CartPole-v1"}, "steps": 100_000}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("0.001", "1e-3").encode(),
        CLEAN.replace("100000", "1e5").encode(),
        CLEAN.replace("100000", "100_000").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"{CLEAN}seeds: '1'\n".encode(),
        f"# café\n{CLEAN}log:\ncuriosity:\n".encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    (path := tmp_path / "mön config.yaml").write_bytes(content)
    assert load_config(path) == Config(**MINIMAL)


@pytest.mark.parametrize("name", shipped_configs())
def test_round_trip(tmp_path, name):
    config = load_config(name)
    (path := tmp_path / "config.yaml").write_text(dump_config(config))
    assert load_config(path) == load_config(config) == config


def test_env_kwargs_survive_the_round_trip(tmp_path):
    config = load_config(MINIMAL, ["env.kwargs={limit: .inf, table: {1: [a, 2.5]}}"])
    (path := tmp_path / "config.yaml").write_text(dump_config(config))
    assert load_config(path).env.kwargs == {"limit": float("inf"), "table": {1: ["a", 2.5]}}


@pytest.mark.parametrize(
    ("text", "value"), [("no", False), ("Off", False), ("yes", True), ("'no'", "no"), ("[on]", [True])]
)
def test_a_switch_means_the_same_in_kwargs_as_elsewhere(tmp_path, text, value):
    config = load_config(MINIMAL, [f"env.kwargs.is_slippery={text}", "controller.double=no"])
    (path := tmp_path / "config.yaml").write_text(dump_config(config))
    assert (load_config(path).env.kwargs, config.controller.double) == ({"is_slippery": value}, False)


PLAIN = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.sampled_from(["no", "1", "é"])
)
KEYS = st.integers() | st.sampled_from(["a", "1", "on"]) | st.tuples(st.integers(), st.integers())


@given(st.recursive(PLAIN, lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(KEYS, x), max_leaves=8))
def test_kwargs_are_the_same_after_yaml_and_after_json(value):
    config = load_config(MINIMAL | {"env": {"id": "CartPole-v1", "kwargs": {"x": value}}})
    for saved in (parse(dump_config(config), ""), json.loads(config.model_dump_json())):
        assert repr(load_config(saved).env.kwargs["x"]) == repr(value)


def test_a_reopened_run_has_the_very_kwargs(train):
    kwargs = {"desc": ("SG",), "is_slippery": np.False_, "reward_schedule": np.array([3, 0, 0], np.int8)}
    run = train({"env": {"id": "FrozenLake-v1", "kwargs": kwargs}, "steps": 200, "agent": "tabular"})
    for reopened in (run.make_env().spec.kwargs, load_config(run.path / "config.yaml").env.kwargs):
        assert repr([reopened[key] for key in kwargs]) == "[('SG',), False, array([3, 0, 0], dtype=int8)]"
    assert run.evaluate(1)["return"].item() == 3


def test_what_cannot_be_saved_is_refused_by_name():
    with pytest.raises(ConfigError, match=r"env\.kwargs\.goal: a set cannot be saved"):
        load_config(MINIMAL | {"env": {"id": "CartPole-v1", "kwargs": {"goal": [{1}]}}})


def test_overrides_reach_into_names_and_lists():
    overrides = ["curiosity=ude", "curiosity.mode=learned", "curiosity.predictor=forward_model"]
    (term,) = load_config(MINIMAL, [*overrides, "curiosity.0.predictor.hidden=[8]"]).curiosity
    assert (term.mode, term.predictor.name, term.predictor.hidden) == ("learned", "forward_model", (8,))
    terms = load_config(MINIMAL, ["curiosity=[ude, td_error]", "curiosity.1.weight=2"]).curiosity
    assert [term.weight for term in terms] == [0.1, 2]


def test_an_override_leaves_an_anchor_alone():
    config = load_config("bandit/ude_twin", ["curiosity.predictor.gamma=0.5"])
    assert (config.curiosity[0].predictor.gamma, config.controller.gamma) == (0.5, 0.9)


def test_tabular_defaults_are_the_papers():
    config = load_config(MINIMAL, ["agent=tabular", "curiosity=td_error"])
    controller, (term,) = config.controller, config.curiosity
    assert (controller.gamma, controller.learning_rate, controller.epsilon.at(0)) == (0.9, 0.1, 0.1)
    assert (term.predictor.gamma, term.predictor.learning_rate, term.weight, config.domain_weight) == (
        0.9,
        0.1,
        1,
        0,
    )
    assert load_config(MINIMAL, ["agent=tabular"]).domain_weight == 1


@pytest.mark.parametrize(
    ("term", "mode"),
    [
        ("learning_progress", "expected"),
        ("{name: learning_progress, smoothing: 3}", "windowed"),
        ("ude", "instant"),
        ("{name: ude, estimator: {hidden: [4]}}", "instant"),
        ("{name: ude, floor: 0.1}", "windowed"),
        ("{name: ude, floor: 0.1, estimator: {hidden: [4]}}", "learned"),
    ],
)
def test_a_term_without_a_mode_takes_the_first_that_has_its_keys(term, mode):
    assert load_config(MINIMAL, [f"curiosity={term}"]).curiosity[0].mode == mode
