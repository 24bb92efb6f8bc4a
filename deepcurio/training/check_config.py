"""The smallest config that puts a part, or an environment, through all that a run asks of it."""

from typing import Any

import gymnasium

import deepcurio_envs
from deepcurio import registry
from deepcurio.controllers import Controller
from deepcurio.curiosity import CuriosityModule
from deepcurio.errors import ConfigError
from deepcurio.networks.encoders import Encoder
from deepcurio.predictors import Predictor
from deepcurio.rewards.pairings import Pairing

STEPS = 96
_PAYING = {"weight": 1, "label": "checked"}
_SMALL = {
    "hidden": [8],
    "epsilon": 1,
    "warmup": 12,
    "train_every": 12,
    "batch_size": 8,
    "replay_size": 2 * STEPS,
    "n_step": 1,
    "double": False,
    "target_every": 2 * STEPS,
}
"""It acts at random, so that a rounding error cannot send two runs different ways."""


def config_for(target: str) -> dict[str, Any]:
    """`target` is 'module:Class', or an environment's id."""
    config = {
        "env": {"id": "CartPole-v1", "copies": 3},
        "steps": STEPS,
        "seeds": 2,
        "controller": _SMALL,
        "device": "cpu",
        "precision": "float32",
        "execution": "eager",
        "evaluation": {"episodes": 0},
        "log": {"trace": True},
    }
    return config | _settings(target)


def _settings(target: str) -> dict[str, Any]:
    module, _, name = target.rpartition(":")
    if not (module and name.isidentifier()):
        return _environment(target)
    part = registry.imported("check", target, "'module:Class' or an environment's id")
    kinds = part.__mro__ if isinstance(part, type) else ()
    if CuriosityModule in kinds:
        return {"curiosity": {"name": target} | _PAYING}
    if Predictor in kinds:
        return {"curiosity": registry.spelling(_reader(part)) | {"predictor": {"name": target}} | _PAYING}
    if Encoder in kinds:
        return {"controller": _SMALL | {"encoder": {"name": target}}}
    if Controller in kinds:
        own = {key: value for key, value in _SMALL.items() if key in part.Options.model_fields}
        return {
            "controller": own | {"name": target},
            "curiosity": "constant",
            "env": {"id": "CartPole-v1", "copies": 4},
        }
    if gymnasium.Env in kinds or deepcurio_envs.Rules in kinds:
        register = gymnasium.register if gymnasium.Env in kinds else deepcurio_envs.register
        if (checked := f"checked/{module}.{name}-v0") not in gymnasium.registry:
            register(checked, part)
        return _environment(checked)
    remedy = "Name a CuriosityModule, Predictor, Encoder, Controller, gymnasium.Env or Rules, or an id."
    raise ConfigError("check", f"{target!r} is none of the kinds that can be checked. {remedy}")


def _environment(env_id: str) -> dict[str, Any]:
    """A watcher makes the trace depend on every observation."""
    watcher = {"name": "rnd", "weight": 0, "predictor": {"hidden": [8], "feature_size": 4}}
    return {"env": {"id": env_id, "copies": 2}, "curiosity": watcher}


def _reader(predictor: type[Predictor]) -> type[CuriosityModule]:
    """The shipped module that reads the most of the predictor's own signals."""
    modules = [each for modes in registry.shipped(CuriosityModule).values() for each in modes]
    fitting = [module for module in modules if not Pairing(module, predictor).missing]
    return max(fitting, key=lambda module: len(module.needs & predictor.supplies))
