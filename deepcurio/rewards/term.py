"""One term of the curiosity reward: a module, when it is computed, and how it is scaled and weighted."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from deepcurio.errors import ConfigError
from deepcurio.rewards.centering import ValueOffset
from deepcurio.rewards.scaling import Scaler
from deepcurio.rewards.term_options import TermOptions
from deepcurio.schedule import Ramp
from deepcurio.state import Kind
from deepcurio.transition import Signals, Task, Transition


class Term(nn.Module):
    state_kinds: ClassVar[dict[str, Kind]] = {"clock": "clock", "waiting": "episodic"}
    clock: Tensor
    waiting: Tensor

    def __init__(self, options: TermOptions, task: Task, components: int) -> None:
        super().__init__()
        self.options = options
        self.module = options.part(options, task, components)
        self.scaler = Scaler(options.scale, bool(options.center), task)
        self.value_offset = ValueOffset(task) if options.center and options.weight else None
        if isinstance(options.weight, Ramp):
            self.register_buffer("clock", torch.zeros((), dtype=torch.int64))
        if options.delay:
            self.register_buffer("waiting", torch.zeros(task.copies, options.delay))

    def begin(self) -> None:
        self.module.begin()
        if self.options.delay:
            self.waiting.zero_()

    def present_weight(self) -> Tensor | float:
        if not isinstance(ramp := self.options.weight, Ramp):
            return ramp
        return ramp.at(self.clock.to(self.scaler.size.dtype))

    def observe(self, step: Transition, signals: Signals) -> tuple[Tensor, dict[str, Tensor]]:
        """Score a step as it happens. Returns the number to store with it, and what to log."""
        logs = self._call_module("readings", step, signals)
        logs = {name: self._checked("readings", step, reading) for name, reading in logs.items()}
        note = self._checked("note", step, self._call_module("note", step, signals))
        reward = self._reward(step, signals, note)
        if self.options.delay:
            line = torch.cat([self.waiting, reward[:, None]], -1)
            self.waiting.copy_(torch.where((step.terminated | step.truncated)[:, None], 0, line[:, 1:]))
            reward = line[:, 0]
        self.scaler.observe(step, reward)
        logs |= self.logs(signals, reward)
        if isinstance(self.options.weight, Ramp):
            self.clock.add_(len(reward))
            logs["weight"] = self.present_weight() + torch.zeros_like(reward)
        return reward if self.options.timing == "stored" else note, logs

    def logs(self, signals: Signals, reward: Tensor) -> dict[str, Tensor]:
        logs = {"error": signals["error"].norm(dim=-1)} if "error" in signals else {}
        if "novelty" in self.options.part.needs:
            logs["novelty"] = signals["novelty"]
        logs |= {"reward": reward, "scaled": self.scaler(reward)}
        if {"prediction", "scalar_error"} <= signals.keys():
            logs |= {"prediction": signals["prediction"], "signed_error": signals["scalar_error"]}
        return logs

    def forward(self, step: Transition, signals: Signals, stored: Tensor) -> Tensor:
        """The scaled reward of earlier steps, from the number that was stored with each."""
        return self.scaler(stored if self.options.timing == "stored" else self._reward(step, signals, stored))

    def _reward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return self._checked("forward", step, self._call_module("forward", step, signals, note))

    def _call_module(self, method: str, step: Transition, signals: Signals, *more: Tensor) -> Any:
        return getattr(self.module, method)(step, _ExplainedSignals(signals, self._where(method)), *more)

    def _checked(self, method: str, step: Transition, result: Any) -> Tensor:
        if isinstance(result, Tensor) and result.shape == step.reward.shape:
            return result
        got = f"the shape {list(result.shape)}" if isinstance(result, Tensor) else f"{result!r:.40}"
        cause = f"for a batch of {len(step.reward)} steps it gives {got}, not a number for each."
        remedy = "Return a tensor of the shape [batch], as `.mean(-1)` makes of [batch, components]."
        raise ConfigError(self._where(method), f"{cause} {remedy}")

    def _where(self, method: str) -> str:
        return f"{type(self.module).__name__}.{method}"


class _ExplainedSignals(Signals):
    """Signals that tell a reader why one is not there."""

    def __init__(self, signals: Signals, reader: str) -> None:
        super().__init__(signals)
        self.reader = reader

    def __missing__(self, name: str) -> Tensor:
        cause = f"it reads the signal {name!r}, and is given {', '.join(self) or 'none'}."
        raise ConfigError(self.reader, f"{cause} Name each signal that it reads in the module's `needs`.")
