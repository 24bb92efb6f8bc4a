"""The recurrence yₜ = aₜ·yₜ₋₁ + bₜ, which both a memory and a λ-return are.

The loop over time is one operation that the compiler leaves alone, so a long rollout compiles as quickly as
a short one.
"""

from typing import Any

import torch
from torch import Tensor

_NAME = "deepcurio::scan"
torch.library.define(_NAME, "(Tensor keep, Tensor add, bool backward) -> Tensor")
_scan = torch.ops.deepcurio.scan.default


def scan(keep: Tensor, add: Tensor, backward: bool = False) -> Tensor:
    """yₜ = keepₜ·yₜ₋₁ + addₜ along the first axis, from y = 0. `backward` takes yₜ₊₁, from the last on."""
    return _Scan.apply(keep.expand_as(add), add, backward)


class _Scan(torch.autograd.Function):
    """Its gradient is the same recurrence, the other way."""

    generate_vmap_rule = True

    @staticmethod
    def forward(keep: Tensor, add: Tensor, backward: bool) -> Tensor:
        return _scan(keep, add, backward)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, Tensor, bool], output: Tensor) -> None:
        context.save_for_backward(inputs[0], output)
        context.reverse = inputs[2]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (keep, output), reverse = context.saved_tensors, context.reverse
        total = _Scan.apply(_previous(keep, not reverse), gradient, not reverse)
        return total * _previous(output, reverse), total, None


def _previous(x: Tensor, backward: bool) -> Tensor:
    """For each time, the entry that a scan meets before it, or 0."""
    zeros = torch.zeros_like(x[:1])
    return torch.cat([x[1:], zeros] if backward else [zeros, x[:-1]])


@torch.library.impl(_NAME, "default")
def _looped(keep: Tensor, add: Tensor, backward: bool) -> Tensor:
    result = add.clone(memory_format=torch.contiguous_format)
    keeps, rows = (x.unbind()[:: -1 if backward else 1] for x in (keep, result))
    for row, share, before in zip(rows[1:], keeps[1:], rows, strict=False):
        row.addcmul_(share, before)
    return result


@torch.library.register_fake(_NAME)
def _shape(keep: Tensor, add: Tensor, backward: bool) -> Tensor:
    return add.new_empty(add.shape)


@torch.library.register_vmap(_NAME)
def _stacked(info: Any, axes: tuple, keep: Tensor, add: Tensor, backward: bool) -> tuple[Tensor, int]:
    keep, add = (
        x[:, None].expand(-1, info.batch_size, *x.shape[1:]) if axis is None else x.movedim(axis, 1)
        for x, axis in zip((keep, add), axes, strict=False)
    )
    return _scan(keep, add, backward), 1
