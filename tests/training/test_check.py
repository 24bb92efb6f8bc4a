"""`deepcurio check` passes sound parts, and names the fault of others."""

import itertools

import pytest
import torch
from faulty_parts import Bare

from deepcurio import ConfigError
from deepcurio.cli import main
from deepcurio.stacking import graphs
from deepcurio.training.check import check

CALLS = itertools.count()


class Dividing(Bare):
    def forward(self, step, signals, note):
        return 1 / note


class Counting(Bare):
    """Its state is a global."""

    def note(self, step, signals):
        return torch.full_like(step.reward, next(CALLS))


@pytest.fixture(autouse=True)
def _without_the_compiler(monkeypatch):
    monkeypatch.setattr(graphs.Recording, "compile", lambda recording, key: recording)


def faults(target, *overrides):
    return {name: fault for name, fault in check(target, overrides) if fault}


@pytest.mark.parametrize(
    "target",
    [
        "faulty_parts:Guessing",
        pytest.param("deepcurio.curiosity.ude:LearnedUDE", marks=pytest.mark.thorough),
        pytest.param("deepcurio.curiosity.ngu:NGU", marks=pytest.mark.thorough),
        pytest.param("deepcurio.predictors.neighbours:Neighbours", marks=pytest.mark.thorough),
        pytest.param("deepcurio.networks.encoders:Flat", marks=pytest.mark.thorough),
        pytest.param("deepcurio.controllers.pqn:PQN", marks=pytest.mark.thorough),
        pytest.param("deepcurio/DeepSea-v0", marks=pytest.mark.thorough),
        pytest.param("toys:Corridor", marks=pytest.mark.thorough),
    ],
)
def test_a_sound_part_passes(target, capsys, in_empty_folder, tmp_path):
    assert main(["check", target]) == 0, capsys.readouterr().out
    assert capsys.readouterr().out.count(": ok\n") == 4
    assert not list(tmp_path.iterdir())


def test_a_reward_that_is_not_finite_ends_the_checks(capsys):
    assert main(["check", f"{__name__}:Dividing"]) == 1
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("shapes and values: FAILED: curiosity/checked/reward is not finite at step 3")


def test_state_in_a_global_fails_each_comparison():
    assert list(faults(f"{__name__}:Counting")) == ["seed isolation", "resume", "eager against compiled"]


@pytest.mark.thorough
def test_an_environment_that_ignores_its_seed():
    assert "gives another train/reward alone" in faults("toys:Unseeded")["seed isolation"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["faulty_parts:Misshapen", "curiosity.pays=column"], r"Misshapen.forward: .* the shape \[3, 1\]"),
        (["faulty_parts:Layered"], "nothing trains this parameter"),
        (["faulty_parts:Missing"], "cannot import 'faulty_parts:Missing'"),
        (["faulty_parts:random_potential"], "none of the kinds that can be checked"),
    ],
)
def test_what_a_run_would_refuse_is_refused(arguments, said):
    with pytest.raises(ConfigError, match=said):
        faults(*arguments)
