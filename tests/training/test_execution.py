"""A compiler or tracer that fails or errs costs time, and changes no result."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from toys import task

import deepcurio
from deepcurio import load_config
from deepcurio.agents.machine import built_agents
from deepcurio.stacking import graphs

TESTED = f"{graphs.TESTED_TORCH[-1]}.0"
TINY = {
    "env": {"id": "toys:Corridor-v0", "copies": 2},
    "steps": 40,
    "seeds": 2,
    "execution": "compiled",
    "controller": {
        "hidden": [],
        "warmup": 4,
        "batch_size": 4,
        "replay_size": 90,
        "n_step": 1,
        "double": False,
    },
    "evaluation": {"episodes": 0},
    "log": {"trace": True},
}


def fail(*args, **kwargs):
    raise AttributeError("torch has renamed this")


def interpreted(module, examples):
    """Stands in for Inductor: the graph that it would be given, run as it is."""
    return module.forward


def failing_midway(module, examples):
    return lambda *args: fail(module.forward(*args))


def erring(module, examples):
    """Makes the first real number that each call returns or stores 3% too large."""

    def run(*args):
        outputs = list(module.forward(*args))
        at = next(at for at, x in enumerate(outputs) if x.is_floating_point())
        outputs[at] = 1.03 * outputs[at]
        return outputs

    return run


@pytest.fixture(scope="module")
def eager(tmp_path_factory):
    return deepcurio.train(TINY, tmp_path_factory.mktemp("eager"), ["execution=eager"], progress=False)


def assert_same(first, second):
    np.testing.assert_equal(first.trace["action"], second.trace["action"])
    for name, weight in first.weights.items():
        np.testing.assert_allclose(second.weights[name], weight, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("compiler", "version", "how", "said"),
    [
        pytest.param(fail, TESTED, "traced", ["AttributeError: torch has renamed"], marks=pytest.mark.slow),
        (failing_midway, TESTED, "traced", ["Compiling failed"]),
        (erring, "2.99.0", "traced", ["differ in"]),
        (interpreted, "2.99.0", "compiled", []),
    ],
)
def test_a_faulty_compiler_gives_way_to_the_trace(
    train, eager, monkeypatch, warnings_logged, compiler, version, how, said
):
    monkeypatch.setattr(graphs, "_inductor", compiler)
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(version))
    run = train(TINY)
    assert run.config["execution"] == how
    assert all(words in message for words, message in zip(said, warnings_logged, strict=True))
    assert_same(eager, run)


def test_a_faulty_tracer_gives_way_to_eager_and_says_so_once(train, eager, monkeypatch, warnings_logged):
    monkeypatch.delattr("torch.fx.experimental.proxy_tensor.make_fx")
    run = train(TINY)
    assert run.config["execution"] == "eager"
    (message,) = warnings_logged
    assert "Tracing failed" in message
    assert_same(eager, run)


@pytest.mark.parametrize("use", ["new run", "resumed run"])
def test_a_bug_in_a_part_keeps_its_traceback(warnings_logged, use):
    config = load_config(TINY | {"curiosity": {"name": "faulty_parts:Misshapen", "pays": "bug"}})
    with pytest.raises(RuntimeError, match="cannot be multiplied") as caught:
        built_agents(config, task(copies=2), use).__enter__()
    assert "faulty_parts.py" in [entry.path.name for entry in caught.traceback]
    assert not warnings_logged


def test_runs_in_threads_give_what_they_give_alone(train, tmp_path):
    def run(name, *settings):
        return deepcurio.train(TINY, tmp_path / name, settings, progress=False)

    settings = [("execution=traced", "precision=float64"), ("execution=eager", "curiosity=rnd", "steps=12")]
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(run, f"thread{at}", *each) for at, each in enumerate(settings)]
    for future, each in zip(futures, settings, strict=True):
        together, alone = future.result(), train(TINY, *each)
        assert together.config == alone.config
        np.testing.assert_equal((together.trace, together.weights), (alone.trace, alone.weights))


GLOBALS = f"""
import gc, os, random, sys
import gymnasium, numpy, torch, torch._inductor.config, deepcurio

def snapshot():
    return {{
        "environment": dict(os.environ),
        "inductor": torch._inductor.config.get_config_copy(),
        "determinism": torch.get_deterministic_debug_mode(),
        "generators": (random.getstate(), str(numpy.random.get_state()), torch.get_rng_state().tolist()),
        "python": (gc.get_threshold(), sys.getrecursionlimit(), sys.getprofile()),
    }}

before = snapshot()
run = deepcurio.train({TINY} | {{"env": {{"id": "FrozenLake-v1"}}}}, "run", ["threads=2"], progress=False)
print(run.config["execution"], [name for name, value in snapshot().items() if value != before[name]])
"""


@pytest.mark.slow
def test_a_compiled_run_leaves_the_process_as_it_was(tmp_path):
    done = subprocess.run([sys.executable, "-c", GLOBALS], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "compiled []\n", done.stderr
