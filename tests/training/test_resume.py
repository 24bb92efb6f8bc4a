"""A run that was stopped, however rudely, ends as the run that never stopped."""

import errno
import fcntl
import json
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator as LiveAccumulator
from toys import Tripwire, every_part

import deepcurio
from deepcurio import Config, ConfigError
from deepcurio.analysis.summary import summary
from deepcurio.errors import DiskFull, Terminated
from deepcurio.records.destination import default_name
from deepcurio.settings.tabular_options import PAPER_READINGS
from deepcurio.storage import checkpoints, locks
from deepcurio.storage.locks import claiming

ROOT = Path(__file__).parents[2]
PERIODS = {
    "steps": 150,
    "seeds": [4, 1],
    "checkpoint_every": 34,
    "evaluation": {"every": 60, "episodes": 1, "max_steps": 5},
    "log": {"every": 22, "inspect_every": 50, "trace": True},
}
TABULAR = PERIODS | {
    "env": {
        "id": "deepcurio/DeepSea-v0",
        "kwargs": {"size": 4, "stochastic": True},
        "wrappers": "toys:Tripwire",
    },
    "agent": "tabular",
    "curiosity": list(PAPER_READINGS),
}
NEURAL = PERIODS | {
    "env": {
        "id": "deepcurio/NoisyRooms-v0",
        "kwargs": {"rooms": 1, "room_size": 3},
        "wrappers": "toys:Tripwire",
        **{"copies": 2, "time_limit": 7, "frame_stack": 2},
    },
    "controller": {"hidden": [8], "warmup": 10, "replay_size": 90, "batch_size": 8, "target_every": 14},
}


def run_in(path, config, *overrides):
    return deepcurio.train(config, path, overrides, progress=False)


def board(run):
    shown = {}
    for folder in sorted((run.path / "tensorboard").iterdir()):
        events = EventAccumulator(str(folder), {"scalars": 0, "images": 0}).Reload()
        shown |= {
            (folder.name, tag): [(e.step, e.value) for e in events.Scalars(tag)]
            for tag in events.Tags()["scalars"]
            if not tag.startswith("time/")
        }
        shown |= {(folder.name, tag): [e.step for e in events.Images(tag)] for tag in events.Tags()["images"]}
    return shown


def assert_same(run, unbroken):
    assert (run.info["status"], run.info["steps"]) == ("finished", unbroken.info["steps"])
    for name in ("config.yaml", "episodes.csv", "evaluations.csv", "metrics.csv"):
        assert (run.path / name).read_bytes() == (unbroken.path / name).read_bytes(), name
    np.testing.assert_equal(
        (run.weights, run.trace, run.maps), (unbroken.weights, unbroken.trace, unbroken.maps)
    )
    assert board(run) == board(unbroken)
    steps = [step for step, _ in board(run)["mean", "train/reward"]]
    assert steps == sorted(set(unbroken.metrics["step"]))


def stop(path, config, at, act, raised):
    Tripwire.arm(at, act)
    with pytest.raises(raised):
        run_in(path, config)
    return deepcurio.load_run(path).info


def files(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file() and file.name != "lock"}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return run_in(tmp_path_factory.mktemp("unbroken"), TABULAR)


@pytest.mark.parametrize(
    "terms",
    [["ude", "episodic_count"], pytest.param(every_part(), marks=pytest.mark.thorough)],
    ids=["two", "every part"],
)
def test_modules_and_predictors_resume_exactly(tmp_path, terms):
    """The crash comes after replay has wrapped and both checkpoints have been rewritten in place."""
    config = NEURAL | {"curiosity": terms, "shaping": "value"}
    info = stop(tmp_path / "run", config, 330, ZeroDivisionError, ZeroDivisionError)
    assert (info["status"], info["checkpoint_step"]) == ("failed", 136)
    assert_same(run_in(tmp_path / "run", config), run_in(tmp_path / "unbroken", config))


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_stops_changes_nothing(tmp_path, unbroken, seed):
    rng, acts = (
        random.Random(seed),
        {signal.SIGINT: KeyboardInterrupt, signal.SIGTERM: Terminated, KeyError: KeyError},
    )
    for at in sorted(rng.sample(range(25, 320), 4)):
        act = rng.choice(list(acts))
        stop(tmp_path, TABULAR, at, act, acts[act])
    assert_same(run_in(tmp_path, TABULAR), unbroken)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("at", "step"), [(21 + 2 * 47, 47), (21 + 2 * 60 + 3, 60)], ids=["training", "evaluating"]
)
def test_a_signal_saves_the_very_step(tmp_path, unbroken, at, step):
    """Before training, 21 steps are taken to check the grid and to make the survey."""
    info = stop(tmp_path, TABULAR, at, signal.SIGTERM, Terminated)
    assert (info["status"], info["checkpoint_step"]) == ("interrupted", step)
    assert deepcurio.load_run(tmp_path).evaluations.empty
    assert_same(run := run_in(tmp_path, TABULAR), unbroken)
    assert [(each["step"], each["environments"]) for each in run.info["resumes"]] == [(step, "restored")]


