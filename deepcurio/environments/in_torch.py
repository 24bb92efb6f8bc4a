"""Runs `Rules` on tensors."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from deepcurio_envs import Rules
from deepcurio_envs.copies import Copies
from deepcurio_envs.stepping import Step, Stock, stepped

COPIES, STEPS = 8, 50


def arrays_of(copies: Copies) -> dict[str, np.ndarray]:
    """All that a step reads, as `GROUP/NAME`: the state, the stock's parts and the rules' tables."""
    owners = [*reversed(type(copies.rules).__mro__), copies.rules]
    members = {name: x for owner in owners for name, x in vars(owner).items()}
    tables = {name: x for name, x in members.items() if isinstance(x, np.ndarray) and x.dtype.kind in "biuf"}
    groups = {"state": copies.state, "rules": tables, **copies.stock._asdict()}
    return {
        f"{group}/{name}": np.require(x, requirements=["C", "W"])
        for group, arrays in groups.items()
        for name, x in arrays.items()
    }


def stepped_in_torch(
    copies: Copies, tensors: dict[str, Tensor], action: Tensor
) -> tuple[dict[str, Tensor], Step]:
    """`tensors` stand in for the `arrays_of` the copies. Returns the next state, and changes nothing."""
    from array_api_compat import torch as xp  # A slow import, which cached kernels are spared.

    def group(prefix: str) -> dict[str, Tensor]:
        return {k.partition("/")[2]: x for k, x in tensors.items() if k.partition("/")[0] == prefix}

    rules = copy.copy(copies.rules)
    vars(rules).update(group("rules"), xp=xp)
    with _like_numpy(action.device):
        return stepped(rules, Stock(*map(group, Stock._fields)), group("state"), action, copies.limit)


def check_same_in_torch(rules: Rules) -> None:
    """Some lines run in both libraries, and mean something else in each."""
    generator = np.random.default_rng(0)
    copies = Copies(rules, generator.spawn(COPIES), STEPS // 2)
    for actions in generator.integers(rules.actions, size=(STEPS, COPIES)):
        copies.restock()
        tensors = {name: torch.tensor(x) for name, x in arrays_of(copies).items()}
        state, step = stepped_in_torch(copies, tensors, torch.from_numpy(actions))
        wanted = _by_name(copies.step(actions)) | copies.state
        for name, got in (_by_name(step) | state).items():
            if got.shape != wanted[name].shape or not np.allclose(got.numpy(), wanted[name], equal_nan=True):
                raise ValueError(f"{name} is not the same in torch as in NumPy")


def _by_name(step: Step) -> dict:
    return {name: x for name, x in step._asdict().items() if name != "info"} | step.info


@contextmanager
def _like_numpy(device: torch.device) -> Iterator[None]:
    """A whole number times a real one is a float64, and new arrays are where the others are."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with device:
            yield
    finally:
        torch.set_default_dtype(before)
