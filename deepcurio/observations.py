"""The forms in which observations reach the agent: codes, vectors, pictures, and flat dicts of these.

Each observation becomes one array, a frame, so that replay and every module handle all forms alike.
"""

import reprlib
from collections.abc import Callable, Iterator
from functools import reduce
from operator import getitem
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces

from deepcurio.errors import ConfigError

ArraySpace = spaces.Box | spaces.Discrete | spaces.MultiDiscrete
AgentSpace = ArraySpace | spaces.Dict

MOST_CODES = 64
"""A grid of whole numbers is taken for categories if it has more than two values and at most this many."""
_WHOLE = int, np.int64
_REMEDY = "Make the environment and its observation_space agree."


def agent_space(space: spaces.Space, exact: bool = True) -> AgentSpace:
    """Codes count from 0. Nested dicts and tuples become one dict, with keys such as `arm.0`.

    Unless `exact`, whole numbers that are neither codes nor bytes become float32.
    """
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return spaces.Dict([(_name(path), _array_space(leaf, exact)) for path, leaf in _leaves(space)])
    return _array_space(space, exact)


def converter(
    space: spaces.Space, exact: bool = True, batch: tuple[int, ...] = ()
) -> Callable[[Any], np.ndarray]:
    """From an observation of `space` to a new frame. It refuses one that the frame would misrepresent.

    With `batch`, it takes that many observations, as a vector environment gives them.
    """
    seen: Any = agent_space(space, exact)
    if not isinstance(seen, spaces.Dict):
        return _ArrayConverter("the observation", space, exact, batch).convert
    layout = record(seen)
    parts = [
        (
            _name(path),
            path,
            _ArrayConverter(f"the observation's part {_name(path)!r}", leaf, exact, batch).convert,
        )
        for path, leaf in _leaves(space)
    ]

    def pack(obs: Any) -> np.ndarray:
        frame = np.zeros((*batch, 1), layout)
        for name, path, convert in parts:
            try:
                part = reduce(getitem, path, obs)
            except LookupError, TypeError:
                cause = f"the observation {reprlib.repr(obs)} lacks its space's part {name!r}."
                raise ConfigError("env", f"{cause} {_REMEDY}") from None
            frame[..., 0][name] = convert(part)
        return frame.view(np.uint8)

    return pack


def non_finite_parts(space: AgentSpace) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """From a batch of frames to the parts in it that are not finite, by name."""
    if not isinstance(space, spaces.Dict):
        return lambda frames: {} if all_finite(frames) else {"observation": frames}
    layout = record(space)
    names = [name for name in space if layout[name].base.kind == "f"]
    return lambda frames: {
        f"observation {name!r}": part for name in names if not all_finite(part := frames.view(layout)[name])
    }


