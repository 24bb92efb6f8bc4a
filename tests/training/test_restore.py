"""A resume replays only the last actions where an environment's state is known, and all actions elsewhere."""

import json
import random
import re
import subprocess
import sys
from collections import Counter, OrderedDict, deque
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import stateful_envs
import torch

import deepcurio
from deepcurio.environments import recorded, restore_points
from deepcurio.environments.batch import EnvBatch
from deepcurio.environments.domain import Domain
from deepcurio.environments.env_state import EnvState
from deepcurio.environments.generators import Guard
from deepcurio.environments.options import EnvOptions
from deepcurio.environments.recorded import RecordedBatch
from deepcurio.environments.state_json import decode_state, encode_state
from deepcurio.storage.checkpoints import Checkpoints
from deepcurio.storage.migration import _migrate_restore_points

CHECKPOINT_STEP, LAST_STEP = 70, 130
BREAKOUT = {"id": "ALE/Breakout-v5", "time_limit": 25}
NORMALIZERS = ["gymnasium.wrappers:NormalizeObservation", "gymnasium.wrappers:NormalizeReward"]
STEP_WRAPPERS = [
    {
        "name": "gymnasium.wrappers:StickyAction",
        "kwargs": {"repeat_action_probability": 0.6, "repeat_action_duration": 5},
    },
    {"name": "gymnasium.wrappers:DelayObservation", "kwargs": {"delay": 2}},
    {"name": "gymnasium.wrappers:MaxAndSkipObservation", "kwargs": {"skip": 2}},
    "gymnasium.wrappers:TimeAwareObservation",
]


def make_options(name, **kwargs):
    return {"id": f"stateful_envs:{name}-v0", "kwargs": kwargs}


def mark_thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


def mark_slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def get_point_steps(state):
    return [step for step, _ in json.loads(state["restore_points"].item())]


@pytest.fixture(autouse=True)
def short_intervals(monkeypatch):
    for name, value in {"SAVE_INTERVAL": 20, "RESEED_INTERVAL": 40, "_BYTES_PER_STEP": 10**9}.items():
        monkeypatch.setattr(restore_points, name, value)
    monkeypatch.setattr(recorded, "_CHECKSUM_INTERVAL", 8)
    monkeypatch.setattr(recorded, "_MIN_VERIFIED_STEPS", 4)


class Harness:
    """Batches of two environments that take fixed random actions."""

    def __init__(self, cleanup, options):
        self.cleanup, self.domain = cleanup, Domain(EnvOptions(**{"copies": 2} | options))
        self.actions = np.random.default_rng(0).integers(self.domain.task.actions, size=(LAST_STEP, 1, 2))

    def make_batch(self, batch_class=RecordedBatch, *args):
        return self.cleanup.enter_context(closing(batch_class(self.domain, [3], *args)))

    def take_steps(self, batch, start, end):
        return [batch.step(actions) for actions in self.actions[start:end]]

    def run_without_restore_points(self):
        (batch := self.make_batch(EnvBatch, 2)).reset("training")
        return self.take_steps(batch, 0, LAST_STEP)

    def run_to_checkpoint(self, step=CHECKPOINT_STEP):
        (batch := self.make_batch()).start()
        return batch, self.take_steps(batch, 0, step), batch.state()

    def resume(self, state):
        (batch := self.make_batch()).load(state)
        batch.actions[:] = self.actions[: batch.step_count]
        assert batch.restore()
        return batch

    def corrupt_skipped_actions(self, state):
        """Change the actions before the restore points, so that a replay from the seeds fails."""
        first = min(get_point_steps(state))
        assert first >= 20
        self.actions[:first] = (self.actions[:first] + 1) % self.domain.task.actions


@pytest.fixture
def make_harness():
    with ExitStack() as cleanup:
        yield lambda options: Harness(cleanup, options)


@pytest.fixture
def messages(monkeypatch):
    logged = []
    monkeypatch.setattr(recorded._LOG, "info", logged.append)
    return logged


