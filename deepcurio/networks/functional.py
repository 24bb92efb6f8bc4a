"""Run any code on a module while other tensors stand in for its own."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.func import functional_call


class _Caller(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self.module, *args)


def call_with(module: nn.Module, tensors: dict[str, Tensor], function: Callable[..., Any], *args: Any) -> Any:
    """`function(module, *args)`, with `tensors` as the module's parameters and buffers of those names."""
    swapped = {f"module.{name}": tensor for name, tensor in tensors.items()}
    result = functional_call(_Caller(module), swapped, (function, *args))
    for before, after in zip(tensors.values(), swapped.values(), strict=True):
        if after is not before:  # The code wrote `self.buffer = ...`, which would otherwise be lost.
            before.copy_(after)
    return result