def test_raising_steps_gives_the_longer_run(tmp_path, unbroken):
    assert run_in(tmp_path, TABULAR, "steps=77").info["status"] == "finished"
    assert_same(run_in(tmp_path, TABULAR), unbroken)


@pytest.mark.parametrize("damaged", ["a/state.npz", "a/actions.bin", "b/state.npz", "b/actions.bin"])
def test_a_truncated_file_loses_at_most_one_interval(tmp_path, unbroken, damaged, warnings_logged):
    assert stop(tmp_path, TABULAR, 21 + 2 * 80, KeyError, KeyError)["checkpoint_step"] == 68
    file = tmp_path / "checkpoint" / damaged
    file.write_bytes(file.read_bytes()[:40])
    assert_same(run := run_in(tmp_path, TABULAR), unbroken)
    assert run.info["resumes"][0]["step"] == (34 if damaged.startswith("a") else 68)
    assert "is damaged" in warnings_logged[0]


def test_a_disk_that_fills_during_a_checkpoint_loses_one_interval(tmp_path, unbroken, monkeypatch):
    def write_ring(path, ring, known, write=checkpoints.write_ring):
        write(path, ring, known)
        if ring.ends[0] == 102:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "write_ring", write_ring)
        with pytest.raises(DiskFull, match="Make room and run the same command"):
            run_in(tmp_path, TABULAR)
    assert_same(run := run_in(tmp_path, TABULAR), unbroken)
    assert run.info["resumes"][0]["step"] == 68


def test_with_no_whole_checkpoint_nothing_is_touched(tmp_path):
    stop(tmp_path, TABULAR, 200, KeyError, KeyError)
    shutil.rmtree(tmp_path / "checkpoint")
    before = files(tmp_path)
    with pytest.raises(ConfigError, match="no whole checkpoint"):
        run_in(tmp_path, TABULAR)
    assert files(tmp_path) == before


def test_an_environment_that_cannot_be_restored_starts_new_episodes(tmp_path, warnings_logged):
    config = NEURAL | {"env": {"id": "toys:Unseeded-v0", "copies": 1, "kwargs": {"end": 10}}}
    run_in(tmp_path, config, "steps=25")
    run = run_in(tmp_path, config, "steps=40")
    assert run.info["resumes"][0]["environments"] == "restarted"
    assert "new episodes" in warnings_logged[0]
    assert "new episodes" in summary(run)
    assert run.episodes.query("seed == 1")[["step", "length"]].to_numpy().tolist() == [
        [10, 10],
        [20, 10],
        [35, 10],
    ]
    # In replay, the cut episode is truncated and keeps its last frame.
    stored = checkpoints.Checkpoints(tmp_path).newest().path
    codes = np.fromfile(stored / "replay.codes.bin", np.int16).reshape(2, 90, 4)
    assert np.flatnonzero(codes[0, :, 3]).tolist() == [24]
    assert np.fromfile(stored / "replay.frames.bin", np.float32)[22:30].tolist() == [0, 1, 2, 3, 4, 5, 0, 1]


