"""From `env.id` to the spec of a Gymnasium environment, or to a clear refusal."""

import re
import traceback
from contextlib import closing
from importlib import import_module
from importlib.util import find_spec
from typing import cast

import gymnasium
from gymnasium.envs.registration import EnvSpec

from deepcurio.environments.contract import try_interface
from deepcurio.environments.options import EnvOptions
from deepcurio.environments.rule_checks import are_the_users, check_rules
from deepcurio.errors import ConfigError, missing_extra, suggest
from deepcurio_envs.registration import OneCopy

# A pattern for the start of an id → the module that registers it, and the extra that installs that module.
_EXTRAS = {
    r"ALE/|\w+NoFrameskip-v": ("ale_py", "atari"),
    "BabyAI-": ("minigrid", "minigrid"),
    "MiniGrid-": ("minigrid", "minigrid"),
    "MinAtar/": ("minatar.gym", "minatar"),
}


def find_env(options: EnvOptions) -> tuple[EnvSpec, list[str]]:
    """The spec, with `kwargs` applied, and the render modes."""
    register_extra(options.id)
    try:
        env = gymnasium.make(options.id, disable_env_checker=True, **options.kwargs)
    except gymnasium.error.DependencyNotInstalled as error:
        if "Box2D" in str(error):
            raise missing_extra("env.id", options.id, "box2d") from error
        raise ConfigError("env.id", str(error)) from error
    except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound) as error:
        known = f"{suggest(options.id, gymnasium.registry, listing=False)} `deepcurio list` shows ours."
        raise ConfigError("env.id", f"unknown environment {options.id!r}. {known.strip()}") from error
    except (gymnasium.error.Error, ImportError) as error:
        raise ConfigError("env.id", f"cannot make {options.id!r}. {error}") from error
    except (TypeError, ValueError, KeyError, AssertionError) as error:
        if "gymnasium.Env" in str(error):
            cause = f"{options.id} is no Gymnasium environment."
            raise ConfigError("env.id", f"{cause} Derive its class from `gymnasium.Env`.") from error
        if not options.kwargs:
            raise
        cause = describe_error(error).partition(" was raised from")[0]
        raise ConfigError("env.kwargs", f"{options.id} refuses them ({cause}). Correct them.") from error
    with closing(env):
        if isinstance(inner := env.unwrapped, OneCopy) and are_the_users(inner.rules):
            check_rules(inner.rules)
        try_interface(env)
        return cast(EnvSpec, env.spec), env.metadata.get("render_modes", [])


def describe_error(error: Exception) -> str:
    """Return the message of `error`, or for a bare `assert` the statement that failed."""
    return str(error) or f"`{traceback.extract_tb(error.__traceback__)[-1].line}` failed"


def is_minigrid(env: gymnasium.Env) -> bool:
    return any(kind.__name__ == "MiniGridEnv" for kind in type(env.unwrapped).__mro__)


def register_extra(env_id: str) -> None:
    if re.fullmatch(r"\w+-v[04]", env_id) and env_id not in gymnasium.registry and find_spec("ale_py"):
        import_module("ale_py")  # It may be one of Atari's older ids, such as Pong-v4.
    for prefix, (name, extra) in _EXTRAS.items():
        if re.match(prefix, env_id) and env_id not in gymnasium.registry:
            try:
                module = import_module(name)
            except ImportError as error:
                raise missing_extra("env.id", env_id, extra) from error
            if extra == "minatar" and "MinAtar/Breakout-v0" not in gymnasium.registry:
                module.register_envs()