@pytest.mark.parametrize(
    "options",
    [
        make_options("SavedCurriculum") | {"wrappers": NORMALIZERS, "frame_stack": 3, "noisy_tv": True},
        make_options("SavedCurriculum", endless=True),
        make_options("SavedCurriculum", endless=True) | {"time_limit": 50, "wrappers": STEP_WRAPPERS},
        make_options("GlobalGenerators", first_draw=1),
        make_options("GlobalGenerators", first_draw=45),
        make_options("GlobalGenerators", first_draw=65) | {"workers": 2},
        make_options("GlobalGenerators", first_draw=100),
        {"id": "deepcurio/NoisyRooms-v0", "time_limit": 9, "frame_stack": 2},
        {"id": "FrozenLake-v1", "wrappers": "stateful_envs:SavedRewardSum"},
        {"id": "CartPole-v1", "action_repeat": 2},
        {"id": "MiniGrid-DoorKey-5x5-v0", "time_limit": 30, "wrappers": "minigrid.wrappers:ActionBonus"},
        mark_thorough({"id": "MiniGrid-DoorKey-5x5-v0", "time_limit": 9, "levels": 3, "frame_stack": 2}),
        mark_thorough({"id": "BabyAI-GoToLocal-v0", "time_limit": 25, "workers": 2}),
        mark_thorough({"id": "MinAtar/Seaquest-v0", "time_limit": 9, "kwargs": {"sticky_action_prob": 0.9}}),
        mark_thorough(BREAKOUT | {"noisy_tv": True}),
        mark_thorough(BREAKOUT | {"kwargs": {"frameskip": (2, 5)}}),
        mark_slow({"id": "CartPole-v1", "pixels": True, "resize": 20}),
    ],
    ids=str,
)
def test_resume_from_restore_points_is_exact_and_saving_changes_nothing(make_harness, messages, options):
    harness = make_harness(options)
    expected, (batch, before, state) = harness.run_without_restore_points(), harness.run_to_checkpoint()
    harness.corrupt_skipped_actions(state)
    resumed = harness.resume(state)
    np.testing.assert_equal(resumed.statistics(), batch.statistics())
    np.testing.assert_equal(before + harness.take_steps(resumed, CHECKPOINT_STEP, LAST_STEP), expected)
    assert len(messages) == 1
    assert min(get_point_steps(resumed.state())) > CHECKPOINT_STEP


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (make_options("IdKeys"), "up to 70 actions .* to IdKeys."),
        (make_options("AliasedVars"), "up to 70 actions .* to AliasedVars."),
        ({"id": "FrozenLake-v1", "wrappers": "stateful_envs:add_closure_reward"}, "to TransformReward."),
        ({"id": "FrozenLake-v1", "wrappers": "stateful_envs:RewardSum"}, "up to 70 .* to RewardSum."),
        (make_options("IncompleteState"), "Replaying all 70 actions"),
        (make_options("UnsupportedState"), "up to 70 actions"),
    ],
    ids=str,
)
def test_unknown_state_is_restored_by_replaying_all_actions(make_harness, messages, options, message):
    harness = make_harness(options)
    expected, (_, before, state) = harness.run_without_restore_points(), harness.run_to_checkpoint()
    resumed = harness.resume(state)
    np.testing.assert_equal(before + harness.take_steps(resumed, CHECKPOINT_STEP, LAST_STEP), expected)
    assert re.search(message, messages[-1])


def test_unsupported_value_in_state_dict_is_named(make_harness, warnings_logged):
    make_harness(make_options("UnsupportedState")).run_to_checkpoint()
    assert "UnsupportedState" in warnings_logged[0]
    assert "builtin_function_or_method" in warnings_logged[0]


@pytest.mark.parametrize("step", [0, 3, 15, CHECKPOINT_STEP])
def test_state_dict_restores_what_the_seed_does_not_determine(make_harness, step):
    harness = make_harness(make_options("UnseededState"))
    batch, _, state = harness.run_to_checkpoint(step)
    actual = harness.take_steps(harness.resume(state), step, LAST_STEP)
    np.testing.assert_equal(actual, harness.take_steps(batch, step, LAST_STEP))


def test_restore_points_saved_with_other_wrappers_are_not_loaded(make_harness, messages):
    options = make_options("SavedCurriculum")
    state = make_harness(options).run_to_checkpoint()[-1]
    make_harness(options | {"time_limit": 1000}).resume(state)
    assert "Replaying all 70 actions" in messages[-1]


def test_training_keeps_one_action_log_and_two_restore_points(make_harness):
    batch = make_harness(make_options("SavedCurriculum")).run_to_checkpoint()[0]
    assert batch.envs.history is None
    assert [[point.step for point in saver.points] for saver in batch.envs.savers] == [[40, 60], [40, 60]]


def test_state_json_keeps_values_and_types():
    scalars = [None, True, 2**100, 0.1, float("inf"), "a", b"\0", np.float32(0.1), np.int8(-3), np.True_]
    containers = [(1, [2]), {(1, np.int64(2)): {"dict": 3}}, {}, {4}, frozenset("a"), deque([1, 2], 5)]
    arrays = [np.arange(6, dtype=np.uint8).reshape(2, 3).T, np.array(1.5), torch.ones(2, dtype=torch.int16)]
    state = [*scalars, *containers, Counter(a=2), OrderedDict(b=1, a=2), *arrays]
    assert repr(decode_state(encode_state(state))) == repr(state)


