"""Finds the ReLUs that no longer fire, and so no longer learn."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import torch
from torch import Tensor, nn

from deepcurio.networks.layers import CentredReLU, Convolution, NormalisedReLU
from deepcurio.networks.learner import Learner

RELUS = nn.ReLU, NormalisedReLU, CentredReLU
CHANNELS_FIRST = nn.Conv1d, nn.Conv2d, nn.Conv3d


def dead_share(part: nn.Module, run: Callable[[], object]) -> Tensor | None:
    """Of the ReLUs that the learners in `part` train, the share that stays silent during `run()`.

    A convolution's filter is one unit. If `run` meets no such ReLU, there is no share.
    """
    silent: list[Tensor] = []
    unit_axis = -1

    def watch(layer: nn.Module, _: object, output: Tensor) -> None:
        nonlocal unit_axis
        if isinstance(layer, RELUS):
            silent.append(output.movedim(unit_axis, -1).flatten(0, -2).amax(0) <= 0)
        else:
            unit_axis = 1 if isinstance(layer, CHANNELS_FIRST) else -1

    learners = [module for module in part.modules() if isinstance(module, Learner)]
    with ExitStack() as hooks:
        for layer in dict.fromkeys(x for each in learners for x in _trained(each.network, set(each.sizes))):
            hooks.enter_context(layer.register_forward_hook(watch))
        run()
    return torch.cat(silent).to(torch.get_default_dtype()).mean() if silent else None


def _trained(module: nn.Module, trained: set[str], path: str = "") -> Iterator[nn.Module]:
    """The ReLUs and the layers that set their shapes, except in parts whose weights are all frozen."""
    weights = {name for name, _ in module.named_parameters(path)}
    if weights and not weights & trained:
        return
    if isinstance(module, (*RELUS, *CHANNELS_FIRST, nn.Linear, Convolution)):
        yield module
    for name, child in module.named_children():
        yield from _trained(child, trained, f"{path}.{name}" if path else name)
