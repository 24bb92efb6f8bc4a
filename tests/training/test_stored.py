"""What earlier releases wrote opens, reports and resumes. What is stored is never written again."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import transition

import deepcurio
from deepcurio import ConfigError
from deepcurio.storage.checkpoints import Checkpoints
from deepcurio.training.loop import Loop

ROOT = Path(__file__).parents[2]
RELEASE_0_3 = ROOT / "tests/stored/release_0_3"
OUTPUTS = json.loads((RELEASE_0_3 / "outputs.json").read_text())
"""What release 0.3.0 itself made of the observations of one walk, with each run's first seed."""


def run_in(path, config, *overrides):
    return deepcurio.train(config, path, overrides, progress=False)


@pytest.fixture
def in_0_3(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE_0_3, tmp_path / "stored"))
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "own_bonus", raising=False)


def history(run):
    return [run.episodes, run.evaluations, run.metrics]


def assert_continues(run, before, step):
    """All that was logged before `step` is still there."""
    for now, then in zip(history(run), before, strict=True):
        then = then[then["step"] < step]
        assert now.head(len(then))[list(then)].astype(float).equals(then.astype(float))
    assert run.info["status"] == "finished"
    assert (run.info["resumes"][0]["step"], run.info["resumes"][0]["environments"]) == (step, "restored")
    first, later = (sitting["versions"]["deepcurio"] for sitting in run.sittings[:2])
    assert first == "0.3.0" != later


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_run_of_0_3_computes_what_it_did(in_0_3, name):
    run, actions = deepcurio.load_run(name), [1, 2, 1, 0]
    env, policy = run.make_env(), run.policy()
    obs = np.array([env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)])
    step = transition(4, obs=obs[:-1], action=actions, next_obs=obs[1:], next_action=actions)
    assert [policy(each) for each in obs] == OUTPUTS[name]["actions"]
    for key in OUTPUTS[name].keys() - {"actions"}:
        label, signal = key.split("/")
        sizes = run.predictor(0, label)(step)[signal].reshape(4, -1).norm(dim=-1)
        torch.testing.assert_close(sizes, torch.tensor(OUTPUTS[name][key]), rtol=1e-4, atol=1e-6, msg=key)


@pytest.mark.parametrize(("name", "steps"), [("interrupted", 52), ("pixels", 28), ("own_module", 28)])
def test_the_command_of_a_run_of_0_3_resumes_it_with_its_settings(in_0_3, name, steps):
    old = deepcurio.load_run(name)
    before, settings, steps = history(old), deepcurio.load_config(old.config), max(steps, old.config["steps"])
    run = run_in(name, f"{name}.yaml", f"steps={steps}")
    assert_continues(run, before, old.info["steps"])
    assert deepcurio.load_config(run.config, [f"steps={settings.steps}"]) == settings
    assert run_in(name, f"{name}.yaml", f"steps={steps}").info == run.info


def test_a_user_s_module_keeps_its_state_and_is_watched_from_then_on(in_0_3):
    run = run_in("own_module", "own_module.yaml", "steps=32")
    assert run.metrics["curiosity/tally/reward"].tolist() == [4.5, 12.5, 20.5, 28.5]
    Path("own_bonus.py").write_text(Path("own_bonus.py").read_text().replace("add_(1)", "add_(10)"))
    del sys.modules["own_bonus"]
    with pytest.raises(ConfigError, match=r"own_bonus\.py: changed since"):
        run_in("own_module", "own_module.yaml", "steps=40")


@pytest.mark.thorough
def test_a_study_of_0_3_reports_resumes_and_pools_only_what_is_unchanged(in_0_3):
    def runs(*overrides):
        assert deepcurio.study("study.yaml", "study", overrides, workers=1, progress=False).gaps.empty
        return {
            cell["method"]: cell["runs"] for cell in json.loads(Path("study/study.json").read_text())["cells"]
        }

    old = {cell["method"]: cell["runs"] for cell in json.loads(Path("study/study.json").read_text())["cells"]}
    before = history(deepcurio.load_run(unfinished := Path("study", *old["own"])))
    assert deepcurio.report("study").gaps[["method", "status"]].to_numpy().tolist() == [["own", "unfinished"]]
    assert runs() == old
    assert_continues(deepcurio.load_run(unfinished), before, 22)
    grown = runs("seeds=3")
    assert {method: old[method][0] in grown[method] for method in old} == {
        "plain": True,
        "count": False,
        "own": False,
    }
    assert deepcurio.load_run(Path("study", grown["plain"][1])).config["controller"]["layer_norm"] is None