@pytest.mark.parametrize("normal_count", [0, 1])
@pytest.mark.parametrize(
    "draw", [np.random.rand, np.random.randn, np.random.seed, random.random, partial(torch.rand, ())]
)
def test_guard_detects_a_draw_and_restores_the_global_generators(draw, normal_count):
    """After an odd number of normal samples, NumPy caches the next one."""
    np.random.seed(0)
    np.random.randn(normal_count)
    expected = np.random.get_state(), random.getstate(), torch.get_rng_state().numpy()
    guard, detected = Guard(), []
    for action in (int, draw, int):
        with guard:
            action()
        detected.append(guard.drawn)
    assert detected == [False, True, False]
    np.testing.assert_equal(
        (np.random.get_state(), random.getstate(), torch.get_rng_state().numpy()), expected
    )


def run_with_shared_counter(path, location, threshold, steps, workers=0):
    env = make_options("SharedCounter", location=location, threshold=threshold)
    config = {"env": env | {"workers": workers}, "agent": "tabular", "steps": steps}
    config |= {"evaluation": {"every": 30, "episodes": 1}, "log": {"trace": True}}
    return deepcurio.train(config, path, progress=False)


@pytest.mark.parametrize(
    ("location", "new_process", "workers"),
    [
        ("class", True, 0),
        ("class", False, 0),
        mark_thorough("global", False, 0),
        mark_thorough("dict", False, 0),
        mark_thorough("object", False, 0),
        mark_thorough("class", False, 2),
    ],
)
def test_shared_counter_crosses_its_threshold_at_the_same_step(tmp_path, location, new_process, workers):
    """Evaluation increments the counter too, and no reward before the checkpoint depends on it."""
    threshold = 150 if workers else 220  # A training worker does not count the steps of evaluation.
    stateful_envs.reset_shared_counters()
    expected = run_with_shared_counter(tmp_path / "uninterrupted", location, threshold, 200, workers)
    stateful_envs.reset_shared_counters()
    run_with_shared_counter(tmp_path / "run", location, threshold, 60, workers)
    if new_process:
        stateful_envs.reset_shared_counters()
    run = run_with_shared_counter(tmp_path / "run", location, threshold, 200, workers)
    assert run.info["resumes"][0]["environments"] == "restored"
    assert 0 < expected.trace["train/reward"].sum() < 140
    np.testing.assert_equal(run.trace, expected.trace)


def test_shared_counter_that_changes_the_replayed_rewards_reports_a_restart(tmp_path):
    stateful_envs.reset_shared_counters()
    run_with_shared_counter(tmp_path, "class", 40, 60)
    run = run_with_shared_counter(tmp_path, "class", 40, 62)
    assert run.info["resumes"][0]["environments"] == "restarted"


def test_resume_leaves_a_global_that_the_environment_does_not_update(make_harness, monkeypatch):
    harness = make_harness(make_options("Curriculum"))
    state = harness.run_to_checkpoint()[-1]
    monkeypatch.setattr(stateful_envs, "GLOBAL_STEPS", -5)
    harness.resume(state)
    assert stateful_envs.GLOBAL_STEPS == -5


@pytest.mark.thorough
def test_atari_resumes_from_the_last_seed_of_each_game(make_harness, messages, monkeypatch):
    """With random actions the two games end at different steps."""
    monkeypatch.setattr(restore_points, "RESEED_INTERVAL", 100)
    harness = make_harness({"id": "ALE/Breakout-v5"})
    harness.actions = np.random.default_rng(0).integers(4, size=(600, 1, 2))
    batch, _, state = harness.run_to_checkpoint(400)
    assert len(set(get_point_steps(state))) == 2
    harness.corrupt_skipped_actions(state)
    resumed = harness.resume(state)
    np.testing.assert_equal(harness.take_steps(resumed, 400, 600), harness.take_steps(batch, 400, 600))
    assert len(messages) == 1
    assert max(get_point_steps(resumed.state())) > 400


@pytest.mark.thorough
def test_atari_checkpoint_of_format_1_is_reseeded_only_after_its_last_step(make_harness, monkeypatch):
    harness = make_harness(BREAKOUT)
    expected = harness.run_without_restore_points()
    with monkeypatch.context() as patch:
        patch.setattr(restore_points, "RESEED_INTERVAL", 10**9)
        state = harness.run_to_checkpoint()[-1]
    legacy_arrays = {f"environments/{name}": state[name] for name in ("span", "checksums")}
    migrated = _migrate_restore_points(legacy_arrays)
    resumed = harness.resume({key.partition("/")[2]: array for key, array in migrated.items()})
    actual = harness.take_steps(resumed, CHECKPOINT_STEP, LAST_STEP)
    np.testing.assert_equal(actual[:50], expected[CHECKPOINT_STEP:120])
    assert [history.points[-1].step for history in resumed.reseeder.histories] == [125, 125]
    harness.resume(resumed.state())


