"""What each back end asks of its engine, and what a job then gets."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import deepcurio
from deepcurio import ConfigError
from deepcurio.studies.backends import sbatch
from deepcurio.studies.job import Job
from deepcurio.studies.needs import Machine

TESTS = Path(__file__).parents[1]
JOB = Job(Path("run"), {}, cores=2, gpu=False, memory=2**31, home=Path(), log=Path("log"), code=b"")
BASE = {"env": {"id": "study_toys:Rising-v0", "copies": 1}, "steps": 10, "evaluation": {"episodes": 0}}
NEURAL = BASE | {"execution": "eager", "controller": {"hidden": [4]}}
on_slurm = pytest.mark.skipif(
    not os.environ.get("DEEPCURIO_TEST_SLURM"), reason="set DEEPCURIO_TEST_SLURM to submit jobs"
)
RAY_HEAD = """
import sys, ray
from unittest.mock import patch
with patch("ray._private.node.Node.start_api_server"):  # As in the back end: it asks cloud providers.
    context = ray.init("local", num_cpus=2, num_gpus=int(sys.argv[1]), object_store_memory=10**8)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def workers_find_the_toys(in_empty_folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    monkeypatch.setenv("STUDY_PID", str(os.getpid()))


def witness(**kwargs):
    wrapper = {"name": "study_toys:Witness", "kwargs": {"file": str(Path("seen").resolve()), **kwargs}}
    return {"env.wrappers": [wrapper]}


def seen(fact):
    lines = Path("seen").read_text().splitlines() if Path("seen").exists() else []
    return [facts[fact] for facts in map(json.loads, lines)]


@pytest.mark.parametrize(
    ("theirs", "changes"),
    [
        ({}, {}),
        ({"mem-per-cpu": "1G"}, {"mem": None, "mem_per_cpu": "1G"}),
        ({"mem": None, "requeue": False}, {"mem": None, "requeue": None}),
        ({"mem": 0, "mem-per-cpu": None}, {"mem": 0}),
        ({"gpus": 1, "cpus-per-gpu": 4}, {"gres": None, "cpus_per_task": None, "gpus": 1, "cpus_per_gpu": 4}),
        ({"setup": "module load cuda"}, {"setup": ["module load cuda"]}),
    ],
)
def test_a_users_option_takes_the_place_of_ours(theirs, changes):
    options = sbatch.for_job(JOB, True, sbatch.checked(theirs))
    assert options.pop("job_name").startswith("deepcurio-")
    ours = {"dependency": "singleton", "requeue": True, "time": 240, "setup": []}
    ours |= {"cpus_per_task": 2, "mem": "4G", "gres": "gpu:1"}
    assert options == {key: value for key, value in (ours | changes).items() if value is not None}


def test_a_job_name_does_not_make_all_jobs_wait_for_each_other():
    other = Job(**vars(JOB) | {"path": Path("other")})
    names = {sbatch.for_job(job, False, {"job_name": "mine"})["job_name"] for job in (JOB, other)}
    assert [name[:5] for name in names] == ["mine-"] * 2


def test_every_form_of_a_time_limit_is_read():
    limits = {90: 90, "90:01": 91, "2:00:00": 120, "1-2": 1560, "1-2:30": 1590, "0-0:01:30": 2}
    assert {limit: sbatch.minutes(limit) for limit in limits} == limits


@pytest.mark.parametrize("option", [{"time": "4h"}, {"time": None}, {"setup": [1]}, {"exclude": ["a", "b"]}])
def test_a_bad_slurm_option_is_named_before_anything_is_written(option, monkeypatch):
    pytest.importorskip("submitit")
    monkeypatch.setattr("shutil.which", str)
    with pytest.raises(ConfigError, match=f"slurm.{next(iter(option))}: "):
        deepcurio.study({"base": NEURAL, "slurm": option}, "out", backend="slurm")
    assert not Path("out").exists()


@pytest.mark.slow
def test_ctrl_c_stops_a_worker_that_loky_has_replaced():
    variants = {"a": witness(seconds=1), "grows": witness(megabytes=400, seconds=2)}
    variants["stopped"] = witness(interrupt=True, seconds=2)
    variants = {name: variants[name] | {"steps": 30 - place} for place, name in enumerate(variants)}
    with pytest.raises(KeyboardInterrupt):
        deepcurio.study({"base": BASE | {"agent": "tabular"}, "variants": variants}, "out", workers=1)
    first, grown, replacement = seen("pid")
    assert first == grown != replacement
    (stopped,) = Path("out/runs").glob("*/stopped-*")
    assert deepcurio.load_run(stopped).info["status"] == "interrupted"


@pytest.mark.slow
def test_on_a_local_ray_each_gpu_job_gets_a_new_process(monkeypatch):
    monkeypatch.setattr(Machine, "here", lambda: Machine(2, 10**10, 1, 10**10))
    variants = {name: witness() | {"steps": steps} for name, steps in (("a", 10), ("b", 11))}
    deepcurio.study({"base": NEURAL, "variants": variants}, "out", backend="ray", progress=False)
    assert seen("CUDA_VISIBLE_DEVICES") == ["0", "0"]
    assert len(set(seen("pid"))) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("here", "there", "devices"), [(0, 2, ["0", "1"]), (1, 0, ["", ""])])
def test_on_a_ray_cluster_auto_goes_by_the_clusters_gpus(monkeypatch, here, there, devices):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setattr(Machine, "here", lambda: Machine(2, 10**10, here, here * 10**10))
    variants = {name: witness(seconds=3) | {"steps": steps} for name, steps in (("a", 10), ("b", 11))}
    command = [sys.executable, "-c", RAY_HEAD, str(there)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        deepcurio.study({"base": NEURAL, "variants": variants}, "out", backend="ray", address=address)
    assert sorted(seen("CUDA_VISIBLE_DEVICES")) == devices


@pytest.mark.slow
@on_slurm
def test_a_slurm_job_gets_what_it_asks_for_and_outlasts_a_suspension():
    slurm = {"mem-per-cpu": "1G", "setup": "export SET_UP=yes", "time": "1:00:00"}
    study = {"base": NEURAL | {"threads": 2}, "variants": {"a": witness(seconds=5)}, "slurm": slurm}
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(deepcurio.study, study, "out", backend="slurm", progress=False)
        while not (seen("pid") or running.done()):
            time.sleep(0.1)
        subprocess.run(["scontrol", "suspend", *seen("SLURM_JOB_ID")], check=True)
        time.sleep(60)
        subprocess.run(["scontrol", "resume", *seen("SLURM_JOB_ID")], check=True)
    assert running.result().gaps.empty
    assert (seen("cores"), seen("SET_UP")) == ([2], ["yes"])
    has_gpus = "gpu" in subprocess.run(["sinfo", "--format=%G"], capture_output=True, text=True).stdout
    assert seen("CUDA_VISIBLE_DEVICES") == ["0" if has_gpus else ""]
