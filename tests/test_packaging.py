"""The committed project installs, and runs a shipped config beside a user's own `envs` package."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OWN_ENVS = """
import gymnasium
gymnasium.register("Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=5)
"""


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_install(tmp_path, route):
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (source,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    tools = tmp_path / "venv" / "bin"
    run(tools / "pip", "install", "--no-deps", source)
    (site,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))  # Spares a second copy of torch.

    (project := tmp_path / "project" / "envs").mkdir(parents=True)
    (project / "__init__.py").write_text(OWN_ENVS)
    where = run(tools / "python", "-c", "import deepcurio_envs as e; print(e.__file__)", cwd=project.parent)
    assert where.startswith(str(site))
    for settings in (["bandit/ude_dqn"], ["cartpole/dqn", "env.id=envs:Mine-v0"]):
        output = run(
            tools / "deepcurio", "train", "--config", *settings, "steps=200", "seeds=2", cwd=project.parent
        )
        assert "IQM over 2 seeds" in output
