import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from toys import Tripwire

from deepcurio.cli import main

GOOD = "env: {id: CartPole-v1}\nsteps: 40\n"
LAUGHS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
SCRIPT = Path(__file__).parents[1] / "scripts" / "train.py"
pytestmark = pytest.mark.usefixtures("in_empty_folder")


def assert_refused(capsys, arguments, expected):
    assert main(["train", "--config", *arguments]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert expected in message
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("controller.gama=0.9", "controller.gama: unknown key. Did you mean 'gamma'?"),
        ("gamma=0.9", "Did you mean 'controller.gamma'?"),
        ("curiosity=ude curiosity.wieght=1", "curiosity.wieght: unknown key. Did you mean 'weight'?"),
        ("curiosity=[ude,td_eror]", "curiosity.1.name: there is no 'td_eror'. Did you mean 'td_error'?"),
        ("curiosity=ude curiosity.mode=lagged", "Did you mean 'learned'?"),
        ("curiosity=ude curiosity.predictor.gama=1", "curiosity.predictor.gama: unknown key"),
        ("curiosity=td_error curiosity.predictor=forward_model", "It runs on: reward, value."),
        ("curiosity=nowhere:Signal", "cannot import 'nowhere:Signal'"),
        ("curiosity.weight=1", "curiosity.name: missing. Choose from: absolute_error"),
        ("steps=many", "steps: should be a valid integer"),
        ("steps=true", "steps: should be a number, but is True"),
        ("steps=1.5", "steps: should be a valid integer"),
        ("steps", "Write key.path=value"),
        ("controller.gamma=1.5", "controller.gamma: should be less than or equal to 1, but is 1.5"),
        ("controller.learning_rate=.nan", "controller.learning_rate: should be"),
        ("controller.hidden=64", "controller.hidden: should be a list"),
        ("controller.replay_size=1e9 seeds=1000", "controller.replay_size: the run needs"),
        ("controller.batch_size=1e9", "controller.batch_size: the run needs"),
        ("init_from=nowhere", "init_from: nowhere: this is no run folder"),
        ("seeds=0", "seeds: should be a count from 1"),
        ("seeds=[1,1]", "listed twice"),
        ("domain_weight=0", "nothing steers"),
        ("device=cuda:99", "device: there is no 'cuda:99'"),
        ("env=CartPole-v1", "env: should be a mapping"),
        ("env.id=CartPol-v1", "unknown environment 'CartPol-v1'. Did you mean 'CartPole-v1'?"),
        ("env.id=CartPole-v9", "env.id: cannot make 'CartPole-v9'"),
        ("env.id=nowhere:Env-v0", "No module named 'nowhere'"),
        ("env.id=Pendulum-v1", "continuous actions"),
        ("env.kwargs.colour=red", "env.kwargs: CartPole-v1 refuses them"),
        ("env.resize=32", "env.resize: cannot be applied (the observation is no image"),
        ("env.resize=[1,2,3]", "env.resize: "),
        (
            "env.wrappers=nowhere:Wrapper",
            "env.wrappers.0: cannot import 'nowhere:Wrapper'",
        ),
        ("env.wrappers=gymnasium.wrappers:TimeLimit", "missing 1 required positional argument"),
        ("env.noisy_tv.idle=7", "env.noisy_tv: cannot be applied (idle must be an action"),
        ("env.id=toys:Still-v0 env.pixels=true", "env.pixels: toys:Still-v0 renders no frames"),
        ("env.id=deepcurio/DeepSea-v0 env.kwargs.size=0", "size must be a whole number from 1"),
        ("env.pixels=true seeds=100", "shrink the images with env.resize"),
        ("controller.encoder=flta", "controller.encoder.name: there is no 'flta'. Did you mean 'flat'?"),
        ("controller.encoder.convolution=[]", "Did you mean 'convolutions'?"),
        ("agent=tabular", "no discrete observations"),
        ("agent=tabular curiosity=model_error", "the tabular agent has only"),
        ("agent=tabluar", "Did you mean 'tabular'?"),
    ],
)
def test_bad_settings(capsys, overrides, expected):
    Path("config.yaml").write_text(GOOD)
    assert_refused(capsys, ["config.yaml", *overrides.split()], expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"{GOOD}steps: 50\n".encode(), 'line 3: duplicate key "steps"'),
        (f"{GOOD}log:\n\tevery: 5\n".encode(), "line 4: cannot be read as YAML"),
        (f"# café\n{GOOD}".encode("cp1252"), "Save it as UTF-8"),
        (b"", "holds no settings"),
        pytest.param(f"{GOOD}a: {'[' * 2000}{']' * 2000}".encode(), "levels deep", id="brackets"),
        pytest.param(f"{GOOD}log: &v {{a: *v}}".encode(), "holds itself", id="circle"),
        pytest.param(LAUGHS.encode(), "over 1,000,000 values", id="aliases"),
        (b"steps: 5", "env: this is required"),
    ],
)
def test_bad_files(capsys, content, expected):
    Path("config.yaml").write_bytes(content)
    assert_refused(capsys, ["config.yaml"], expected)


def test_a_missing_config(capsys):
    assert_refused(capsys, ["cartpole/dqm"], "Did you mean 'cartpole/dqn'?")


def test_a_missing_extra(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    assert_refused(capsys, ["cartpole/dqn", "env.id=ALE/NotLoaded-v5"], "pip install '.[atari]'")


def test_training_ends_with_a_summary(capsys):
    assert (
        main(["train", "steps=40", "--config", "cartpole/dqn", "seeds=3", "--out", "my run", "log.every=8"])
        == 0
    )
    out, err = capsys.readouterr()
    assert "IQM over 3 seeds; range" in out
    assert "tensorboard --logdir 'my run/tensorboard'" in out
    assert "steps/s" in err


def test_list_shows_every_kind_of_part(capsys):
    assert main(["list"]) == 0
    out = capsys.readouterr().out
    assert all(
        name in out for name in ("CuriosityBandit-v0", "forward_model", "ude, mode: learned", "cartpole/dqn")
    )


@pytest.mark.compiled
def test_with_no_compiler_the_run_works_and_says_so_once(tmp_path):
    env = os.environ | {"CXX": "no-such-compiler", "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    settings = ["steps=40", "seeds=1", "execution=compiled", "--out", "run"]
    command = [sys.executable, SCRIPT, "--config", "cartpole/dqn", *settings]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("slower") == 1
    assert "execution: traced" in Path("run/config.yaml").read_text()


@pytest.mark.parametrize(
    ("act", "code", "message"),
    [
        (signal.SIGINT, 130, "The same command resumes"),
        (signal.SIGTERM, 143, "The same command resumes"),
        (OSError(errno.ENOSPC, "No space left on device"), 1, "(No space left on device). Make room"),
    ],
)
def test_a_stopped_run_says_how_to_go_on(capsys, act, code, message):
    command = [
        "train",
        "--config",
        "bandit/baseline_tabular",
        "steps=50",
        "seeds=1",
        "env.wrappers=toys:Tripwire",
    ]
    Tripwire.arm(20, act)
    assert main(command) == code
    assert message in capsys.readouterr().err
    assert main(command) == 0
    assert len(list(Path("runs").iterdir())) == 1


def test_a_failed_seed_is_in_the_exit_code():
    Path("config.yaml").write_text(
        "env: {id: 'toys:Still-v0', kwargs: {breaks: 3}}\nsteps: 9\nagent: tabular"
    )
    assert main(["train", "--config", "config.yaml"]) == 1
