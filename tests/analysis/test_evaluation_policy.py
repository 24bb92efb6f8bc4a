"""Every evaluation score names its policy, and only scores of the same policy are compared."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import deepcurio
from deepcurio.analysis.comparison import load_comparison
from deepcurio.analysis.drawings import Gallery
from deepcurio.analysis.evaluation_policy import describe_evaluation_policy
from deepcurio.analysis.summary import report_summary, summary

STORED = Path(__file__).parents[1] / "stored"
EXCLUDED, INCLUDED, ZERO = "greedy, bonus excluded", "greedy, bonus included", "greedy, no bonus"


def build_config(*overrides, policy="greedy"):
    config = deepcurio.load_config({"env": {"id": "FrozenLake-v1"}, "steps": 100}, overrides).model_dump(
        mode="json"
    )
    return config | {"evaluation": config["evaluation"] | {"policy": policy}}


@pytest.mark.parametrize(
    ("overrides", "policy", "expected"),
    [
        ([], "greedy", "greedy, no bonus"),
        (["curiosity={name: rnd, weight: 0}", "controller=pqn"], "greedy", "greedy, no bonus"),
        (["curiosity=rnd"], "greedy", "greedy, bonus excluded"),
        (["curiosity=rnd"], "no_circles", "greedy with cycle masking, bonus excluded"),
        (["curiosity=rnd"], "training", "training policy, bonus included"),
        ([], "training", "training policy, no bonus"),
        (["curiosity=rnd", "domain_weight=0"], "greedy", "greedy, bonus included"),
        (["curiosity=rnd", "controller=pqn"], "greedy", "greedy, bonus included"),
        (["curiosity=rnd", "controller={name: pqn, one_value: false}"], "greedy", "greedy, bonus excluded"),
        (["curiosity=ude", "agent=tabular", "domain_weight=1"], "greedy", "greedy, bonus included"),
        (["curiosity=competence_progress", "controller=pqn"], "greedy", "greedy, no bonus"),
        (["curiosity=competence_progress"], "training", "training policy, bonus included"),
    ],
)
def test_the_label_names_the_action_rule_and_the_bonus(overrides, policy, expected):
    assert describe_evaluation_policy(build_config(*overrides, policy=policy)) == expected


def test_a_custom_controller_is_named_since_its_values_are_unknown():
    config = build_config("curiosity=rnd") | {"controller": {"name": "mine:Soft"}}
    assert describe_evaluation_policy(config) == "greedy, bonus use defined by mine:Soft"


def test_a_continuing_task_has_no_cycle_masking():
    assert describe_evaluation_policy(build_config(policy="no_circles"), True) == "greedy, no bonus"


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ("release_0_1", "greedy, bonus excluded"),
        ("release_0_3/study/runs/FrozenLake-v1/plain-0-ca5352e9", "greedy, no bonus"),
    ],
)
def test_a_run_of_format_1_has_a_label(directory, expected):
    assert describe_evaluation_policy(deepcurio.load_run(STORED / directory).config) == expected


@pytest.fixture(scope="module")
def mixed_runs(tmp_path_factory):
    """On two tasks, runs without curiosity and with a bonus under each controller. Their returns are set."""
    directory = tmp_path_factory.mktemp("mixed")
    config = {"env": {"id": "FrozenLake-v1"}, "agent": "tabular", "steps": 20, "seeds": 2}
    config |= {"evaluation": {"episodes": 1, "every": 10, "policy": "greedy"}, "log": {"every": 10}}
    template = deepcurio.train(config, directory / "template", progress=False)
    methods = {
        "plain": (["controller=pqn"], 0.5),
        "dqn": (["curiosity=count"], 1),
        "pqn": (["curiosity=rnd", "controller=pqn"], 0),
    }
    for task in ("FrozenLake-v1", "FrozenLake8x8-v1"):
        for name, (overrides, score) in methods.items():
            path = shutil.copytree(template.path, directory / "runs" / f"{task}-{name}")
            settings = build_config(f"env.id={task}", "steps=20", "seeds=2", *overrides)
            (path / "run.json").write_text(json.dumps(template.info | {"settings": settings}))
            template.evaluations.assign(**{"return": score}).to_csv(path / "evaluations.csv", index=False)
    return directory


@pytest.fixture
def report(mixed_runs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Gallery, "drawings", lambda _: ())
        return deepcurio.report(mixed_runs / "runs")


def test_a_report_compares_only_scores_of_one_policy(report):
    wins = report.tables["improvement"].query("probability == 1")
    expected = {("count", "no curiosity", EXCLUDED), ("no curiosity", "rnd", INCLUDED)}
    for task in ("FrozenLake-v1", "FrozenLake8x8-v1", "all tasks"):
        rows = wins.loc[wins["task"] == task, ["method", "over", "policy"]]
        assert set(rows.itertuples(index=False, name=None)) == expected
    overall = report.tables["summary"].query("task == 'all tasks'").set_index(["policy", "method"])["iqm"]
    assert overall.to_dict() == {
        (EXCLUDED, "count"): 1,
        (EXCLUDED, "no curiosity"): 0,
        (INCLUDED, "no curiosity"): 1,
        (INCLUDED, "rnd"): 0,
    }
    latex = (report.page.parent / "report/summary.tex").read_text()
    assert r"\mathbf{0.50}" in latex  # It leads one column, and trails in the other.


def test_a_training_score_ranks_all_methods_together(mixed_runs, monkeypatch, tmp_path):
    monkeypatch.setattr(Gallery, "drawings", lambda _: ())
    report = deepcurio.report(mixed_runs / "runs", tmp_path, score="train/reward")
    assert len(report.tables["improvement"]) == 3 * 6
    assert not any("policies" in caution for caution in report.cautions)


def test_every_output_names_the_policy(report, mixed_runs):
    expected = {"count": EXCLUDED, "no curiosity": ZERO, "rnd": INCLUDED}
    for name in ("scores", "summary", "curves"):
        table = pd.read_csv(report.page.parent / f"report/{name}.csv").query("metric == 'eval/return'")
        assert dict(zip(table["method"], table["policy"], strict=True)) == expected
    latex = (report.page.parent / "report/summary.tex").read_text().replace("\\\\", " ")
    for text in (report_summary(report), report.page.read_text(encoding="utf-8"), latex):
        assert f"({EXCLUDED})" in text
        assert f"({INCLUDED})" in text
    run = deepcurio.load_run(mixed_runs / "runs/FrozenLake-v1-dqn")
    assert f"Evaluation return ({EXCLUDED}), last tenth: 1 " in summary(run)
    events = EventAccumulator(str(mixed_runs / "template/tensorboard/mean")).Reload()
    assert events.Tensors("eval/policy")[0].tensor_proto.string_val == [ZERO.encode()]


def test_each_policy_has_its_own_panel(report, mixed_runs):
    gallery = Gallery(load_comparison([mixed_runs / "runs"]).entries, report.tables, 7, str)
    panels = next(gallery.drawings()).draw().axes[:2]
    methods = [[label.get_text() for label in axes.get_yticklabels()] for axes in panels]
    assert methods == [["count", "no curiosity"], ["no curiosity", "rnd"]]
    labels = [axes.get_xlabel().replace("\n", " ") for axes in panels]
    assert labels == [f"eval/return ({EXCLUDED})", f"eval/return ({INCLUDED})"]
