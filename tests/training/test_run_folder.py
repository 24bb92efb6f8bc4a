import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

import deepcurio
from deepcurio.analysis.summary import summary
from deepcurio.seeding import derive

COUNTING = {
    "env": {"id": "toys:Counter-v0", "copies": 2, "kwargs": {"reward": 2.5, "end": 3}},
    "steps": 19,
    "seeds": [7, 3],
    "curiosity": "model_error",
    "controller": {"warmup": 8},
    "evaluation": {"every": 12, "episodes": 1, "max_steps": 2},
    "log": {"every": 4, "trace": True},
    "execution": "eager",
}
STILL = {"env": {"id": "toys:Still-v0"}, "steps": 30, "agent": "tabular", "log": {"every": 10}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return deepcurio.train(COUNTING, tmp_path_factory.mktemp("ü space") / "run", progress=False)


def test_episodes_are_counted_exactly(run):
    rows = [[seed, step, 7.5, 3] for step in (6, 12, 18) for seed in (7, 7, 3, 3)]
    assert list(run.episodes) == ["seed", "step", "return", "length"]
    assert run.episodes.to_numpy().tolist() == rows


def test_evaluations_are_periodic_final_and_capped(run):
    assert run.evaluations.to_numpy().tolist() == [[seed, step, 5, 2] for step in (12, 20) for seed in (7, 3)]


def test_metrics_are_means_since_the_last_row(run):
    rows = run.metrics[run.metrics["seed"] == 3]
    assert rows["step"].tolist() == [4, 8, 12, 16, 20]
    assert rows["actions/1"].tolist() == run.trace["action"][1].reshape(5, 4).mean(1).tolist()
    np.testing.assert_array_equal(rows["train/return"], [np.nan, 7.5, 7.5, np.nan, 7.5])
    assert rows["loss/domain"].notna().tolist() == [False, False, True, True, True]


def test_tensorboard_shows_the_table_for_each_seed_and_the_mean(run):
    tables = {
        "mean": run.metrics.groupby("step").mean(),
        "seed_3": run.metrics.query("seed == 3").set_index("step"),
    }
    for folder, table in tables.items():
        board = EventAccumulator(str(run.path / "tensorboard" / folder)).Reload()
        assert {*board.Tags()["scalars"], "seed"} == {*table, "time/steps_per_second"}
        for tag in table.columns.drop("seed"):
            shown = {event.step: event.value for event in board.Scalars(tag)}
            assert shown == pytest.approx(table[tag].dropna().to_dict())


def test_tensorboard_has_the_config_as_hparams(run):
    board = EventAccumulator(str(run.path / "tensorboard" / "mean")).Reload()
    (content,) = board.PluginTagToContent("hparams").values()
    hparams = metadata.parse_session_start_info_plugin_data(content).hparams
    assert hparams["controller.warmup"].number_value == 8
    assert [hparams[key].string_value for key in ("curiosity.0.name", "seeds")] == ["model_error", "[7, 3]"]


def test_automatic_choices_are_saved(run):
    assert run.config["device"] != "auto"
    assert run.config["threads"] == 1
    assert (run.info["format"], run.info["status"], run.info["steps"]) == (3, "finished", 20)


def test_a_task_without_end_reports_reward_per_step(train):
    run = train(
        "bandit/baseline_tabular", "steps=1200", "seeds=4", "evaluation={episodes: 1, max_steps: 100}"
    )
    sine = np.sin(0.001 * np.arange(100)).mean()
    assert run.evaluations["return"].tolist() == pytest.approx([sine] * 4)
    assert "Evaluation reward per step (greedy, " in summary(run)


@pytest.mark.parametrize(
    ("fault", "raised", "status"),
    [("interrupt", KeyboardInterrupt, "interrupted"), ("bug", ZeroDivisionError, "failed")],
)
def test_a_run_that_stops_early_says_so(tmp_path, fault, raised, status):
    with pytest.raises(raised):
        deepcurio.train(STILL, tmp_path, [f"env.kwargs={{breaks: 25, fault: {fault}}}"], progress=False)
    info = json.loads((tmp_path / "run.json").read_text())
    assert (info["status"], info["steps"]) == (status, 20)


@pytest.mark.parametrize(
    ("part", "value", "fault"),
    [("obs", "nan", "observation"), ("reward", "-inf", "train/reward"), ("reward", "1e30", "loss/domain")],
)
def test_a_seed_that_is_not_finite_fails_alone(train, part, value, fault):
    controller = {"warmup": 0, "replay_size": 2, "train_every": 2, "hidden": [8]}
    env = {"id": "CartPole-v1", "copies": 2, "time_limit": 5}
    config = {"env": env, "steps": 40, "seeds": 3, "controller": controller}
    spoil = {"victim": derive(1, "training/0", size=4), "at": 7, "part": part, "value": value}
    sound = train(config, "evaluation.episodes=0")
    run = train(config, "evaluation.episodes=0", f"env.wrappers={{name: 'toys:Spoiling', kwargs: {spoil}}}")
    assert (run.info["status"], run.info["steps"]) == ("failed", 40)
    assert f"seed 1, {fault} not finite at step 14" in summary(run)
    assert "over 2 seeds" in summary(run)
    for name, weight in run.weights.items():
        np.testing.assert_array_equal(weight[[0, 2]], sound.weights[name][[0, 2]])
    mean = EventAccumulator(str(run.path / "tensorboard" / "mean")).Reload().Scalars("actions/0")[0].value
    assert mean == pytest.approx(run.metrics["actions/0"][[0, 2]].mean())


def test_a_run_ends_by_the_next_row_when_all_its_seeds_have_failed(train):
    run = train(STILL, "env.kwargs.breaks=15")
    assert (run.info["status"], run.info["steps"], run.metrics["step"].tolist()) == ("failed", 20, [10, 20])
    assert {failure["step"] for failure in run.info["failed_seeds"].values()} == {15}