def test_a_run_of_0_1_starts_a_new_one_and_is_on_the_same_task(train, tmp_path):
    old, small = deepcurio.load_run(ROOT / "tests/stored/release_0_1_ude"), {"hidden": [4]}
    term = {"name": "ude", "mode": "learned", "estimator": small, "predictor": small}
    config = {"env": {"id": "CartPole-v1"}, "steps": 4, "curiosity": term, "controller": small}
    former_network_settings = ["env.exact_inputs=false", "curiosity.predictor.name=value"]
    former_network_settings += [
        f"{section}.layer_norm=null"
        for section in ("controller", "curiosity.predictor", "curiosity.estimator")
    ]
    new = train(config, "execution=eager", f"init_from={old.path}", *former_network_settings)
    name = "curiosity.terms.0.module.estimator.network.layers.3.weight"
    assert old.weights[name].any()
    assert new.config["evaluation"]["max_steps"] is None
    np.testing.assert_allclose(new.weights[name], old.weights[name], atol=2e-3)  # One step of Adam.
    assert set(deepcurio.report([old.path, new.path], tmp_path).tables["scores"]["task"]) == {"CartPole-v1"}


def test_the_stored_run_of_format_1_opens_and_resumes(tmp_path):
    path = shutil.copytree(ROOT / "tests/stored/format_1", tmp_path / "run")
    before = deepcurio.load_run(path)
    assert (before.info["status"], before.info["steps"], before.trace["action"].shape) == (
        "interrupted",
        46,
        (2, 23, 2),
    )
    episodes, metrics = before.episodes, before.metrics
    assert before.evaluate(2, max_steps=3).shape == (4, 3)
    run = run_in(path, path / "config.yaml")
    assert (run.info["status"], run.info["resumes"][0]["environments"]) == ("finished", "restored")
    assert run.episodes.head(len(episodes)).equals(episodes)
    assert run.metrics.head(len(metrics))[list(metrics)].equals(metrics)


@pytest.mark.parametrize("folder", ["format_1", "release_0_3/interrupted", "release_0_3/pixels"])
def test_a_resumed_run_has_the_state_of_its_checkpoint(tmp_path, monkeypatch, folder):
    """It is stopped before its first step, and saved anew in today's form."""

    def save_and_stop(loop):
        loop.state.store.step = -1
        loop.state.save()
        raise KeyboardInterrupt

    path = shutil.copytree(ROOT / "tests/stored" / folder, tmp_path / "run")
    store = Checkpoints(path)
    old, new = store.newest().path, store.paths[0]
    monkeypatch.setattr(Loop, "run", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        run_in(path, path / "config.yaml", "steps=100")
    then, now = (dict(np.load(each / "state.npz")) for each in (old, new))
    # Today a kind stands before each name of the agents', and some have moved into a part.
    untagged = {
        re.sub(r"^agents/\w+/(curiosity\.|controller\.(?=replay))?", "agents/", k): x for k, x in now.items()
    }
    # An environment with rules now saves its state, in place of a record of its actions.
    record = {"environments/span", "environments/checksums", "ends/actions"}
    gone = record if "environments/generators" in now else set()
    for name in then.keys() - {"facts"} - gone:
        np.testing.assert_array_equal(untagged[name], then[name], err_msg=name)
    assert (now["agents/clock/controller.steps"] == json.loads(then["facts"].item())["step"]).all()
    rings = [file for file in old.glob("*.bin") if f"ends/{file.stem}" not in gone]
    assert all(file.read_bytes() == (new / file.name).read_bytes() for file in rings)


def test_the_replay_of_a_run_of_0_3_starts_a_new_one(in_0_3):
    run = run_in(
        "new", "pixels.yaml", "steps=1", "curiosity=null", "init_from={run: pixels, parts: [replay]}"
    )
    then, now = (Checkpoints(path).newest() for path in (Path("pixels"), run.path))
    assert now.section("agents/ring_position")["controller.replay.count"].item() == 24 + 1
    # Of 16 rows, the eighth now ends its episode, and that one step has overwritten the ninth.
    kept = [np.delete(each.mapped("replay.codes"), [7, 8], axis=1) for each in (then, now)]
    np.testing.assert_array_equal(*kept)


def test_a_run_of_release_0_1_opens_and_plays():
    run = deepcurio.load_run(ROOT / "tests/stored/release_0_1")
    assert (len(run.episodes) > 0, len(run.metrics), run.trace["action"].shape) == (True, 2, (2, 25, 4))
    layers = {
        name.partition("network.")[2]: x[0] for name, x in run.weights.items() if "domain.network" in name
    }
    env, policy = run.make_env(), run.policy()
    for obs in (
        env.reset(seed=seed)[0] for seed in range(20)
    ):  # Blackjack's tuple, flattened as it was then.
        hidden = np.maximum(layers["1.weight"] @ obs + layers["1.bias"], 0)
        assert policy(obs) == np.argmax(layers["3.weight"] @ hidden + layers["3.bias"])
    assert run.predictor().components == 32 + 11 + 2
    assert run.evaluate(2)["return"].isin([-1, 0, 1]).all()
