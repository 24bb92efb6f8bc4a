"""Tells what a module keeps for each copy of the environment from what the copies share."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from torch import Tensor, nn

from deepcurio.state import state_of
from deepcurio.transition import Task


def per_copy_names(build: Callable[[Task], nn.Module], task: Task) -> list[str]:
    """The tensors of `build(task)` that begin with `[copies]`. No part has to declare them."""
    one, two = (state_of(build(replace(task, copies=copies))) for copies in (1, 2))
    return [name for name in one if one[name].shape[:1] == (1,) and two[name].shape[:1] == (2,)]


def load_shared(module: nn.Module, state: Mapping[str, Tensor], per_copy: list[str]) -> None:
    """Load a state that may be of another number of copies. Their own entries then stay as they are."""
    ours = module.state_dict()
    if any(name in state and state[name].shape != ours[name].shape for name in per_copy):
        state = {**state, **{name: ours[name] for name in per_copy}}
    module.load_state_dict(state)
