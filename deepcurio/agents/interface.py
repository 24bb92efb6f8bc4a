"""What the loop asks of the agents of all seeds, neural or tabular."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from deepcurio.environments.batch import Diagnostics, Outcome
from deepcurio.state import Kind
from deepcurio.storage.rings import Ring

Arrays = dict[str, np.ndarray]
Series = tuple[np.ndarray, Arrays]
"""Some steps, and what was read at each: `[time, seeds, ...]`."""


class Stretch(NamedTuple):
    """What the logs are told of consecutive ticks. A tick is a step of every copy of every seed."""

    steps: np.ndarray
    """`[time]`: each seed's count of steps after each tick."""
    ended: np.ndarray
    """`[time, seeds, copies]`, as each of the `readings`, among which are `action` and `train/reward`."""
    readings: Arrays
    updates: list[Series]
    faults: list[Series]
    """Parts of observations that are not finite."""


class Turn(NamedTuple):
    """What a greedy choice is made from. Each begins with `[seeds, episodes]`."""

    obs: Any
    last_action: Any
    carry: Any
    """What the controller remembers of the episode."""
    barred: Any
    """For each action, whether it must not be taken."""
    ties: Any
    """A uniform sample, for random tie-breaking or for sampling the training policy."""


class Steps(Protocol):
    """Moves the environments and the agents on: through the host at every step, or on the device."""

    place: str
    """`host` or `device`."""
    overlaps: bool
    """Whether the host is free between `start` and `finish`, as it is beside a GPU."""

    @property
    def actions(self) -> np.ndarray:
        """Chosen, and not yet taken."""

    def begin(self, actions: np.ndarray) -> None:
        """Go on from the state that the agents and the environments have now."""

    def start(self, step: int, ticks: int, stopping: Callable[[], object]) -> None:
        """Take at least one tick from `step` on, and at most `ticks`. It may end early if `stopping()`."""

    def finish(self) -> Stretch:
        """Wait for those ticks."""


class Agents(Protocol):
    """Arrays begin with `[seeds, copies]`, and those of an update or of the state with `[seeds]`."""

    on_device: Steps | None
    """Their steps together with the environments', if those are part of their computation."""
    carry_size: int

    def begin(self, obs: np.ndarray) -> np.ndarray:
        """Leave any episode that is under way, and choose the first actions of new ones."""

    def observe(self, outcome: Outcome) -> tuple[np.ndarray, Arrays]:
        """The next actions, and what to log."""

    def learn(self, step: int) -> None:
        """Start the updates that fall due on reaching `step`."""

    def finished_updates(self) -> list[tuple[int, Arrays]]:
        """Wait for the updates that `learn` started, and return their steps and what they log."""

    def check(self, readings: Arrays) -> None:
        """Warn of what a stretch's readings show to be wrong."""

    def scheduled(self, step: int) -> dict[str, float]:
        """The controller's settings that depend on the step, by their names in the logs."""

    def greedy(self, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
        """The actions, and the next `carry`."""

    def surveyed_errors(self, survey: list[np.ndarray]) -> Arrays: ...
    def dead_units(self) -> Arrays: ...
    def imagined_frames(self) -> Arrays: ...

    def state(self) -> dict[Kind, Arrays]:
        """All that the agents remember, except the rings."""

    def rings(self) -> dict[str, Ring]: ...

    def load(self, state: Arrays) -> None:
        """Take these entries of the state."""


def reported(diagnostics: Diagnostics, actions: Any, readings: dict[str, Any]) -> dict[str, Any]:
    """The readings of a tick, as arrays or as tensors: the agents' own, the actions taken, and the task's."""
    info = {f"env/{name}": numbers for name, numbers in diagnostics.info.items()}
    return {"train/reward": diagnostics.score, **readings, "action": actions, **info}