def test_a_finished_run_is_left_alone(unbroken):
    before = files(unbroken.path)
    assert run_in(unbroken.path, TABULAR).info == unbroken.info
    assert files(unbroken.path) == before


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ("steps=149", "steps"),
        ("seeds=[4]", "seeds"),
        ("controller.gamma=0.5", "controller.gamma"),
        ("curiosity.2.offset=3", "curiosity.2.offset"),
        ("curiosity=null", "curiosity"),
        ("env.kwargs={size: 4}", "env.kwargs.stochastic"),
        ("agent=neural", "agent"),
    ],
)
def test_any_other_change_is_refused_by_name(unbroken, change, key):
    before = files(unbroken.path)
    with pytest.raises(ConfigError, match="only a higher `steps` may differ") as refusal:
        run_in(unbroken.path, TABULAR, change)
    assert (refusal.value.key, files(unbroken.path)) == (key, before)


@pytest.mark.parametrize("name", ["notes.txt", "config.yaml", "run.json"])
def test_a_folder_of_the_users_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ConfigError, match="never overwritten"):
        run_in(tmp_path, TABULAR)
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_a_folder_in_use_is_refused(unbroken):
    with claiming(unbroken.path), pytest.raises(ConfigError, match="another process is training"):
        run_in(unbroken.path, TABULAR, "steps=200")


@pytest.mark.usefixtures("in_empty_folder")
def test_a_config_has_its_own_default_folder():
    changes = "steps=20", "steps=20", "steps=30", "steps=10", "controller.gamma=0.5"
    first, again, longer, *others = (run_in(None, TABULAR, change).path for change in changes)
    assert first == again == longer
    assert len({first, *others}) == 3


@pytest.mark.usefixtures("in_empty_folder")
def test_a_new_option_leaves_the_default_name_alone():
    class Later(Config):
        novel: int = 3

    settings = {"env": {"id": "CartPole-v1"}, "steps": 5, "curiosity": "rnd", "controller": {"gamma": 0.5}}
    name = default_name(Config(**settings))
    spelt_out = deepcurio.load_config(Config(**settings))
    assert default_name(Later(**settings)) == default_name(spelt_out) == name
    assert default_name(Later(**settings, novel=4)) != name


def test_fresh_starts_again_and_keeps_the_old_folder(tmp_path):
    old = files(run_in(path := tmp_path / "run", TABULAR, "steps=20").path)
    with pytest.raises(ConfigError, match="no discrete observations"):
        deepcurio.train(TABULAR, path, ["env={id: CartPole-v1}"], fresh=True)
    assert files(path) == old
    for gamma in (0.5, 0.6):
        run = deepcurio.train(TABULAR, path, ["steps=10", f"controller.gamma={gamma}"], False, fresh=True)
    assert (run.info["steps"], run.info["resumes"], run.config["controller"]["gamma"]) == (10, [], 0.6)
    assert sorted(files(tmp_path / "run.old1").values()) == sorted(old.values())
    assert deepcurio.load_run(tmp_path / "run.old2").config["controller"]["gamma"] == 0.5


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("metrics.csv", lambda file: pd.read_csv(file).to_csv(file), "other columns"),
        ("metrics.csv", lambda file: pd.read_csv(file)[2:].to_csv(file, index=False), "other rows"),
        ("episodes.csv", lambda file: pd.read_csv(file)[::-1].to_csv(file, index=False), "other rows"),
        ("episodes.csv", Path.unlink, "is missing"),
        ("evaluations.csv", lambda file: file.write_text(""), "cannot be read"),
    ],
)
def test_a_changed_table_is_refused_and_nothing_is_touched(tmp_path, unbroken, name, edit, cause):
    path = shutil.copytree(unbroken.path, tmp_path / "run")
    edit(path / name)
    before = files(path)
    with pytest.raises(ConfigError, match=f"{name}: this file .*{cause}"):
        run_in(path, TABULAR, "steps=160")
    assert files(path) == before


def test_a_table_saved_by_a_spreadsheet_resumes(tmp_path, unbroken):
    file = run_in(tmp_path, TABULAR, "steps=77").path / "metrics.csv"
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert_same(run_in(tmp_path, TABULAR), unbroken)


