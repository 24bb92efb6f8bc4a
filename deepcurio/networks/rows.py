"""Copies whole rows out of a table, as one operation that the compiler leaves alone.

Inductor would fuse the look-up into its reader, and redo the index arithmetic for every pixel: on Atari
that took longer than the networks.
"""

from typing import Any

import torch
from torch import Tensor

# `torch.library.custom_op` is shorter, but adds 30 µs to a call.
_NAME = "deepcurio::rows"
torch.library.define(_NAME, "(Tensor table, Tensor index) -> Tensor")
rows = torch.ops.deepcurio.rows.default
"""`table[index]`."""


@torch.library.impl(_NAME, "default")
def _copied(table: Tensor, index: Tensor) -> Tensor:
    return table.index_select(0, index.flatten()).view(*index.shape, *table.shape[1:])


@torch.library.register_fake(_NAME)
def _shape(table: Tensor, index: Tensor) -> Tensor:
    return table.new_empty(*index.shape, *table.shape[1:])


@torch.library.register_vmap(_NAME)
def _stacked(info: Any, axes: tuple[int, int | None], tables: Tensor, index: Tensor) -> tuple[Tensor, int]:
    """Each seed has a table, and the tables are read as one. The seeds may share the index."""
    tables, index = (
        tables.movedim(axes[0], 0),
        index[..., None] if axes[1] is None else index.movedim(axes[1], -1),
    )
    first_rows = torch.arange(len(tables), device=index.device) * tables.shape[1]
    return rows(tables.flatten(0, 1), (index + first_rows).movedim(-1, 0)), 0
