"""Says why a user's code cannot run for all seeds at once."""

import pickle
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deepcurio.errors import ConfigError

_OURS = Path(__file__).parents[1], Path(torch.__file__).parent

# A phrase of torch's message → the cause and the remedy.
_CAUSES = {
    ".item()": "it branches on a tensor or takes a number from it, which differs by seed. Use torch.where.",
    "data-dependent control flow": "it branches on a tensor, which differs by seed. Use torch.where.",
    "dynamic shape": "the shape of its result differs between seeds. Mask with torch.where instead.",
    "randomness error mode": "it draws random numbers without a seed, as dropout does. Use `Draws`.",
    "mutate a captured Tensor": "it changes a buffer while learning, as batch norm does. Use GroupNorm.",
    "Batching rule not implemented": "torch.func.vmap lacks this operation. Write it with simpler ones.",
    "numpy()": "it leaves torch for NumPy. Use torch's operations.",
    "doesn't have storage": "it leaves torch, as .numpy() and .tolist() do. Use torch's operations.",
    "vmap:": "torch.func.vmap refuses it. Build new tensors instead of writing into them.",
}


@contextmanager
def explaining() -> Iterator[None]:
    """Turn what `vmap` refuses into a message that names the line. Ordinary bugs keep their traceback."""
    try:
        yield
    except RuntimeError as error:
        frames = traceback.extract_tb(error.__traceback__)[2:]
        theirs = [f for f in frames if not any(Path(f.filename).is_relative_to(root) for root in _OURS)]
        cause = next((cause for phrase, cause in _CAUSES.items() if phrase in str(error)), None)
        if not (theirs and cause):
            raise
        where = f"{Path(theirs[-1].filename).name}, line {theirs[-1].lineno}"
        raise ConfigError(where, f"`{theirs[-1].line}` cannot be stacked over seeds: {cause}") from error


def check_plain_attributes(members: Sequence[nn.Module]) -> None:
    """The first seed's plain attributes serve all seeds, so they must be the same for all."""
    for other in members[1:]:
        for name in _differences(members[0], other, vars):
            problem = (
                "this plain attribute differs between seeds, but only parameters and buffers are stacked."
            )
            raise ConfigError(name, f"{problem} Use register_buffer.")


def check_repeatable(first: nn.Module, second: nn.Module) -> None:
    """Both were built from one seed."""

    def contents(part: nn.Module) -> dict[str, Any]:
        kinds = getattr(part, "state_kinds", {})
        state = [*part.named_buffers(recurse=False), *part.named_parameters(recurse=False)]
        return vars(part) | {name: tensor for name, tensor in state if kinds.get(name) != "ring"}

    for name in _differences(first, second, contents):
        problem = "this differs each time that one seed is built, so no run would repeat."
        remedy = (
            "In `__init__`, draw from the global generator of torch, `np.random` or `random`: all are seeded."
        )
        raise ConfigError(name, f"{problem} {remedy}")


def _differences(first: nn.Module, second: nn.Module, contents: Callable[[Any], dict]) -> Iterator[str]:
    for ours, theirs in zip(first.modules(), second.modules(), strict=True):
        others = contents(theirs)
        for name, value in contents(ours).items():
            if not _same(value, others.get(name)):
                yield f"{type(ours).__name__}.{name}"


def _same(first: Any, second: Any) -> bool:
    """Only numbers are compared, and arrays and sequences of them."""
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second, strict=True))
    if isinstance(first, Tensor):
        return first.is_meta or (first.shape == second.shape and first.allclose(second, 0, 0, equal_nan=True))
    return not isinstance(first, Number | np.ndarray | np.generic) or pickle.dumps(first) == pickle.dumps(
        second
    )


@contextmanager
def refusing_changed_attributes(module: nn.Module) -> Iterator[None]:
    before = _attributes(module)
    yield
    for name, *_ in _attributes(module) - before:
        problem = "a part changes this plain attribute, which tracing would freeze for all seeds."
        raise ConfigError(name, f"{problem} Make it a tensor, with register_buffer.")


def _attributes(module: nn.Module) -> set[tuple[str, int, int]]:
    """Each plain attribute's name, identity and length: they differ once it is assigned to or grows."""
    return {
        (
            f"{type(part).__name__}.{name}",
            id(value),
            len(value) if isinstance(value, list | dict | deque) else 0,
        )
        for part in module.modules()
        for name, value in vars(part).items()
    }
