"""Release 0.4.0 wrote `tests/stored/release_0_4`, including the expected values in these tests.

`outputs.json` holds what it computed from each run, and `continued/` the tables after it resumed each run.
"""

import json
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from script_runner import run_as_script

import deepcurio
from deepcurio import ConfigError
from deepcurio.settings import yaml_text
from deepcurio.storage.migration import CURRENT_DEFAULTS, fill_former_defaults
from deepcurio.wrappers import CuriosityBonus

STORED = Path(__file__).parents[1] / "stored/release_0_4"
OUTPUTS = json.loads((STORED / "outputs.json").read_text())
FINAL_STEPS = {
    "recurrent": 80,
    "interrupted": 60,
    "own_module": 40,
    "snapshot": 3200,
    "tabular": 80,
    "atari": 4900,
}
RUN_NAMES = [pytest.param(name, marks=[pytest.mark.thorough] * (name == "atari")) for name in FINAL_STEPS]


@pytest.fixture(autouse=True)
def in_stored_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    monkeypatch.syspath_prepend(Path.cwd())
    env_ids = "Corridor-v0", "Bandit-v0"  # The stored modules register ids that other tests may use.
    saved_specs = {name: gymnasium.registry.pop(name) for name in env_ids if name in gymnasium.registry}
    yield
    for name in env_ids:
        gymnasium.registry.pop(name, None)
    gymnasium.registry.update(saved_specs)
    for module_name in ("step_bonus", "corridor"):
        sys.modules.pop(module_name, None)


def assert_columns_close(actual, expected):
    """A later release may add columns."""
    assert len(actual) == len(expected)
    for column in expected:
        values = (table[column].astype(float) for table in (actual, expected))
        np.testing.assert_allclose(*values, rtol=1e-3, atol=1e-6, err_msg=column)


def assert_tables_match_release(run, name):
    for table in ("episodes", "evaluations", "metrics"):
        assert_columns_close(getattr(run, table), pd.read_csv(f"continued/{name}/{table}.csv"))