def test_an_edited_config_yaml_changes_no_run(tmp_path, unbroken):
    file = shutil.copytree(unbroken.path, tmp_path / "run") / "config.yaml"
    file.write_text(file.read_text().replace("gamma: 0.9", "gamma: 0.5"))
    with pytest.raises(ConfigError, match=r"gamma: the run in .* has 0\.9, not 0\.5"):
        run_in(file.parent, file, "steps=160")
    assert deepcurio.load_run(file.parent).config["controller"]["gamma"] == 0.9


def test_an_empty_run_json_is_restored_from_the_checkpoint(tmp_path, unbroken):
    (run_in(tmp_path, TABULAR, "steps=77").path / "run.json").write_text("")
    with pytest.raises(ConfigError, match="Run its training command again"):
        deepcurio.load_run(tmp_path)
    assert_same(run_in(tmp_path, TABULAR), unbroken)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a machine without a GPU")
@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_run_from_a_gpu_goes_on_without_one(tmp_path, device):
    config = {"env": {"id": "toys:Still-v0"}, "steps": 4, "execution": "eager", "evaluation": {"episodes": 0}}
    info = run_in(tmp_path, config).info
    info["device"] = info["settings"]["device"] = "cuda"
    (tmp_path / "run.json").write_text(json.dumps(info))
    run = run_in(tmp_path, config, "steps=8", f"device={device}")
    assert ([each["device"] for each in run.sittings], run.info["steps"]) == (["cuda", "cpu"], 8)


def test_an_open_tensorboard_follows_an_extended_run(tmp_path, unbroken):
    reader = LiveAccumulator(str(run_in(tmp_path, TABULAR, "steps=77").path / "tensorboard/mean")).Reload()
    assert reader.Tensors("train/reward")[-1].step == 77
    run_in(tmp_path, TABULAR)
    steps = [event.step for event in reader.Reload().Tensors("train/reward")]
    assert steps == sorted(set(unbroken.metrics["step"]))


def test_without_flock_the_claim_of_a_dead_node_runs_out(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.4)
    with claiming(tmp_path):
        claim = (tmp_path / "lease").read_text()
    assert socket.gethostname() in claim
    (tmp_path / "lease").write_text(claim.replace(socket.gethostname(), "another-node"))
    assert run_in(tmp_path, TABULAR, "steps=10").info["status"] == "finished"


@pytest.mark.slow
@pytest.mark.parametrize(("execution", "steps"), [("compiled", 24_000), ("eager", 2400)])
def test_twenty_kills_change_no_bit(tmp_path, execution, steps):
    """Every other kill waits for a checkpoint to be under way."""
    periods = {"checkpoint_every": steps // 40 + 1, "log.every": steps // 50, "evaluation.every": steps // 7}
    overrides = [f"{key}={value}" for key, value in periods.items()] + [
        f"execution={execution}",
        f"steps={steps}",
    ]
    overrides += [
        "curiosity=[model_error, ude]",
        "seeds=3",
        "log.trace=true",
        f"controller.replay_size={steps // 3}",
    ]
    unbroken, path = run_in(tmp_path / "unbroken", "mountain_car/curious", *overrides), tmp_path / "run"
    command = [
        sys.executable,
        ROOT / "scripts/train.py",
        "--config",
        "mountain_car/curious",
        "--out",
        path,
        *overrides,
    ]
    rng, torn = random.Random(0), 0

    def whole():
        return len(list(path.glob("checkpoint/*/state.npz")))

    def wait_for(condition):
        while not condition():
            assert child.poll() is None
            time.sleep(0.0005)

    for kill, step in enumerate(sorted(rng.sample(range(int(0.75 * steps)), 20))):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
            info = lambda: json.loads((path / "run.json").read_text())  # noqa: E731
            wait_for(lambda: (path / "run.json").exists() and len(info()["resumes"]) == kill)  # noqa: B023
            wait_for(lambda: info()["steps"] >= step and whole() == 2)  # noqa: B023
            if kill % 2:
                wait_for(lambda: whole() == 1)
            time.sleep(rng.random() * (0.002 if kill % 2 else 0.1))
            child.kill()
        torn += whole() == 1
    assert_same(run := run_in(path, "mountain_car/curious", *overrides), unbroken)
    print(f"{torn} kills during a checkpoint; resumed from", [each["step"] for each in run.info["resumes"]])
    assert torn >= 5
