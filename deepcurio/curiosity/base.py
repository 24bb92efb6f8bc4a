"""What a curiosity module must define."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from deepcurio import options
from deepcurio.transition import Signals, Task, Transition, signal_names


class CuriosityModule(nn.Module):
    """An ordinary single-seed module. Override `forward`, `note`, or both.

    `components` is the width of the predictor's error. Whatever the module remembers belongs in buffers.
    """

    Options: ClassVar[type[options.Options]] = options.EmptyOptions
    name: ClassVar[str]
    needs: ClassVar[frozenset[str]] = frozenset({"error"})
    """The signals that it reads."""
    default_predictor: ClassVar[str | dict[str, Any]] = "value"
    """A name, or a mapping whose settings hold for any other predictor that has them."""
    steers: ClassVar[bool] = False
    """Whether it guides the actions itself, by `steer`. Its reward is then only logged."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.needs = signal_names(cls.needs)

    def __init__(self, options: options.Options, task: Task, components: int) -> None:
        super().__init__()

    def begin(self) -> None:
        """Every copy starts a new episode, without the last one having ended: forget what was episodic."""

    def steer(self, signals: Signals) -> Tensor:
        """From what the predictor foresees at each copy's observation, a value for `[copies, actions]`."""
        raise NotImplementedError

    def readings(self, step: Transition, signals: Signals) -> Signals:
        """More to log by name, each `[copies]`. It is asked before `note`."""
        return {}

    def note(self, step: Transition, signals: Signals) -> Tensor:
        """The part that depends on order: `[copies]`, computed once as the step happens, kept in replay."""
        return torch.zeros_like(step.reward)

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        """The reward, `[batch]`. It is computed again at every replay, so it must change nothing."""
        return note