def assert_contains(actual, expected):
    """Compare nested settings. A later release may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    else:
        assert actual == expected


@pytest.mark.parametrize("name", RUN_NAMES)
def test_run_computes_the_stored_outputs(name):
    run, actions, expected = deepcurio.load_run(name), [1, 0, 1, 0], OUTPUTS[name]
    env, policy = run.make_env(), run.policy()
    obs = np.array([env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)])
    assert [policy(observation) for observation in obs] == expected["actions"]
    if "scores" in expected:
        assert_columns_close(run.score(obs[:-1], actions, obs[1:]), pd.DataFrame(expected["scores"]))
    if "evaluation" in expected:
        assert_columns_close(run.evaluate(2), pd.DataFrame(expected["evaluation"]))


@pytest.mark.parametrize("name", RUN_NAMES)
def test_original_command_resumes_to_the_stored_tables(name):
    saved_info = json.loads(Path(name, "run.json").read_text())
    run = deepcurio.train(f"{name}.yaml", name, [f"steps={FINAL_STEPS[name]}"], progress=False)
    resume = run.info["resumes"][0]
    assert (resume["step"], resume["environments"]) == (saved_info["steps"], "restored")
    assert_contains(run.info["settings"], saved_info["settings"] | {"steps": FINAL_STEPS[name]})
    assert_tables_match_release(run, name)


@pytest.mark.thorough
def test_runs_are_reported():
    scores = deepcurio.report(list(FINAL_STEPS), "report").tables["scores"]
    assert set(scores["task"]) >= {"FrozenLake-v1", "ALE/Breakout-v5"}
    assert set(scores["method"]) >= {"episodic_count + rnd", "step_count", "absolute_error", "no curiosity"}


@pytest.mark.thorough
def test_study_reports_its_gap_and_resumes():
    def read_run_names():
        return {
            cell["method"]: cell["runs"] for cell in json.loads(Path("study/study.json").read_text())["cells"]
        }

    run_names = read_run_names()
    assert deepcurio.report("study").gaps[["method", "status"]].to_numpy().tolist() == [["own", "unfinished"]]
    assert deepcurio.study("study.yaml", "study", workers=1, progress=False).gaps.empty
    assert read_run_names() == run_names
    assert_tables_match_release(deepcurio.load_run(Path("study", *run_names["own"])), "study")


@pytest.mark.parametrize("mode", ["frozen", "learning"])
def test_wrapper_state_gives_the_stored_rewards(mode):
    terms = yaml_text.parse(Path("wrapper.yaml"), "curiosity")
    env, rewards = CuriosityBonus(gymnasium.make("FrozenLake-v1"), terms, execution="eager"), []
    env.load("wrapper.npz")
    env.freeze(mode == "frozen")
    env.reset(seed=1)
    for action in [1, 2, 0] * 4:
        _, _, terminated, truncated, info = env.step(action)
        rewards.append(info["curiosity_reward"])
        if terminated or truncated:
            env.reset()
    np.testing.assert_allclose(rewards, OUTPUTS["wrapper"][mode], rtol=1e-4)


def test_typed_config_resumes_with_the_former_defaults():
    run = deepcurio.train(
        deepcurio.load_config("own_module.yaml", ["steps=40"]), "own_module", progress=False
    )
    assert_tables_match_release(run, "own_module")


def test_default_directory_of_former_defaults_resumes_only_when_named(warnings_logged):
    (old_directory,) = Path("runs").iterdir()
    new = deepcurio.train("default_directory.yaml", progress=False)
    assert (new.path.name, new.info["defaults"]) == (f"{old_directory.name}-2", CURRENT_DEFAULTS)
    assert f"{old_directory} has the defaults of release 0.4, and resumes only with --out." in warnings_logged
    old = deepcurio.train("default_directory.yaml", old_directory, ["steps=18"], progress=False)
    assert (old.info["defaults"], old.config["evaluation"]["policy"]) == ("0.4", "no_circles")


def test_table_fills_omitted_keys_from_the_earliest_applicable_release():
    evaluation = {"episodes": 5, "max_steps": None, "policy": "training"}
    policies = [
        fill_former_defaults(evaluation, release, explicit)["policy"]
        for release, explicit in [("0.3", {}), ("0.4", {}), ("0.4", evaluation), (CURRENT_DEFAULTS, {})]
    ]
    assert policies == ["greedy", "no_circles", "training", "training"]


def test_atari_frame_limit_becomes_a_step_limit():
    env = {"id": "ALE/Pong-v5", "kwargs": {"max_episode_steps": 21}, "time_limit": None, "frame_stack": 4}
    assert fill_former_defaults(env, "0.4")["time_limit"] == 6
    assert fill_former_defaults(env | {"id": "CartPole-v1"}, "0.4")["time_limit"] is None


def test_edited_module_is_refused():
    path = Path("step_bonus.py")
    path.write_text(path.read_text().replace("INCREMENT = 1", "INCREMENT = 10"))
    with pytest.raises(ConfigError, match=r"step_bonus\.py: changed since"):
        deepcurio.train("own_module.yaml", "own_module", ["steps=40"], progress=False)


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_script_is_refused_when_edited_and_resumes_when_not():
    script = Path("train_script.py").read_text().replace("int(sys.argv[1])", "12")
    with pytest.raises(ConfigError, match=r"script\.py: changed since"):
        run_as_script(script.replace("1.0", "5.0"))
    run_as_script(script)
    run = deepcurio.load_run("script")
    assert (run.info["resumes"][0]["step"], run.episodes["return"].tolist()) == (8, [1] * 12)


@pytest.mark.parametrize(("env_id", "expected"), [("Taxi-v4", False), ("MiniGrid-DoorKey-5x5-v0", None)])
def test_level_pools_are_compared_only_where_they_were(env_id, expected):
    env = {"id": env_id, "levels": 5000, "wrappers": [], "frame_stack": 1}
    assert fill_former_defaults(env, "0.4").get("compare_levels") is expected
