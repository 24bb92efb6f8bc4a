"""Builds one copy of an environment, with the wrappers that its options ask for."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec

from deepcurio.environments import atari
from deepcurio.environments.contract import AgentView, as_reward, check_reset_arguments
from deepcurio.environments.images import convert_to_grayscale, resize_images
from deepcurio.environments.levels import Choice, Levels
from deepcurio.environments.lookup import describe_error, is_minigrid
from deepcurio.environments.options import EnvOptions
from deepcurio.environments.scoring import scored
from deepcurio.environments.time_limits import lengthened
from deepcurio.environments.wrapper_chain import layers
from deepcurio.errors import ConfigError, missing_extra
from deepcurio.registry import imported
from deepcurio_envs import NoisyTV


def wraps_nothing(options: EnvOptions) -> bool:
    asked = options.pixels or options.wrappers or options.resize or options.greyscale or options.noisy_tv
    return not asked and options.action_repeat == options.frame_stack == 1


def has_constant_mission(env: gymnasium.Env) -> bool:
    """Return whether `env` is MiniGrid with a mission template whose placeholders have one value each."""
    if not is_minigrid(env):
        return False
    dict_spaces = [x.observation_space for x in layers(env) if isinstance(x.observation_space, spaces.Dict)]
    missions = (getattr(space.spaces.get("mission"), "ordered_placeholders", None) for space in dict_spaces)
    placeholders: list[list[str]] = next(filter(None, missions), [])
    return {len(values) for values in placeholders} == {1}


def build(spec: EnvSpec, options: Any, levels: Choice | None = None) -> gymnasium.Env:
    """`options` has no `null` left. The result gives the arrays that the agent is given."""
    env, screen = gymnasium.make(spec), atari.shows_screen(spec)
    if levels:
        env = Levels(env, levels)
    if options.time_limit and spec.max_episode_steps:
        env = lengthened(env, spec.max_episode_steps)
    if screen:
        env = _wrap("action_repeat", atari.preprocessed, env, options)
    elif options.action_repeat > 1:
        env = wrappers.RepeatAction(wrappers.TransformReward(env, as_reward), options.action_repeat)
    if options.pixels and not screen:
        env = _wrap("pixels", _rendered, env)
    for at, wrapper in enumerate(options.wrappers):
        kind = imported(f"env.wrappers.{at}", wrapper.name, "'module:Class'")
        env = _wrap(f"wrappers.{at}", partial(kind, **wrapper.kwargs), env)
        check_reset_arguments(f"env.wrappers.{at}", env)
    if is_minigrid(env):
        from deepcurio.environments.minigrid import adapted

        env = adapted(env, options)
    elif options.mission is False:
        raise ConfigError("env.mission", "this would change nothing, since only MiniGrid has one. Remove it.")
    if options.resize and not screen:
        env = _wrap("resize", resize_images, env, options.resize)
    if options.greyscale and not screen:
        env = _wrap("greyscale", convert_to_grayscale, env)
    if options.noisy_tv:
        env = _wrap("noisy_tv", NoisyTV, env, options.noisy_tv.size, options.noisy_tv.idle)
    env = AgentView(scored(env), options.exact_inputs)
    if options.frame_stack == 1:
        return env
    padding = "zero" if screen else "reset"  # As ale-py's vector environment pads.
    return wrappers.FrameStackObservation(env, options.frame_stack, padding_type=padding)


def rendered_frame(env: gymnasium.Env) -> np.ndarray:
    """As bytes: MinAtar, for one, renders shades from 0 to 1."""
    frame = np.asarray(env.render())
    return (frame * 255 if frame.dtype.kind == "f" else frame).astype(np.uint8, copy=False)


def _rendered(env: gymnasium.Env) -> gymnasium.Env:
    env.reset(seed=0)
    space = spaces.Box(0, 255, rendered_frame(env).shape, np.uint8)
    return wrappers.TransformObservation(env, lambda _: rendered_frame(env), space)


def _wrap(key: str, wrapper: Callable[..., gymnasium.Env], env: gymnasium.Env, *args: Any) -> gymnasium.Env:
    try:
        return wrapper(env, *args)
    except gymnasium.error.DependencyNotInstalled as error:
        raise missing_extra(f"env.{key}", "this", "pixels") from error
    except (TypeError, ValueError, AssertionError) as error:
        cause = f"cannot be applied ({describe_error(error)})."
        raise ConfigError(f"env.{key}", f"{cause} Correct or remove it.") from error
