"""Many steps of the environments and the agents, with their updates, between two visits to the host."""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from deepcurio.agents.interface import Arrays, Stretch
from deepcurio.agents.single_seed import Agent
from deepcurio.agents.world import ENDED, FINITE, FITS, World
from deepcurio.environments.rule_checks import refuse_misfits
from deepcurio.schedule import Every
from deepcurio.stacking.seed_groups import SeedGroups
from deepcurio.stacking.seed_stack import Execution
from deepcurio.transition import Logs

Plan = Sequence[tuple[int, ...]]
"""For each tick, how often each routine of the schedule follows it."""

TICK = ""
"""In place of a routine's name."""
MIN_TICKS = 32
"""The lower bound of `DeviceSteps.longest`, however many environments there are."""
TICKS_PER_TURN = 64
"""Enough to repay filling the cache, and few enough for a run to stop soon when it is asked to."""
MOST_WAITING = 2**18
"""A stretch has at most about this many numbers of each reading."""


class DeviceSteps:
    """They are the `Steps` of `interface.py`. On a GPU, the tick and each routine are one CUDA graph each."""

    place = "device"

    def __init__(self, world: World, schedule: dict[str, Every], how: Execution, groups: int = 1) -> None:
        self.world, self.schedule, self.groups = world, schedule, SeedGroups(world.stack, groups, world.axes)
        self.stack = self.groups.stack
        tick = self.stack.prepare_with_beside(partial(_packing, world.tick), how)
        self.tick = self.stack.wrap_in_graph(tick, how)
        self.routines = {}
        for name in schedule:
            routine = self.stack.prepare(partial(_packing, Agent.perform, routine=name), [], how)
            self.routines[name] = self.stack.wrap_in_graph(routine, how)
        self.longest = max(MIN_TICKS, MOST_WAITING // math.prod(world.envs.shape))
        self.longest = min(self.longest, TICKS_PER_TURN) if groups > 1 else self.longest
        self.overlaps = self.stack.on_gpu

    @property
    def actions(self) -> np.ndarray:
        return self.world.stack.state["action"].numpy(force=True)

    def begin(self, actions: np.ndarray) -> None:
        """The agents hold the `actions` already."""
        self.world.send()

    def start(self, step: int, ticks: int, stopping: Callable[[], object]) -> None:
        ticks = min(ticks, self.longest, self.world.copies.room)
        self.steps = step + self.world.envs.shape[1] * np.arange(ticks + 1)
        self.due = {name: period.times_between(self.steps) for name, period in self.schedule.items()}
        plan = list(zip(*(times.tolist() for times in self.due.values()), strict=True))
        self.packed_logs = self._in_turns(plan, stopping)

    def finish(self) -> Stretch:
        self.world.fetch()  # Its copies to the host are queued after those of the logs, and so wait for them.
        results = {name: _unpacked(layout, rows) for (name, layout), rows in self.packed_logs.items()}
        readings = results.pop(TICK)
        steps = self.steps[1 : len(readings[ENDED]) + 1]
        updates = [(steps.repeat(self.due[name][: len(steps)]), logs) for name, logs in results.items()]
        refuse_misfits(readings.pop(FITS, np.ones(1, bool)))
        finite = readings.pop(FINITE, np.ones(1, bool))
        faults = [] if finite.all() else [(steps, {"observation": np.where(finite, 0, np.nan)})]
        return Stretch(steps, readings.pop(ENDED), readings, updates, faults)

    def run(self, plan: Plan, stopping: Callable[[], object] = bool) -> dict[tuple[str, str], Tensor]:
        """The packed logs of each routine, with the calls as their first axis. Nothing leaves the device."""
        calls: dict[str, list[Logs]] = {name: [] for name in (TICK, *self.routines)}
        tick, ticks = self.tick, calls[TICK]
        routines = [(routine, calls[name]) for name, routine in self.routines.items()]
        for counts in plan:
            ticks.append(tick())
            for (routine, logs), count in zip(routines, counts, strict=True):
                for _ in range(count):
                    logs.append(routine())
            if stopping():
                break
        return {
            (name, layout): torch.stack([each[layout] for each in logs])
            for name, logs in calls.items()
            for layout in (logs[0] if logs else ())
        }

    def once(self, name: str) -> Arrays:
        """What one call of the tick or of a routine logs."""
        call = self.tick if name == TICK else self.routines[name]
        packed = [call() for _ in self.groups.turns()]
        rows = {
            layout: torch.cat([each[layout] for each in packed]).numpy(force=True) for layout in packed[0]
        }
        return {key: x for layout in rows for key, x in _unpacked(layout, rows[layout]).items()}

    def _in_turns(self, plan: Plan, stopping: Callable[[], object]) -> dict[tuple[str, str], np.ndarray]:
        """Only the first group may stop early, and the others go as far."""
        shares = []
        for _ in self.groups.turns():
            shares.append(share := self.run(plan, stopping))
            plan, stopping = plan[: len(next(iter(share.values())))], bool
        joined = {key: torch.cat([share[key] for share in shares], 1) for key in shares[0]}
        return {key: rows.to("cpu", non_blocking=True).numpy() for key, rows in joined.items()}


def _packing(function: Callable[..., Logs], *args: Any, **kwargs: Any) -> Logs:
    """The results as one tensor, whose key lists their names and types. Each tensor costs time in a call."""
    logs = function(*args, **kwargs)
    layout = json.dumps({name: str(x.dtype).removeprefix("torch.") for name, x in logs.items()})
    return {layout: torch.stack([x.double() for x in logs.values()], -1)} if logs else {}


def _unpacked(layout: str, rows: np.ndarray) -> Arrays:
    return {name: rows[..., at].astype(dtype) for at, (name, dtype) in enumerate(json.loads(layout).items())}
