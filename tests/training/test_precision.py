"""float32 means float32, whatever the user has set through torch's precision APIs."""

import pytest
import torch
from precision_settings import USER_SETTINGS, apply_user_settings, get_precision_settings
from wrapper_toys import bonuses, lines, moves, started

import deepcurio
from deepcurio.stacking.precision import use_full_float32
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.wrappers.vector import CuriosityBonus

CPU_OPERATIONS = "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn"


@pytest.mark.parametrize("name", USER_SETTINGS)
def test_every_operation_is_ieee_and_the_settings_are_restored(name):
    defaults = get_precision_settings()
    with apply_user_settings(name):
        user_settings = get_precision_settings()
        with use_full_float32("cuda"):
            assert get_precision_settings() == dict.fromkeys(defaults, "ieee") | {"legacy": "highest"}
        assert get_precision_settings() == user_settings
    assert get_precision_settings() == defaults


def test_inherited_settings_are_still_inherited_afterwards():
    with apply_user_settings("generic tf32"):
        with use_full_float32("cuda"):
            pass
        torch.backends.fp32_precision = "ieee"
        settings = get_precision_settings()
    assert {settings[name] for name in ("cuda.matmul", *CPU_OPERATIONS)} == {"ieee"}


@pytest.mark.parametrize("name", ["legacy medium", "generic bf16"])
def test_runs_and_wrappers_ignore_user_settings(tmp_path, monkeypatch, name):
    """Only processors with AMX would round, so this reads the settings under which the components run."""
    observed, call_mapped = set(), SeedStack._mapped

    def record_settings(*args):
        settings = get_precision_settings()
        observed.add((*(settings[name] for name in CPU_OPERATIONS), torch.is_autocast_enabled("cpu")))
        return call_mapped(*args)

    monkeypatch.setattr(SeedStack, "_mapped", record_settings)
    config = {"env": {"id": "CartPole-v1"}, "steps": 4, "device": "cpu", "execution": "eager"}
    with apply_user_settings(name), torch.autocast("cpu"):
        user_settings = get_precision_settings()
        deepcurio.train(config, tmp_path, ["evaluation.episodes=0"], progress=False)
        bonuses(started(CuriosityBonus(lines(2), "count", execution="eager")), moves(2, 2))
        assert get_precision_settings() == user_settings
    assert observed == {("ieee", "ieee", "ieee", False)}
