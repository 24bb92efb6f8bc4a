"""For environments that draw from the global generators of NumPy, `random` or torch."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np
import torch

from deepcurio.seeding import derive


class Generators:
    """One copy's own three generators. `with` makes them the global ones, so it belongs inside a `Guard`."""

    def __init__(self, key: int) -> None:
        self.numpy = np.random.MT19937(derive(key, "numpy"))
        self.python = random.Random(derive(key, "python")).getstate()
        self.torch = torch.Generator().manual_seed(derive(key, "torch")).get_state()

    def __enter__(self) -> None:
        np.random.set_bit_generator(self.numpy)
        random.setstate(self.python)
        torch.set_rng_state(self.torch)

    def __exit__(self, *_: object) -> None:
        self.python, self.torch = random.getstate(), torch.get_rng_state()

    def state_dict(self) -> dict[str, Any]:
        return {"numpy": self.numpy.state, "python": self.python, "torch": self.torch}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.numpy.state, self.python, self.torch = state["numpy"], state["python"], state["torch"]


class Isolated(gymnasium.Wrapper):
    """An environment whose every call runs on `generators`."""

    def __init__(self, env: gymnasium.Env, generators: Generators) -> None:
        super().__init__(env)
        self.generators = generators

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        with self.generators:
            return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        with self.generators:
            return self.env.step(action)


class Guard:
    """Restores the global generators at the end of `with`. `drawn` is whether the block used one.

    It runs at every step, and NumPy's `get_state` takes as long as several steps of MinAtar. The block
    therefore gets a substitute bit generator. Unless that was used, its next output equals `reference`'s.
    """

    def __init__(self) -> None:
        self.drawn = False
        self.substitute, self.reference = np.random.MT19937(0), np.random.MT19937(0)
        # `set_bit_generator` discards a cached normal sample, which only `set_state` restores.
        self.has_cached_normal = np.random.get_state(legacy=False)["has_gauss"]

    def __enter__(self) -> None:
        self.numpy = np.random.get_state(legacy=False) if self.has_cached_normal else None
        self.python, self.torch = random.getstate(), torch.get_rng_state()
        self.bit_generator = np.random.get_bit_generator()
        np.random.set_bit_generator(self.substitute)

    def __exit__(self, *_: object) -> None:
        if substitute_drawn := self.substitute.random_raw() != self.reference.random_raw():
            self.reference.state = self.substitute.state
        self.drawn = (
            substitute_drawn
            or np.random.get_bit_generator() is not self.substitute
            or random.getstate() != self.python
            or torch.get_rng_state().numpy().tobytes() != self.torch.numpy().tobytes()
        )
        np.random.set_bit_generator(self.bit_generator)
        if self.numpy:
            np.random.set_state(self.numpy)
        if self.drawn:
            random.setstate(self.python)
            torch.set_rng_state(self.torch)


@contextmanager
def own_generators(key: int) -> Iterator[None]:
    """Within this block the global generators follow from `key`. After it, they are as they were."""
    with Guard(), Generators(key):
        yield
