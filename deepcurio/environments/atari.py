"""The Arcade Learning Environment, with the defaults of the `v5` ids: a frame skip of 4 and sticky actions.

Frames are max-pooled, resized to 84×84, converted to greyscale and stacked by 4. There is no no-op start or
forced FIRE, and a lost life does not end the episode. Machado et al. 2018 differ: they skip 5 frames.
"""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec

from deepcurio.environments.options import EnvOptions

_NATIVE_KWARGS = {
    "game",
    "frameskip",
    "repeat_action_probability",
    "full_action_space",
    "max_num_frames_per_episode",
}
_NO_FRAME_LIMIT = 2**31 - 1
"""`AtariVectorEnv` takes 0 as a limit, where `AtariEnv` takes it as none."""


def shows_screen(spec: EnvSpec) -> bool:
    return spec.entry_point == "ale_py.env:AtariEnv" and spec.kwargs.get("obs_type") != "ram"


def normalize_frameskip(options: EnvOptions) -> EnvOptions:
    """ALE requires a range of frame skips as a tuple, and YAML gives a list."""
    if not isinstance(frameskip := options.kwargs.get("frameskip"), list):
        return options
    return options.model_copy(update={"kwargs": options.kwargs | {"frameskip": tuple(frameskip)}})


def resolve_preprocessing(options: EnvOptions, spec: EnvSpec) -> tuple[EnvOptions, int | tuple[int, int]]:
    """The options with Atari's defaults, and the `frameskip` that is left to the emulator.

    `action_repeat` replaces `frameskip`, so that frames can be pooled. Only the emulator can draw a
    frame skip from a range.
    """
    frameskip = spec.kwargs["frameskip"] if "frameskip" in options.kwargs else 4
    is_random = isinstance(frameskip, tuple) and options.action_repeat in (None, 1)
    repeat = 1 if is_random else frameskip
    options = options.with_defaults(
        action_repeat=repeat, resize=(84, 84), greyscale=True, frame_stack=4, clip_rewards=True
    )
    return options, frameskip if is_random else 1


def preprocessed(env: gymnasium.Env, options: Any) -> gymnasium.Env:
    """Apply the action repeat, max-pooling, resizing and greyscale conversion."""
    return gymnasium.wrappers.AtariPreprocessing(
        env, 0, options.action_repeat, options.resize[::-1], grayscale_obs=options.greyscale
    )


def runs_natively(spec: EnvSpec, options: EnvOptions) -> bool:
    plain = not (spec.additional_wrappers or options.wrappers or options.noisy_tv or options.pixels)
    supported = spec.kwargs.keys() <= _NATIVE_KWARGS and spec.kwargs.get("frameskip") == 1
    return plain and shows_screen(spec) and supported


class NativeAtari:
    """ale-py's own vector environment, which does the same preprocessing in C++."""

    def __init__(self, spec: EnvSpec, options: Any, count: int) -> None:
        from ale_py import AtariVectorEnv

        frame_limits = spec.max_episode_steps, spec.kwargs.get("max_num_frames_per_episode")
        max_frames = min(filter(None, (*frame_limits, _NO_FRAME_LIMIT)))
        kwargs: dict[str, Any] = spec.kwargs | {"frameskip": options.action_repeat}
        kwargs["max_num_frames_per_episode"] = max_frames
        self.envs = AtariVectorEnv(
            num_envs=count,
            num_threads=options.workers or min(count, torch.get_num_threads()),  # 0 would take every core.
            autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP,
            img_height=options.resize[0],
            img_width=options.resize[1],
            grayscale=options.greyscale,
            stack_num=options.frame_stack,
            maxpool=options.action_repeat > 1,
            noop_max=0,
            use_fire_reset=False,
            reward_clipping=False,
            **kwargs,
        )

    def reset(self, seed: Sequence[int]) -> tuple[np.ndarray, dict]:
        return self.envs.reset(seed=np.array(seed) % 2**31)[0], {}

    def reseed(self, seeds: dict[int, int]) -> np.ndarray:
        """Start these copies, given in order, as if they were new. Returns the observations of all."""
        mask = np.isin(np.arange(self.envs.num_envs), list(seeds))
        return self.envs.reset(seed=np.array([*seeds.values()]) % 2**31, options={"reset_mask": mask})[0]

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        obs, reward, terminated, truncated, info = self.envs.step(actions)
        final = obs
        if (ended := terminated | truncated).any():  # The other rows of `final_obs` are not filled.
            final = obs.copy()
            final[ended] = info["final_obs"][ended]
        return obs, reward.astype(np.float64), terminated, truncated, {"final_obs": final}

    def close(self) -> None:
        self.envs.close()
