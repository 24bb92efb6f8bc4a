"""Random numbers as state, so that they are seeded, stacked, compiled and saved like any buffer."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from deepcurio.state import Kind

KEYS = 2**62
_UPDATE_BITS = 20
"""A counter's low bits count the updates since the last step, and its high bits the steps."""
_LAST_UPDATE = 2**_UPDATE_BITS - 1
_LOW_32 = 2**32 - 1
_STRIDE = 0x61C88647
"""Odd, and 2³² over the golden ratio squared, which spreads neighbouring places evenly."""


class Draws(nn.Module):
    """Random numbers that differ for each seed, step and update. Make one in a part's `__init__`.

    It is a counter-based RNG: each number is a hash of the key, the step and update counter, the index of the
    call since the counter advanced, and the index in the result. A call writes to no tensor, so scoring and
    losses may sample. Without a `key`, it takes one from the component's seeded initialization.
    """

    state_kinds: ClassVar[dict[str, Kind]] = {"key": "clock", "counter": "clock"}
    key: Tensor
    counter: Tensor

    def __init__(self, key: int | None = None) -> None:
        super().__init__()
        self.register_buffer("key", torch.randint(KEYS, ()) if key is None else torch.tensor(key % KEYS))
        self.register_buffer("counter", torch.zeros((), dtype=torch.int64))
        self.call_index = 0

    def uniform(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        """From U(0, 1), which has neither 0 nor 1."""
        return _fractions(self._bits(math.prod(shape)), dtype or torch.get_default_dtype()).view(shape)

    def normal(self, *shape: int) -> Tensor:
        """From N(0, 1), by Box and Muller's method."""
        radius, angle = self.uniform(2, *shape)
        return (-2 * radius.log()).sqrt() * (2 * math.pi * angle).cos()

    def _bits(self, count: int) -> Tensor:
        step, update = self.counter >> _UPDATE_BITS, self.counter & _LAST_UPDATE
        if self.call_index:
            update = (update + (self.call_index << _UPDATE_BITS)) & _LOW_32
        self.call_index += 1
        places = torch.arange(count, device=self.key.device)
        return _random_bits(self.key >> 32, self.key & _LOW_32, step, update, places)


def next_step(part: nn.Module) -> None:
    """Move every `Draws` within `part` on to the next step of the environments."""
    for draws in _within(part):
        draws.counter.copy_((draws.counter | _LAST_UPDATE) + 1)
        draws.call_index = 0


def next_update(part: nn.Module) -> None:
    """Move them on to the next update. A step's own numbers do not depend on how many updates came before."""
    for draws in _within(part):
        draws.counter.add_(1)
        draws.call_index = 0


def reset_call_indices(module: nn.Module) -> None:
    """Call indices are Python state, which a trace fixes. Every traced function must start them at 0."""
    for draws in _within(module):
        draws.call_index = 0


def uniforms_in_numpy(keys: np.ndarray, steps: range, count: int) -> np.ndarray:
    """What `Draws(key).uniform(count)` gives in float64 before any update, as `[steps, keys, count]`."""
    high, low = np.array(np.divmod(keys % KEYS, 2**32), np.uint32)
    step, place = np.array(steps, np.uint32)[:, None, None], np.arange(count, dtype=np.uint32)[:, None]
    return ((_random_bits(high, low, step, 0, place) + 0.5) / 2**32).swapaxes(1, 2)


def _random_bits(key_high: Any, key_low: Any, step: Any, update: Any, place: Any) -> Any:
    """32 random bits from whole numbers below 2³², as int64 tensors or NumPy's uint32. They broadcast."""
    moment = _mixed(_mixed(_mixed(step ^ key_high) ^ update) ^ key_low)
    return _mixed((moment + place * _STRIDE) & _LOW_32)


def _mixed(x: Any) -> Any:
    """A permutation of 32-bit numbers in which each bit moves all others. No product overflows int64."""
    for _ in range(2):
        x = (x ^ (x >> 16)) * 0x45D9F3B & _LOW_32
    return x ^ (x >> 16)


def _fractions(bits: Tensor, dtype: torch.dtype) -> Tensor:
    """The middles of as many equal intervals as `dtype` holds exactly."""
    kept = 32 if dtype == torch.float64 else 23
    return ((bits >> (32 - kept)).to(dtype) + 0.5) / 2**kept


def _within(part: nn.Module) -> list[Draws]:
    return [module for module in part.modules() if isinstance(module, Draws)]