@pytest.mark.parametrize(
    "env",
    [
        mark_thorough(make_options("SavedCurriculum") | {"wrappers": NORMALIZERS}),
        mark_thorough({"id": "MinAtar/Breakout-v0", "workers": 2}),
        mark_slow({"id": "MiniGrid-Empty-Random-5x5-v0", "time_limit": 25, "frame_stack": 2}),
        mark_slow(BREAKOUT | {"resize": 36}),
    ],
    ids=str,
)
def test_run_resumed_from_restore_points_equals_the_uninterrupted_run(train, tmp_path, messages, env):
    controller = {"hidden": [4], "warmup": 100, "batch_size": 4, "replay_size": 200, "train_every": 64}
    config = {"env": env, "steps": 4 * LAST_STEP, "execution": "eager", "controller": controller}
    config |= {"evaluation": {"episodes": 0}, "log": {"trace": True}}
    for steps, source in [(4 * CHECKPOINT_STEP, config), (4 * LAST_STEP, tmp_path / "resumed/config.yaml")]:
        run = deepcurio.train(source, tmp_path / "resumed", [f"steps={steps}"], progress=False)
        assert all(get_point_steps(Checkpoints(run.path).newest().section("environments")))
    assert not any("Replaying all" in message for message in messages)
    expected = train(config)
    np.testing.assert_equal((run.weights, run.trace), (expected.weights, expected.trace))
    assert run.episodes.equals(expected.episodes)


@pytest.mark.slow
def test_another_process_resumes_from_the_restore_points(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("{execution: eager, controller: {warmup: 10000}, evaluation: {episodes: 0}}")
    command = [sys.executable, Path(__file__).parents[2] / "scripts/train.py", "--config", config]
    command += ["--out", tmp_path / "run", "env={id: 'stateful_envs:UnseededState-v0', copies: 1}"]
    for steps in (1500, 1510):
        result = subprocess.run(
            [*command, f"steps={steps}"], cwd=Path(__file__).parents[1], capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
    assert "up to 476 actions" in result.stderr
    assert "Replaying all" not in result.stderr


def run_episodes(env, action_seed, episode_count):
    """Returns all observations and rewards, and stops before the next reset."""
    results, generator = [], np.random.default_rng(action_seed)
    for _ in range(episode_count):
        results.append(env.reset()[0])
        for action in generator.integers(env.action_space.n, size=30):
            obs, reward, terminated, truncated, _ = env.step(int(action))
            results.append((obs, reward, terminated, truncated))
            if terminated or truncated:
                break
    return results


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_known_environment_carries_only_its_saved_state_across_episodes():
    import minatar.gym
    import minigrid  # noqa: F401

    minatar.gym.register_envs()
    packages = "gymnasium.envs.classic_control", "gymnasium.envs.toy_text", "minigrid.envs", "minatar"
    env_ids = [
        name for name, spec in gymnasium.registry.items() if str(spec.entry_point).startswith(packages)
    ]
    tested_count = 0
    for env_id in (name for name in env_ids if "WFC" not in name):  # Those need a further package.
        original, restored = gymnasium.make(env_id), gymnasium.make(env_id)
        if not isinstance(original.action_space, gymnasium.spaces.Discrete):
            continue
        original.reset(seed=1), restored.reset(seed=2)
        run_episodes(original, 0, 3)
        assert not EnvState(original).unsupported, env_id
        EnvState(restored).load_state_dict(decode_state(encode_state(EnvState(original).state_dict())))
        np.testing.assert_equal(run_episodes(restored, 1, 3), run_episodes(original, 1, 3), env_id)
        tested_count += 1
    assert tested_count > 150


def test_the_example_in_the_manual_resumes_from_its_state_dict(make_harness, messages, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/resuming.md").read_text(encoding="utf-8")
    (tmp_path / "resuming_example.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(gymnasium.envs.registration, "registry", {})
    harness = make_harness({"id": "resuming_example:Corridor-v0"})
    expected, (_, before, state) = harness.run_without_restore_points(), harness.run_to_checkpoint()
    harness.corrupt_skipped_actions(state)
    resumed = harness.resume(state)
    np.testing.assert_equal(before + harness.take_steps(resumed, CHECKPOINT_STEP, LAST_STEP), expected)
    assert len(messages) == 1
