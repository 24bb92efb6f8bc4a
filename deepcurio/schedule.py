"""Periods and ramps. Both count environment steps per seed, and the loop moves by a step of every copy."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import model_validator

from deepcurio.options import Count, Number, Options, Whole


class Every(NamedTuple):
    """Something that falls due at each multiple of `steps` beyond `after`, and then `repeats` times."""

    steps: int
    after: int = 0
    repeats: int = 1

    def times(self, before: int, now: int) -> int:
        """How often it falls due in (before, now]."""
        return self.repeats * max(0, now // self.steps - max(before, self.after) // self.steps)

    def times_between(self, steps: np.ndarray) -> np.ndarray:
        """The same for each of some rising steps and the next."""
        return self.repeats * np.diff(np.maximum(steps, self.after) // self.steps)


class Ramp(Options):
    """A value that moves in a straight line from `start` to `end`, and stays there from `steps` on."""

    start: Number
    end: Number
    steps: Count

    def at(self, step: Any) -> Any:
        """`step` is a number, or a tensor of floats."""
        if not self.steps:
            return self.end
        done = step / float(self.steps)  # A float is an input of compiled code, and an int is built into it.
        done = min(done, 1) if isinstance(done, float) else done.clamp(max=1)
        return (1 - done) * self.start + done * self.end

    def __abs__(self) -> float:
        return max(abs(self.start), abs(self.end))

    def __bool__(self) -> bool:
        return bool(abs(self))


class Schedule(Ramp):
    """A ramp that may also be given as a plain number, which is a constant."""

    steps: Whole

    @model_validator(mode="before")
    @classmethod
    def _constant(cls, data: Any) -> Any:
        return {"start": data, "end": data, "steps": 0} if isinstance(data, int | float) else data
