"""Whole runs on pictures and dicts, and what they log."""

import io

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import deepcurio

ROOMS = {
    "env": {
        "id": "deepcurio/NoisyRoomsPixels-v0",
        "kwargs": {"rooms": 1, "room_size": 4, "tile": 1},
        "copies": 2,
    },
    "steps": 80,
    "seeds": 2,
    "curiosity": {"name": "model_error", "predictor": {"features": "raw"}},
    "controller": {"warmup": 8, "batch_size": 16, "replay_size": 100},
    "evaluation": {"episodes": 0},
    "log": {"every": 40, "inspect_every": 40, "trace": True},
}
MODULES = ["absolute_error", "td_error", "learning_progress", "ude", "model_error"]


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    return deepcurio.train(ROOMS, tmp_path_factory.mktemp("rooms"), progress=False)


def test_maps_coverage_and_time_at_the_tv_agree_with_the_trace(rooms):
    for seed, last in rooms.metrics.query("step == 80").set_index("seed").iterrows():
        cells, paid = (
            rooms.trace[name][seed].ravel() for name in ("env/cell", "curiosity/model_error/reward")
        )
        maps = {name: values[seed].ravel() for name, values in rooms.maps[80].items()}
        np.testing.assert_array_equal(np.nan_to_num(maps["visits"]), np.bincount(cells, minlength=36))
        assert maps["curiosity/model_error/reward"][cells[-1]] == pytest.approx(
            paid[40:][cells[40:] == cells[-1]].mean()
        )
        assert last["env/coverage"] == len(set(cells)) / 16
        assert last["env/at_tv"] == pytest.approx(np.isin(cells[40:], [9, 10, 15, 16]).mean())


def test_tensorboard_shows_maps_and_predicted_frames(rooms):
    tags = {"maps/visits", "maps/curiosity/model_error/reward", "curiosity/model_error/prediction_sheet"}
    for folder in ("mean", "seed_1"):
        board = EventAccumulator(str(rooms.path / "tensorboard" / folder)).Reload()
        assert set(board.Tags()["images"]) == tags
        for tag in tags:
            assert [event.step for event in board.Images(tag)] == [40, 80]
            assert np.asarray(Image.open(io.BytesIO(board.Images(tag)[1].encoded_image_string))).std() > 10


@pytest.mark.parametrize("agent", ["neural", "tabular"])
def test_the_survey_covers_every_cell_and_action_once(train, agent):
    """An untrained predictor errs by the reward: of 12 pairs, 5 pay −0.01/3 and one 1 − 0.01/3."""
    term = {"name": "absolute_error", "predictor": {"learning_rate": 1e-30}}
    env = {"id": "deepcurio/DeepSea-v0", "kwargs": {"size": 3}}
    run = train({"env": env, "steps": 4, "agent": agent, "curiosity": term})
    expected = (5 * (0.01 / 3) ** 2 + (1 - 0.01 / 3) ** 2) / 12
    assert run.metrics["curiosity/absolute_error/survey_error"].item() == pytest.approx(expected)


def test_inspection_changes_no_action(train, rooms):
    np.testing.assert_equal(train(ROOMS, "log.inspect_every=1000").trace, rooms.trace)


@pytest.mark.thorough
def test_a_seed_on_stacked_pixels_acts_the_same_alone_and_in_a_group(train):
    settings = ["precision=float64", "env.frame_stack=2", "curiosity.predictor.features=random"]
    group, alone = train(ROOMS, *settings), train(ROOMS, *settings, "seeds=[1]")
    np.testing.assert_allclose(
        group.trace["controller/q_mean"][1], alone.trace["controller/q_mean"][0], atol=1e-9
    )


def test_the_agent_learns_from_every_part_of_a_nested_observation(train):
    controller = {"warmup": 20, "epsilon": 1, "learning_rate": 0.01, "batch_size": 32, "hidden": [32]}
    run = train(
        {"env": {"id": "toys:Cue-v0"}, "steps": 400, "controller": controller}, "evaluation.episodes=20"
    )
    assert run.evaluations["return"].tolist() == [1] * 20
    assert run.metrics.filter(like="env/").to_dict("list") == {"env/lucky": [1]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        ["env.frame_stack=2", "curiosity.predictor.features=random"],
        ["env={id: 'toys:Cue-v0', frame_stack: 2}", "curiosity.predictor.features=inverse"],
        ["env={id: MiniGrid-Empty-5x5-v0, noisy_tv: true}", "threads=2"],
    ],
)
def test_compiled_and_eager_runs_agree(train, settings):
    eager, compiled = (
        train(ROOMS, *settings, "precision=float64", f"execution={how}") for how in ("eager", "compiled")
    )
    for name, weight in eager.weights.items():
        np.testing.assert_allclose(compiled.weights[name], weight, atol=1e-7, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_a_module_makes_500_updates_on_atari(train, module):
    brief = ["steps=2200", "controller.warmup=200", "controller.replay_size=3000", "evaluation.episodes=0"]
    run = train("atari/breakout", *brief, f"curiosity={module}", "log={every: 200, trace: true}", "threads=1")
    rewards = run.trace[f"curiosity/{module}/reward"].ravel()[200:]
    print(f"{module}: {len(set(rewards))} distinct rewards, from {rewards.min():.3g} to {rewards.max():.3g}")
    assert run.info["status"] == "finished"
    assert np.isfinite(rewards).all()
    assert len(set(rewards)) > 1000
    assert np.isfinite(run.metrics["loss/curiosity"][1:]).all()