def all_finite(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or np.count_nonzero(np.isfinite(values)) == values.size


def record(space: spaces.Dict) -> np.dtype:
    """How the parts of a dict lie in the bytes of its frame."""
    return np.dtype([(name, part.dtype, part.shape) for name, part in space.items()], align=True)


def frame_type(space: Any) -> tuple[tuple[int, ...], np.dtype]:
    if isinstance(space, spaces.Dict):
        return (record(space).itemsize,), np.dtype(np.uint8)
    return space.shape, space.dtype


def is_picture(space: Any) -> bool:
    """Whether neighbouring entries are neighbours in space. A small table of floats is no picture."""
    if not 2 <= len(space.shape) <= 4:
        return False
    return min(picture_size(space.shape)[:2]) >= (
        32 if len(space.shape) == 2 and space.dtype.kind == "f" else 5
    )


def channels_first(shape: tuple[int, ...]) -> bool:
    """If two neighbouring axes are equal, they are the sides. Otherwise the shorter end has the channels."""
    return len(shape) > 2 and shape[-3] != shape[-2] and (shape[-2] == shape[-1] or shape[-3] < shape[-1])


def picture_size(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """Height, width and channels. A fourth axis, in front, counts as more channels."""
    height, width = shape[-2:] if len(shape) == 2 or channels_first(shape) else shape[-3:-1]
    return height, width, int(np.prod(shape)) // (height * width)


def _leaves(space: spaces.Space, path: tuple = ()) -> Iterator[tuple[tuple, spaces.Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(part, (*path, key))
    else:
        yield path, space


def _name(path: tuple) -> str:
    return ".".join(map(str, path))


def _array_space(space: Any, exact: bool) -> ArraySpace:
    """The agent's form of a space that has no parts."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return _codes(space.nvec)
    if isinstance(space, spaces.Text):
        return _codes(np.full(space.max_length, len(space.character_set) + 1))
    if isinstance(space, spaces.MultiBinary):
        return spaces.Box(0, 1, space.shape, np.uint8)
    if isinstance(space, spaces.OneOf) and space.is_np_flattenable:
        return _array_space(spaces.flatten_space(space), exact)
    if not isinstance(space, spaces.Box):
        remedy = "Add a wrapper that drops it or gives it a fixed shape: in a config, to env.wrappers."
        raise ConfigError(
            "env.id", f"the observation holds a {type(space).__name__}, which is no array. {remedy}"
        )
    low, high = np.atleast_1d(space.low, space.high)
    values = float(high.max()) - float(low.min()) + 1
    if low.dtype.kind in "iu" and is_picture(space) and 2 < values <= MOST_CODES:
        return _codes(np.full(low.shape, int(values)))
    dtype: Any = {"bool": np.uint8, "uint8": np.uint8, "float64": np.float64}.get(low.dtype.name, np.float32)
    if is_picture(space) and dtype != np.uint8:
        dtype = np.uint8 if low.dtype.kind in "iu" and low.min() >= 0 and high.max() <= 255 else np.float32
    if exact and low.dtype.kind in "iu" and dtype == np.float32:
        reach = max(-float(low.min()), float(high.max()))
        if low.ndim > 2 and is_picture(space):  # Counts would round a picture's shades if they were floats.
            dtype = np.int32 if reach < 2**31 else np.int64
        elif reach > 2**24:
            dtype = np.float64
    return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)


def _codes(counts: np.ndarray) -> spaces.MultiDiscrete:
    dtype: Any = np.uint8 if counts.max() < 256 else np.int64
    return spaces.MultiDiscrete(counts, dtype)


class _ArrayConverter:
    """A Box's bounds are not enforced: many environments pass them, and the agent sees the true value."""

    def __init__(self, name: str, space: Any, exact: bool, batch: tuple[int, ...]) -> None:
        self.name, self.space, seen = name, space, _array_space(space, exact)
        self.batch, self.shape, self.dtype = batch, (*batch, *(seen.shape or ())), np.dtype(seen.dtype)
        self.flattens = isinstance(space, spaces.Text | spaces.OneOf)
        self.least: Any = 0
        self.counts: Any = None
        if isinstance(space, spaces.Discrete):
            self.least, self.counts = int(space.start), int(space.n)
        elif isinstance(seen, spaces.MultiDiscrete):
            self.counts = seen.nvec
            self.least = space.low.min() if isinstance(space, spaces.Box) else getattr(space, "start", 0)
            self.least = np.asarray(self.least, np.int64)
        self.shifts = bool(np.any(self.least))
        self.plain_dtype = None if self.shifts or self.dtype.kind == "i" else self.dtype

    def convert(self, obs: Any) -> np.ndarray:
        """The usual cases first, since this runs for every copy at every step."""
        if type(obs) is np.ndarray and obs.dtype is self.plain_dtype and obs.shape == self.shape:
            if self.counts is not None:
                self._refuse_any(obs >= self.counts, obs)
            return obs.copy()
        if isinstance(obs, _WHOLE) and not self.shape and 0 <= obs - self.least < self.counts:
            return np.array(obs - self.least, self.dtype)
        return self._cast(obs)

    def _cast(self, obs: Any) -> np.ndarray:
        if type(obs) is not np.ndarray or obs.shape != self.shape or obs.dtype.kind not in "biuf":
            obs = self._array(obs)
        codes = obs - self.least if self.shifts else obs
        if self.dtype.kind == "f":
            return codes.astype(self.dtype)
        if obs.dtype.kind == "f":
            self._refuse_any(~np.isfinite(obs) | (abs(obs) > 2**30), obs)  # Casting those would warn.
        frame = codes.astype(self.dtype)
        if codes.dtype != self.dtype and codes.dtype.kind != "b":
            self._refuse_any(frame != codes, obs)
        if self.counts is not None:
            self._refuse_any(frame >= self.counts, obs)
            if self.dtype.kind == "i":
                self._refuse_any(frame < 0, obs)
        return np.asarray(frame)

    def _array(self, obs: Any) -> np.ndarray:
        """Axes of length 1 may differ from the space's, since they reorder nothing."""
        try:
            array = np.asarray(self._flattened(obs) if self.flattens else obs)
        except ValueError, TypeError, LookupError:
            array = np.asarray(None)
        if array.dtype.kind not in "biuf":
            self._refuse(f"is {reprlib.repr(obs)}")
        if array.shape != self.shape and array.squeeze().shape != tuple(n for n in self.shape if n != 1):
            self._refuse(f"has the shape {array.shape}")
        return array.reshape(self.shape)

    def _flattened(self, obs: Any) -> Any:
        return (
            [spaces.flatten(self.space, each) for each in obs]
            if self.batch
            else spaces.flatten(self.space, obs)
        )

    def _refuse_any(self, wrong: np.ndarray, obs: np.ndarray) -> None:
        if np.count_nonzero(wrong):
            index = np.argwhere(wrong)[0].tolist()
            self._refuse(f"holds {obs[tuple(index)]!s}" + (f" at {index}" if index else ""))

    def _refuse(self, fault: str) -> NoReturn:
        space = str(self.space)
        if len(space) > 80:
            space = f"a {type(self.space).__name__} of {self.space.dtype} with the shape {self.space.shape}"
        raise ConfigError("env", f"{self.name} {fault}, which does not fit its space, {space}. {_REMEDY}")
