"""What a controller must define, and what it is told."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self

import torch
from torch import Tensor, nn

from deepcurio import options, registry
from deepcurio.draws import Draws
from deepcurio.options import Share
from deepcurio.schedule import Every
from deepcurio.seeding import derive
from deepcurio.state import Kind
from deepcurio.transition import Batch, Logs, Task, Transition

Score = Callable[[Batch], dict[str, Tensor]]
"""From stored steps to their rewards, `domain` and `curiosity`, each `[batch]` and not yet weighted."""


class Rewards(Protocol):
    """What a controller is told of the rewards, besides their scores."""

    names: list[str]
    """Those of `domain` and `curiosity` whose weight is not 0."""
    notes: int
    """How many numbers must be stored with each step, so that it can be scored later."""

    def score(self, batch: Batch) -> dict[str, Tensor]:
        """A `Score` from which no predictor learns."""

    def mix(self, values: dict[str, Tensor]) -> Tensor:
        """The sum of these rewards or values, with their present weights."""

    def ahead(self, obs: Tensor) -> Tensor | float:
        """The curiosity reward known in advance for each action, `[batch, actions]`. Scores omit it."""

    def steer(self, obs: Tensor) -> Tensor | float:
        """The weighted values, `[batch, actions]`, of the modules that guide the actions themselves."""


class Controller(nn.Module):
    """An ordinary single-seed module. It owns its networks, its exploration, its memory and its schedule."""

    class Options(options.Options):
        gamma: Share = 0.99
        """The discount of the domain value."""

        def discount(self, name: str) -> float:
            """The discount of the value `name`, which is `domain` or `curiosity`."""
            return self.gamma

        def terminates(self, name: str) -> bool:
            """Whether the value `name` is 0 after a terminal step."""
            return True

        def get_curiosity_scale(self, centered: bool) -> float:
            """The factor on the curiosity reward that `Rewards.score` applies, and `Rewards.mix` removes."""
            return 1.0

    name: ClassVar[str]
    guided: ClassVar[bool] = False
    """Whether it uses `rewards.ahead` and `rewards.steer`. If not, terms that need them are refused."""
    copies: ClassVar[int] = 4
    """What `env.copies: null` stands for."""
    carry_size = 0
    """How many numbers `play` remembers of an episode."""
    scored_at_once = 0
    """How many steps it gives to `rewards.score` in one call, apart from its updates."""
    state_kinds: ClassVar[dict[str, Kind]] = {"steps": "clock"}
    steps: Tensor
    """Environment steps so far, over all copies."""

    def __init__(self, options: Options, task: Task, rewards: Rewards, seed: int) -> None:
        super().__init__()
        self.task, self.rewards, self.draws = task, rewards, Draws(draws_key(seed))
        self.schedule = {"learn": Every(task.copies)}
        """When `learn` is called, and any other method that takes no argument."""
        self.batch_shape = task.copies, 1
        """The runs of steps in an update, and their length. Memory and threads are planned from it."""
        self.register_buffer("steps", torch.zeros((), dtype=torch.int64))

    @property
    def samples(self) -> int:
        """How many observations an update takes its gradient on. By default, the first of each run."""
        return self.batch_shape[0]

    def begin(self) -> None:
        """Every copy starts a new episode, without the last one having ended."""

    def act(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """An action and its value, each `[batch]`, for one or more observations of every copy in turn.

        It must change nothing: it is also asked at the last observation of an episode, where nothing is done.
        """
        raise NotImplementedError

    def respond(self, obs: Tensor, last_action: Tensor) -> tuple[Tensor, Tensor]:
        """`act`, for a controller with a memory. It is asked once in each step, and may change its state.

        Both are `[2 × copies]`: first where each copy acts next, and then the last step's `next_obs`.
        """
        return self.act(obs)

    def store(self, step: Transition, notes: Tensor, obs: Tensor) -> None:
        """Keep a step of every copy with its `[copies, notes]` notes. `obs` is where each copy acts next."""
        raise NotImplementedError

    def learn(self, score: Score) -> Logs:
        """One update; returns single numbers to log. Afterwards the predictors learn from what was scored."""
        raise NotImplementedError

    def evaluate(self, obs: Tensor) -> Tensor:
        """The values, `[batch, actions]`, in which evaluation is greedy."""
        raise NotImplementedError

    def play(self, obs: Tensor, last_action: Tensor, carry: Tensor) -> tuple[Tensor, Tensor]:
        """`evaluate`, for a controller with a memory, and the next `carry`: `[batch, carry_size]`."""
        return self.evaluate(obs), carry

    def compute_action_probabilities(
        self, obs: Tensor, last_action: Tensor, carry: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The training policy as `[batch, actions]`, and the next `carry`. Only evaluation calls it."""
        raise NotImplementedError

    def recall(self, count: int) -> Transition | None:
        """An even spread of stored steps, for the logs of dead units and of predicted frames."""
        return None

    def scheduled(self, step: int) -> dict[str, float]:
        """Settings that depend on the step, by their names in the logs."""
        return {}


class NamedController(Controller.Options):
    name: str = "dqn"
    """A shipped name, or an import path such as `my_file:MyController`."""

    @property
    def part(self) -> type[Controller]:
        return registry.find(Controller, self.name)

    @classmethod
    def parse(cls, data: Any) -> Self:
        return registry.parse_section(cls, Controller, data)


def draws_key(seed: int) -> int:
    """The tabular agent takes the same, and so explores with the same numbers."""
    return derive(seed, "controller/draws", size=7)
