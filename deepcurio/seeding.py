"""All randomness is keyed by (seed, purpose), so that nothing depends on what else is in the run."""

import hashlib
import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

ONE_AT_A_TIME = threading.RLock()
"""Held by whoever changes what a process has only one of: its generators, torch's settings and its tracer."""


def derive(seed: int, purpose: str, size: int = 8) -> int:
    """A seed of `size` bytes for one purpose."""
    return int.from_bytes(hashlib.blake2b(f"{seed}/{purpose}".encode(), digest_size=size).digest())


def uniforms(seeds: Sequence[int], purpose: str, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """Yield `[seeds, *shape]` numbers from U[0, 1) for ever."""
    generators = [np.random.default_rng(derive(seed, purpose)) for seed in seeds]
    while True:
        yield from np.stack([generator.random((100, *shape)) for generator in generators], 1)


@contextmanager
def initialising(seed: int, part: str) -> Iterator[None]:
    """Within this block, the global generators of torch, NumPy and Python serve one part of one seed."""
    with ONE_AT_A_TIME, torch.random.fork_rng(devices=[]):
        numpys, pythons = np.random.get_state(), random.getstate()
        torch.default_generator.manual_seed(derive(seed, part))
        np.random.seed(derive(seed, f"{part}/numpy", size=4))
        random.seed(derive(seed, f"{part}/python"))
        try:
            yield
        finally:
            np.random.set_state(numpys)
            random.setstate(pythons)
