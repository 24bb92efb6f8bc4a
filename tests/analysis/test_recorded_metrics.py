"""Per-episode coverage on MiniGrid, and the rows of TensorBoard's HParams tab."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups

import deepcurio
from deepcurio.analysis.drawings import Gallery
from deepcurio.environments.minigrid_levels import count_reachable_cells
from deepcurio.records.episode_coverage import EpisodeCoverage

pytestmark = pytest.mark.usefixtures("in_empty_folder")
EMPTY_ROOM = {
    "env": {"id": "MiniGrid-Empty-6x6-v0", "copies": 2, "time_limit": 10},
    "steps": 40,
    "execution": "eager",
    "controller": {"hidden": [4]},
    "evaluation": {"episodes": 0},
    "log": {"every": 20, "trace": True},
}


@given(st.integers(0, 100), st.integers(1, 30))
def test_episode_coverage_matches_a_set_for_each_episode_in_chunks_of_any_length(seed, chunk_length):
    generator = np.random.default_rng(seed)
    cells, ended = generator.integers(0, 9, (30, 2, 3)), generator.random((30, 2, 3)) < 0.2
    expected = np.full(cells.shape, np.nan)
    for index in np.ndindex(2, 3):
        visited = set()
        for time in range(30):
            visited.add(cells[time][index])
            if ended[time][index]:
                expected[time][index], visited = len(visited) / 12, set()
    coverage, chunks = EpisodeCoverage(9), [slice(t, t + chunk_length) for t in range(0, 30, chunk_length)]
    actual = [coverage.update(cells[x], np.full_like(cells[x], 12), ended[x]) for x in chunks]
    np.testing.assert_equal(np.concatenate(actual), expected)


def test_walls_and_the_cells_behind_them_are_not_reachable():
    door_key, rooms = (
        gymnasium.make(f"minigrid:MiniGrid-{x}-v0") for x in ("DoorKey-8x8", "MultiRoom-N2-S4")
    )
    door_key.reset(seed=0), rooms.reset(seed=0)
    assert count_reachable_cells(door_key.unwrapped) == 6 * 6 - 5  # The inner wall has one door.
    assert count_reachable_cells(rooms.unwrapped) == 2 * 2 + 1 + 2 * 2  # In a grid of 25 × 25.


@pytest.mark.parametrize(
    ("overrides", "loop"),
    [
        (["env.wrappers=gymnasium.wrappers:OrderEnforcing"], "host"),
        pytest.param(["execution=compiled"], "device", marks=pytest.mark.compiled),
    ],
)
def test_minigrid_coverage_is_the_mean_over_episodes_and_survives_a_resume(overrides, loop):
    deepcurio.train(EMPTY_ROOM, "run", [*overrides, "steps=30"], progress=False)
    run = deepcurio.train(EMPTY_ROOM, "run", overrides, progress=False)
    episodes = run.trace["env/cell"][0].reshape(2, 10, 2)
    expected = [np.mean([len(set(cells)) / 16 for cells in pair.T]) for pair in episodes]
    assert run.info["loop"] == loop
    assert run.metrics["env/coverage"].dropna().tolist() == pytest.approx(expected)


def test_a_report_does_not_compare_cumulative_with_per_episode_coverage(monkeypatch):
    monkeypatch.setattr(Gallery, "drawings", lambda _: ())
    run = deepcurio.train(EMPTY_ROOM, "runs/new", progress=False)
    shutil.copytree("runs/new", "runs/old")
    cumulative = run.metrics.drop(columns="episode/level_coverage").assign(**{"env/coverage": 0.84})
    cumulative.to_csv("runs/old/metrics.csv", index=False)
    report = deepcurio.report("runs", score="env/coverage")
    np.testing.assert_equal(
        report.tables["scores"]["score"].tolist(), [run.metrics["env/coverage"][1], np.nan]
    )
    assert 0.84 not in report.tables["curves"]["iqm"].tolist()
    assert any("omitted for no curiosity (old)" in caution for caution in report.cautions)
    assert deepcurio.report("runs/old", score="env/coverage").tables["scores"]["score"].item() == 0.84


def test_runs_with_one_directory_name_have_separate_hparams_rows():
    tasks = {"lake": "FrozenLake-v1", "cliff": "CliffWalking-v1"}
    for name, env_id in tasks.items():
        config = {"env": {"id": env_id}, "agent": "tabular", "steps": 5, "evaluation": {"episodes": 0}}
        deepcurio.train(config, f"runs/{name}/rnd", progress=False)
    multiplexer = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory("runs").Reload()
    provider = data_provider.MultiplexerDataProvider(multiplexer, "runs")
    context = backend_context.Context(TBContext(data_provider=provider))
    request = api_pb2.ListSessionGroupsRequest(slice_size=9, allowed_statuses=api_pb2.Status.values())
    groups = list_session_groups.Handler(RequestContext(), context, "", request).run().session_groups
    assert {Path(group.name).parts[0]: group.hparams["env.id"].string_value for group in groups} == tasks
