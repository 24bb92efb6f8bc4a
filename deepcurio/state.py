"""What each tensor of a part's state is for. That decides where it is saved, and what `init_from` takes.

A tensor is `learned` unless its module says otherwise, in a class attribute `state_kinds`: a mapping from
its buffers' names to their kinds.
"""

from typing import Literal

import torch
from torch import Tensor, nn

Kind = Literal["learned", "optimiser", "episodic", "clock", "ring", "ring_position"]
"""
learned        weights and statistics: what a trained agent needs, and all that goes into weights.npz
optimiser      what only further training needs
episodic       what belongs to the episodes that are under way
clock          the counters of schedules and of random numbers, which a new run starts afresh
ring           `[copies, length, ...]`, zeros at first and then written in order. Only its new rows are saved
ring_position  how far the rings have been written
"""


def unwritten(*shape: int, dtype: torch.dtype | None = None) -> Tensor:
    """A ring's zeros. They take no memory until the seeds are stacked, so that it is never held twice."""
    return torch.zeros((), dtype=dtype).expand(shape)


def state_of(module: nn.Module) -> dict[str, Tensor]:
    """All that a module remembers: its parameters and buffers, by name."""
    return {name: t.detach() for name, t in (*module.named_parameters(), *module.named_buffers())}


def kinds_of(module: nn.Module) -> dict[str, Kind]:
    """The kind of each entry of `state_of`."""
    kinds = {}
    for name in state_of(module):
        owner, _, attribute = name.rpartition(".")
        kinds[name] = getattr(module.get_submodule(owner), "state_kinds", {}).get(attribute, "learned")
    return kinds
