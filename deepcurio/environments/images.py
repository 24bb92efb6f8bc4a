"""`env.resize` and `env.greyscale`: Gymnasium's image wrappers, applied inside `Dict` and `Tuple` too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from deepcurio.observations import is_picture

ImageWrapper = Callable[[gymnasium.Env], gymnasium.ObservationWrapper]


def resize_images(env: gymnasium.Env, shape: tuple[int, int]) -> gymnasium.Env:
    wrapper = partial(wrappers.ResizeObservation, shape=shape)
    return _wrap_images(env, wrapper, channel_shapes=((), (1,), (3,), (4,)))


def convert_to_grayscale(env: gymnasium.Env) -> gymnasium.Env:
    return _wrap_images(env, wrappers.GrayscaleObservation, channel_shapes=((3,),))


def _wrap_images(env: gymnasium.Env, wrapper: ImageWrapper, channel_shapes: tuple) -> gymnasium.Env:
    """Apply `wrapper` to each image whose shape after height and width is in `channel_shapes`."""
    transforms: dict[tuple, Callable] = {}

    def transform_space(space: Any, path: tuple) -> gymnasium.Space:
        if isinstance(space, spaces.Dict):
            return spaces.Dict([(key, transform_space(x, (*path, key))) for key, x in space.items()])
        if isinstance(space, spaces.Tuple):
            return spaces.Tuple(transform_space(x, (*path, index)) for index, x in enumerate(space))
        if not isinstance(space, spaces.Box) or len(space.shape) < 2 or space.shape[2:] not in channel_shapes:
            return space
        if path and not (is_picture(space) and space.dtype == np.uint8 and (space.high == 255).all()):
            return space  # A table or a map of categories beside the image.
        wrapped = wrapper(wrappers.TransformObservation(env, lambda obs: obs, space))
        transforms[path] = wrapped.observation
        return wrapped.observation_space

    def transform_obs(obs: Any, path: tuple = ()) -> Any:
        if path in transforms:
            return transforms[path](obs)
        if isinstance(obs, dict):
            return {key: transform_obs(x, (*path, key)) for key, x in obs.items()}
        if isinstance(obs, tuple | list):
            return tuple(transform_obs(x, (*path, index)) for index, x in enumerate(obs))
        return obs

    observation_space = transform_space(env.observation_space, ())
    if not transforms:
        expected_shape = "[height, width, channels]" if () in channel_shapes else "[height, width, 3]"
        raise ValueError(
            f"the observation is no image of bytes with the shape {expected_shape}, and contains none; "
            "env.pixels=true gives one"
        )
    return wrappers.TransformObservation(env, transform_obs, observation_space)
