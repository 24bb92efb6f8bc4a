"""Whole studies of tabular agents, on real worker processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import deepcurio
from deepcurio.analysis.last_tenth import LastTenth
from deepcurio.cli import main

TESTS = Path(__file__).parents[1]
STUDY = {
    "base": {
        "env": {"id": "toys:Corridor-v0", "kwargs": {"max_episode_steps": 9}},
        "agent": "tabular",
        "steps": 2000,
        "checkpoint_every": 100,
        "evaluation": {"episodes": 0},
    },
    "seeds": 3,
    "variants": {"plain": {}, "<b>a/b</b>": {"curiosity": "td_error"}},
}


@pytest.fixture(autouse=True)
def workers_find_the_toys(in_empty_folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return deepcurio.study(STUDY, tmp_path_factory.mktemp("study") / "unbroken", workers=1, progress=False)


def assert_same_scores(folder, report):
    for name in ("scores", "summary", "improvement", "curves", "actions"):
        ours, theirs = (Path(home, "report", f"{name}.csv") for home in (folder, report.page.parent))
        assert ours.read_text() == theirs.read_text(), name


def dying(how):
    """The study, with an environment that sends the signal `how` to its worker, or to the study, once."""
    wrapper = {"name": "toys:Fatal", "kwargs": {"at": 1000, "mark": str(Path("died").resolve()), **how}}
    Path("study.yaml").write_text(json.dumps(STUDY))
    return ["study", "--config", "study.yaml", "--out", "out", f"base.env.wrappers={json.dumps([wrapper])}"]


def test_a_study_gives_what_single_runs_give(unbroken, train):
    run = train(STUDY["base"], "seeds=3", "curiosity=td_error")
    scores = unbroken.tables["scores"].query("method == '<b>a/b</b>'")
    assert scores["score"].tolist() == LastTenth(run).scores["train/return"].tolist()
    assert "&lt;b&gt;a/b&lt;/b&gt;" in unbroken.page.read_text(encoding="utf-8")


def test_a_grown_study_keeps_its_runs_and_a_failure_stops_no_other(unbroken, capsys):
    shutil.copytree(unbroken.page.parent, "out")
    before = {file: file.stat().st_mtime_ns for file in Path("out/runs").rglob("*.csv")}
    broken = {"env": {"id": "toys:Corridor-v0", "wrappers": "toys:Faulty"}}
    variants = {"broken": broken, "renamed": {}, "<b>a/b</b>": {"curiosity": "td_error"}}
    Path("study.yaml").write_text(json.dumps(STUDY | {"seeds": 4, "variants": variants}))
    assert main(["study", "--config", "study.yaml", "--out", "out", "--workers", "1"]) == 1
    assert "FAILED: broken on toys:Corridor-v0, seeds 0-3: ZeroDivisionError" in capsys.readouterr().out
    assert {file: file.stat().st_mtime_ns for file in before} == before
    counts = pd.read_csv("out/report/summary.csv").set_index("method")["scored"]
    assert counts.to_dict() == {"broken": 0, "renamed": 4, "<b>a/b</b>": 4}


@pytest.mark.thorough
def test_tuning_picks_on_its_own_seeds_and_reports_on_the_others():
    tune = {"seeds": 2, "grid": {"controller.epsilon": [1.0, 0.1, 0.6]}}
    tables = deepcurio.study(STUDY | {"variants": {"plain": {}}, "tune": tune}, "out", workers=1).tables
    assert tables["tuning"].query("chosen")["settings"].tolist() == ["controller.epsilon=0.1"]
    tuning, (reported,) = ([*Path("out", stage).glob("*/*")] for stage in ("tuning", "runs"))
    assert [deepcurio.load_run(path).config["seeds"] for path in tuning] == [[10**6, 10**6 + 1]] * 3
    config = deepcurio.load_run(reported).config
    assert (config["seeds"], config["controller"]["epsilon"]["end"]) == ([0, 1, 2], 0.1)


@pytest.mark.parametrize("backend", ["local", pytest.param("ray", marks=pytest.mark.slow)])
def test_a_killed_worker_is_replaced_and_its_run_resumed(unbroken, backend):
    assert main([*dying({"number": signal.SIGKILL}), "--backend", backend, "--workers", "1"]) == 0
    assert sum(len(deepcurio.load_run(path).info["resumes"]) for path in Path("out/runs").glob("*/*")) == 1
    assert_same_scores("out", unbroken)


@pytest.mark.parametrize(
    ("number", "code"),
    [
        pytest.param(signal.SIGKILL, -9, marks=pytest.mark.thorough),
        pytest.param(signal.SIGINT, 130, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_study_leaves_no_worker_and_resumes(unbroken, number, code):
    arguments = [*dying({"number": number, "parent": True}), "--workers", "1"]
    assert (
        subprocess.run([sys.executable, TESTS.parent / "scripts/study.py", *arguments[1:]]).returncode == code
    )
    worker = int(Path("died").read_text())
    while psutil.pid_exists(worker) and psutil.Process(worker).status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)
    assert main(arguments) == 0
    assert_same_scores("out", unbroken)


@pytest.mark.slow
@pytest.mark.skipif(
    not os.environ.get("DEEPCURIO_TEST_SLURM"), reason="set DEEPCURIO_TEST_SLURM to submit jobs"
)
def test_slurm_requeues_a_job_that_is_warned(unbroken):
    assert main([*dying({"number": signal.SIGUSR2}), "--backend", "slurm"]) == 0
    assert any(deepcurio.load_run(path).info["resumes"] for path in Path("out/runs").glob("*/*"))
    assert_same_scores("out", unbroken)
