"""All seeds' neural agents as one computation, with NumPy arrays in and out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from deepcurio.agents.device_steps import TICK, DeviceSteps
from deepcurio.agents.inspection import dead_units, imagined_frames, surveyed_errors
from deepcurio.agents.interface import Arrays, Steps, Turn
from deepcurio.agents.single_seed import Agent
from deepcurio.agents.world import World
from deepcurio.environments.batch import Outcome
from deepcurio.errors import ConfigError
from deepcurio.networks.hash_table import Fullness
from deepcurio.networks.learner import Learner
from deepcurio.settings.config import Config
from deepcurio.stacking.seed_groups import count_groups
from deepcurio.stacking.seed_stack import Execution, SeedStack
from deepcurio.state import Kind, state_of
from deepcurio.storage.rings import Ring
from deepcurio.transition import Task

SURVEY_NUMBERS = 2**22
"""The survey is taken in pieces of about this many numbers, to bound its memory."""
UNTRACED: Any = dict.fromkeys(("seeds", "steps", "checkpoint_every", "init_from", "execution"), True)
"""The settings that no traced code reads. Runs that differ only in these start from the same kernels."""
UNTRACED |= {"evaluation": {"every"}, "log": {"every", "inspect_every", "tensorboard_seeds"}}


class NeuralAgents:
    """They are the `Agents` of `interface.py`. Without their `rings` they can only be evaluated."""

    def __init__(self, config: Config, task: Task, rings: bool = True) -> None:
        self.copies, self.seeds, self.episodes = task.copies, len(config.seeds), config.evaluation.episodes
        members = [Agent(config, task, seed) for seed in config.seeds]
        self.stack, self.template = SeedStack(members, config.device, rings), members[0]
        self.task, self.settings = task, config.model_dump(exclude=UNTRACED)
        self.schedule = self.template.controller.schedule
        self.carry_size = self.template.controller.carry_size
        self.fullness = Fullness(self.template.curiosity.tables)
        self.imagines = bool(config.curiosity) and task.has_picture
        self.pending: list[tuple[int, Arrays]] = []
        self.world: World | None = None
        """The environments, if they step inside the agents' computation."""
        self.on_device: Steps | None = None

    def prepare(self, how: Execution) -> dict[str, Callable[..., Arrays]]:
        """Trace or compile each step of the agent, before the first one is taken.

        Returns them by name, as functions of NumPy arrays whose results must be `awaited`.
        """

        def example(*shape: int, dtype: torch.dtype = torch.float64) -> Tensor:
            return torch.zeros(self.seeds, *shape, dtype=dtype, device=self.stack.device)

        def obs(copies: int) -> Tensor:
            return example(copies, *self.template.obs.shape[1:], dtype=self.template.obs.dtype)

        copies, prepare = self.copies, self.stack.on_arrays
        # A rare call gains nothing from compiling once it is a CUDA graph.
        seldom: Execution = "traced" if how == "compiled" and self.stack.on_gpu else how
        evaluation: dict[str, Callable[..., Arrays]] = {}
        if how == "compiled":
            self.stack.remember([self.settings, self.task, self.world and self.world.facts])
        if self.episodes:
            turn = [torch.from_numpy(x).to(self.stack.device) for x in self.create_blank_turn()]
            self._greedy = evaluation["greedy"] = prepare(Agent.greedy, turn, seldom)
        self.on_device = None
        if self.world:
            self.on_device = steps = DeviceSteps(self.world, self.schedule, how, self._groups())
            routines = {name: partial(steps.once, name) for name in self.schedule}
            return {"observe": lambda *_: steps.once(TICK), **routines, **evaluation}
        flags = [example(copies, dtype=torch.bool) for _ in range(2)]
        self._observe = prepare(Agent.observe, [obs(copies), example(copies), obs(copies), *flags], how)
        self.routines = {
            name: prepare(partial(Agent.perform, routine=name), [], how if name == "learn" else seldom)
            for name in self.schedule
        }
        return {"observe": self._observe, **self.routines, **evaluation}

    def create_blank_turn(self) -> Turn:
        """Zeros with the shapes and dtypes of the arguments of `greedy`."""

        def create_zeros(*shape: int, dtype: torch.dtype) -> np.ndarray:
            return torch.zeros(self.seeds, self.episodes, *shape, dtype=dtype).numpy()

        return Turn(
            create_zeros(*self.template.obs.shape[1:], dtype=self.template.obs.dtype),
            create_zeros(dtype=torch.int64),
            create_zeros(self.carry_size, dtype=torch.get_default_dtype()),
            create_zeros(self.task.actions, dtype=torch.bool),
            create_zeros(dtype=torch.float64),
        )

    def begin(self, obs: np.ndarray) -> np.ndarray:
        return self.stack.call(Agent.begin, *self._tensors(obs)).numpy(force=True)

    def observe(self, outcome: Outcome) -> tuple[np.ndarray, Arrays]:
        readings = self.stack.awaited(self._observe(*outcome))
        return readings.pop("action"), readings

    def check(self, readings: Arrays) -> None:
        self.fullness.check(readings)

    def learn(self, step: int) -> None:
        for name, period in self.schedule.items():
            for _ in range(period.times(step - self.copies, step)):
                self.pending.append((step, self.routines[name]()))

    def finished_updates(self) -> list[tuple[int, Arrays]]:
        logs, self.pending = self.pending, []
        return self.stack.awaited(logs)

    def scheduled(self, step: int) -> dict[str, float]:
        return self.template.controller.scheduled(step)

    def greedy(self, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
        chosen = self.stack.awaited(self._greedy(*turn))
        return chosen["action"].copy(), chosen.get("carry", turn.carry)

    def surveyed_errors(self, survey: list[np.ndarray]) -> Arrays:
        """`survey` has no seed axis: all seeds meet the same transitions."""
        size = max(1, SURVEY_NUMBERS // (self.seeds * survey[0][0].size))
        pieces = zip(*(column.split(size) for column in self._tensors(*survey)), strict=True)
        errors = [
            self.stack.call(surveyed_errors, *(x.expand(self.seeds, *x.shape) for x in piece))
            for piece in pieces
        ]
        return _arrays({name: torch.cat([each[name] for each in errors], 1).mean(1) for name in errors[0]})

    def dead_units(self) -> Arrays:
        return _arrays(self.stack.call(dead_units))

    def imagined_frames(self) -> Arrays:
        return _arrays(self.stack.call(imagined_frames)) if self.imagines else {}

    def state(self) -> dict[Kind, Arrays]:
        by_kind: dict[Kind, Arrays] = {"learned": {}}
        for name, tensor in self.stack.state.items():
            if (kind := self.stack.kinds[name]) != "ring":
                by_kind.setdefault(kind, {})[name] = tensor.numpy(force=True)
        return by_kind

    def rings(self) -> dict[str, Ring]:
        """By their names within the controller, with a lane for each copy of each seed."""
        rings, state = {}, self.stack.state
        names = [name for name in state if self.stack.kinds[name] == "ring"]
        ends = _arrays(self.stack.call(lambda agent: {name: _ring_end(agent, name)[0] for name in names}))
        for name in names:
            ring = Ring(state[name].flatten(0, 1), ends[name].ravel(), _ring_end(self.template, name)[1])
            rings[name.removeprefix("controller.")] = ring
        return rings

    def load(self, state: Arrays) -> None:
        ours = self.stack.state
        for name, array in state.items():
            if name not in ours or ours[name].shape != array.shape:
                problem = "the run saved this, but the code now gives it another shape, or lacks it."
                raise ConfigError(name, f"{problem} Restore the code, or start a new run.")
            ours[name].copy_(torch.from_numpy(array))

    def _groups(self) -> int:
        """Watchers do not count: the choice alters the last bits, and a watcher must change no action."""
        if self.stack.device.type != "cpu" or torch.get_num_threads() > 1:
            return 1
        curiosity = self.template.curiosity
        parts = {self.template.controller, *map(curiosity.source_of, curiosity.roles.paying)}
        learners = [each for part in parts for each in part.modules() if isinstance(each, Learner)]
        return count_groups(self.seeds, sum(x.nbytes for each in learners for x in state_of(each).values()))

    def _tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(np.ascontiguousarray(array)).to(self.stack.device) for array in arrays]


def _ring_end(agent: Agent, name: str) -> tuple[Tensor, int]:
    owner, _, ring = name.rpartition(".")
    return agent.get_submodule(owner).ring_ends()[ring]  # type: ignore[operator]


def _arrays(tensors: dict[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
