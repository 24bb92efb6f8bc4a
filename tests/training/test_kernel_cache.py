"""A later run starts from the kernels of an earlier one, and only if it would compile the same."""

import getpass
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from deepcurio import load_config, load_run
from deepcurio.agents.all_seeds import NeuralAgents
from deepcurio.agents.world import World
from deepcurio.controllers import dqn
from deepcurio.environments.ruled import RuledBatch
from deepcurio.stacking import descriptions, kernel_cache, seed_stack
from deepcurio.stacking.cache_directory import get_cache_directory, redirect_compiler_caches
from deepcurio.training.launch import with_domain

SMALL = {
    "env": {"id": "CartPole-v1", "copies": 2},
    "steps": 60,
    "device": "cpu",
    "execution": "compiled",
    "controller": {
        "hidden": [],
        "warmup": 8,
        "batch_size": 4,
        "replay_size": 90,
        "n_step": 1,
        "double": False,
    },
    "evaluation": {"episodes": 1},
}


@pytest.fixture
def keys(monkeypatch):
    """The keys under which a config's kernels are looked for. There are none if it must be traced."""
    asked = []
    monkeypatch.setattr("psutil.Process.create_time", lambda _: time.time())
    monkeypatch.setattr(descriptions, "_TRUSTED", descriptions._TRUSTED | {__name__.partition(".")[0]})
    monkeypatch.setattr(seed_stack, "compiled_before", lambda key, state: asked.append(key) or print)
    monkeypatch.setattr(seed_stack, "Recording", lambda *args: SimpleNamespace(compile=lambda key: print))

    def keys(*overrides, **rules):
        config, domain = with_domain(load_config(SMALL, overrides))
        agents, envs = NeuralAgents(config, domain.task), RuledBatch(domain, config.seeds)
        agents.world = World(envs, agents.stack)
        vars(envs.copies.rules).update(rules)
        asked.clear()
        agents.prepare("compiled")
        return set(asked)

    return keys


def test_each_function_has_a_key_that_only_seeds_and_periods_leave_alone(keys, monkeypatch):
    usual = keys()
    assert len(usual) == len(["tick", "learn", "refresh_targets", "greedy"])
    assert keys("seeds=[7]", "steps=999", "log.every=5", "evaluation.every=9", "checkpoint_every=7") == usual
    others = [keys(change) for change in ("controller.gamma=0.5", "seeds=2", "env.clip_rewards=true")]
    others.append(keys(gravity=1.6))
    for owner, name, value in [
        (dqn, "SOME_CONSTANT", 0.5),
        (descriptions, "sources", lambda: "edited"),
        (torch, "get_num_threads", lambda: 99),
        (torch.cpu, "get_capabilities", dict),
        (torch.version, "git_version", "another"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, value, raising=False)
            others.append(keys())
    assert len(usual.union(*others)) == len(usual) * (1 + len(others))


@pytest.mark.parametrize("override", ["env.id=rule_toys:RuledWalk-v0", "curiosity=faulty_parts:Misshapen"])
def test_a_users_code_is_traced_again(keys, override):
    assert not keys(override)


def test_so_is_our_code_if_it_was_replaced_or_edited_while_the_process_ran(keys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(dqn.DQN, "learn", eval("lambda self, score: {}", {"__name__": "my_notebook"}))
        assert not keys()
    monkeypatch.setattr("psutil.Process.create_time", lambda _: 0)
    assert not keys()


@pytest.fixture
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_damaged_entry_is_a_cache_miss(cache_root):
    kernel_cache.write("entry", ["text", torch.tensor(3)])
    assert kernel_cache.read("entry") == ["text", 3]
    file = cache_root / "deepcurio/entry"
    for damaged in (file.read_bytes().replace(b"text", b"test"), file.read_bytes()[:-1], b""):
        file.write_bytes(damaged)
        assert kernel_cache.read("entry") is None


def test_unusable_cache_is_replaced_by_a_temporary_directory(cache_root, warnings_logged):
    cache_root.touch()
    kernel_cache.write("entry", 1)
    assert kernel_cache.read("entry") == 1
    (warning,) = warnings_logged
    assert "TORCHINDUCTOR_CACHE_DIR" in warning


OTHER_USER_ID = 54321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change a file's owner")


def make_world_writable(path):
    path.chmod(0o777)


def change_owner(path):
    os.chown(path, OTHER_USER_ID, -1)


def share_with_group(path):
    os.chown(path, -1, OTHER_USER_ID)
    path.chmod(0o770)


@pytest.mark.parametrize("relative_path", ["..", ".", "deepcurio", "deepcurio/inductor"])
@pytest.mark.parametrize(
    "expose",
    [make_world_writable, *(pytest.param(f, marks=needs_root) for f in (change_owner, share_with_group))],
)
def test_cache_that_another_user_controls_is_not_read(cache_root, warnings_logged, expose, relative_path):
    kernel_cache.write("entry", "planted")
    expose(path := (cache_root / relative_path).resolve())
    assert kernel_cache.read("entry") is None
    with redirect_compiler_caches():
        for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"):
            assert not Path(os.environ[name]).resolve().is_relative_to(cache_root)
    assert os.environ["TORCHINDUCTOR_CACHE_DIR"] == str(cache_root)
    (warning,) = warnings_logged
    assert f"another user owns {path} " in warning


@needs_root
def test_entry_that_another_user_owns_is_not_read(cache_root):
    kernel_cache.write("entry", "planted")
    change_owner(cache_root / "deepcurio/entry")
    assert kernel_cache.read("entry") is None


def test_cache_under_a_sticky_directory_is_used_and_made_private(cache_root, warnings_logged):
    (cache_root / "deepcurio").mkdir(0o755, parents=True)
    cache_root.chmod(0o1777)
    assert get_cache_directory() == cache_root / "deepcurio"
    assert (get_cache_directory().stat().st_mode & 0o777, warnings_logged) == (0o700, [])


CACHE_NAME = "kernel cache"
"""With a space, which Inductor does not quote in the compiler's command line."""
RUN = f"""
import sys, deepcurio
run = deepcurio.train({SMALL}, sys.argv[1], sys.argv[2:], progress=False)
print(run.config["execution"], *sorted({{"pandas", "scipy", "sympy", "torch._dynamo"}} & set(sys.modules)))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


def run(home, name, *overrides, **variables):
    """In a new process. Returns how it ran with the slow libraries that it imported, and its weights."""
    env = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(home / CACHE_NAME)} | variables
    command = [sys.executable, "-c", RUN, name, *overrides]
    done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True, check=True)
    return done.stdout.split(), load_run(home / name).weights


@pytest.fixture(scope="module")
def first(home):
    """Its `TMPDIR` holds Inductor's default cache, which another user could have filled."""
    (default_cache := home / "tmp" / f"torchinductor_{getpass.getuser()}").mkdir(parents=True)
    make_world_writable(default_cache)
    (execution, *_), weights = run(home, "first", TMPDIR=str(home / "tmp"))
    assert (execution, list(default_cache.iterdir())) == ("compiled", [])
    return weights


@pytest.mark.compiled
def test_a_second_run_imports_no_compiler_and_gives_the_same(home, first):
    np.testing.assert_equal(run(home, "second"), (["compiled"], first))


@pytest.mark.slow
def test_run_compiles_without_touching_a_world_writable_cache(home, first):
    (cache := home / "shared").mkdir()
    make_world_writable(cache)
    (execution, *_), weights = run(home, "uncached", TORCHINDUCTOR_CACHE_DIR=str(cache))
    assert (execution, list(cache.iterdir())) == ("compiled", [])
    np.testing.assert_equal(weights, first)


@pytest.mark.slow
def test_another_rate_takes_effect_in_the_same_kernels(home, first):
    def libraries():
        return {file: file.stat().st_mtime_ns for file in home.glob(f"{CACHE_NAME}/deepcurio/*.so")}

    built, rate = libraries(), "controller.learning_rate=0.03"
    (_, quick), (_, traced) = run(home, "quick", rate), run(home, "traced", rate, "execution=traced")
    assert built
    assert libraries() == built
    for name, weight in traced.items():
        np.testing.assert_allclose(quick[name], weight, atol=1e-5, err_msg=name)


@pytest.mark.slow
def test_a_library_that_was_cut_short_is_built_again(home, first):
    os.truncate(min(home.glob(f"{CACHE_NAME}/deepcurio/*.so"), key=os.path.getsize), 5000)
    (how, *_), repaired = run(home, "repaired")
    assert how == "compiled"
    np.testing.assert_equal(repaired, first)
