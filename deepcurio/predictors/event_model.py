"""The probability of an event: that s′ is what it is. Siddique et al. 2017, Section 3."""

from typing import Annotated, Literal

import torch
from gymnasium import spaces
from pydantic import Field
from torch import Tensor, nn

from deepcurio.errors import ConfigError
from deepcurio.networks.hash_table import Directory
from deepcurio.networks.hashing import HALF, Hash, add_at
from deepcurio.networks.heads import ActionConditioned, taken
from deepcurio.options import Count, Options, Positive
from deepcurio.predictors.base import Predictor, PredictorOptions
from deepcurio.transition import Signals, Task, Transition


class EventOptions(Options):
    given: Literal["nothing", "state_action"] = "nothing"
    """P(s′), as in the review, or P(s′ | s, a)."""
    events: Annotated[Count, Field(ge=2, le=2**20)] = 4096
    """So many observations are each an event of their own. Each later one shares an earlier one's."""
    resolution: Positive = 0.1
    """Real numbers that round to the same multiple of this are the same."""


class Events(nn.Module):
    """Numbers the observations. The states of a small discrete space are their own numbers."""

    def __init__(self, options: EventOptions, task: Task) -> None:
        super().__init__()
        space, self.size = task.observations, options.events
        self.key: nn.Module = Hash(task, options.resolution)
        self.directory: Directory | None = None
        if isinstance(space, spaces.Discrete) and task.frames == 1 and space.n <= self.size:
            self.key, self.size = nn.Identity(), int(space.n)
        else:
            self.directory = Directory(self.size, task.copies, "events")

    def claim(self, obs: Tensor) -> Tensor:
        return self.directory.claim(*self._address(obs)) if self.directory else obs

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor | bool]:
        """Each observation's event, and whether what is known of that event applies to it."""
        return self.directory(*self._address(obs)) if self.directory else (obs, True)

    def _address(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        keys = self.key(obs)
        return keys, keys % HALF % self.size


class CountedEvents(Predictor):
    """P = (n + prior/E) / (N + prior), where the counts leave out the step that is scored."""

    name = "event_model"
    supplies = frozenset({"probability", "entropy", "previous_entropy", "unit", "activity", "unit_is_new"})
    trained = False
    counts: Tensor
    totals: Tensor
    """For each context, N and the sum of what its counts have added to Σ m·ln m, with m = n + prior/E."""

    class Options(EventOptions):
        mode: Literal["counts"] = "counts"
        prior: Positive = 1.0
        """So many imagined observations are spread evenly over the E events."""
        capacity: Annotated[Count, Field(le=2**26)] = 131_071
        """With `given`, so many triples are counted exactly. Each later one shares an earlier one's count."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        if options.given != "nothing" and task.action_vector:
            cause = "counts need a Discrete action to count by."
            raise ConfigError("curiosity.predictor.given", f"{cause} Remove it, or set `mode: network`.")
        self.events, self.prior = Events(options, task), options.prior
        self.components, self.actions = self.events.size, task.actions
        self.given, self.each = options.given != "nothing", options.prior / self.components
        rows, contexts = (options.capacity,) * 2 if self.given else (self.components, 1)
        if self.given:
            self.contexts, self.triples = (Directory(rows, task.copies, "capacity") for _ in range(2))
        self.register_buffer("counts", torch.zeros(rows, dtype=torch.int32))
        self.register_buffer("totals", torch.zeros(contexts, 2, dtype=torch.float64))

    def note(self, step: Transition) -> None:
        row = self.events.claim(step.next_obs)
        context = torch.zeros_like(row)
        if self.given:
            context = self.contexts.claim(*self._context_address(step))
            row = self.triples.claim(*self._triple_address(context, row))
        count = self.counts[row] + (row[:, None] == row).tril().sum(-1)
        growth = self._mass(count) - self._mass(count - 1)
        add_at(self.totals, context, torch.stack([torch.ones_like(growth), growth], -1))
        add_at(self.counts, row)

    def forward(self, step: Transition) -> Signals:
        event, count, totals = self._looked_up(step)
        total, grown = totals.unbind(-1)
        count = count.double().minimum(total)
        without = grown - self._mass(count) + self._mass(count - 1)
        return {
            "probability": ((count - 1 + self.each) / (total - 1 + self.prior)).to(step.reward.dtype),
            "entropy": self._entropy(total, grown),
            "previous_entropy": self._entropy(total - 1, without),
            "unit": event,
            "activity": torch.ones_like(step.reward),
            "unit_is_new": torch.zeros_like(step.terminated),
        }

    def _looked_up(self, step: Transition) -> tuple[Tensor, Tensor, Tensor]:
        """The step's event, its count, and its context's totals. A step that was never noted counts once."""
        event, seen = self.events(step.next_obs)
        row, totals = event, self.totals[0]
        if self.given:
            context, context_seen = self.contexts(*self._context_address(step))
            row, triple_seen = self.triples(*self._triple_address(context, event))
            totals, seen = self.totals[context] * context_seen[:, None], seen & context_seen & triple_seen
        count = self.counts[row] * seen
        first = self._mass(torch.ones_like(count)) - self._mass(torch.zeros_like(count))
        unnoted = torch.stack([torch.ones_like(first), first], -1) * (count == 0)[:, None]
        return event, count.clamp(min=1), totals + unnoted

    def _context_address(self, step: Transition) -> tuple[Tensor, Tensor]:
        keys = self.events.key(step.obs)
        return keys + step.action * HALF, (keys % HALF * self.actions + step.action) % len(self.totals)

    def _triple_address(self, context: Tensor, event: Tensor) -> tuple[Tensor, Tensor]:
        keys = context * self.components + event
        return keys, keys % len(self.counts)

    def _mass(self, count: Tensor) -> Tensor:
        return (count.double() + self.each) * (count.double() + self.each).log()

    def _entropy(self, total: Tensor, grown: Tensor) -> Tensor:
        """Eq. 2, as ln M − Σ m·ln m / M with M = Σ m."""
        mass = self.components * self._mass(torch.zeros_like(total)) + grown
        return (total + self.prior).log() - mass / (total + self.prior)


class LearnedEvents(Predictor):
    """A softmax over the events, trained on −ln P."""

    name = "event_model"
    supplies = frozenset({"probability", "entropy"})

    class Options(EventOptions, PredictorOptions):
        mode: Literal["network"] = "network"
        events: Annotated[Count, Field(ge=2, le=2**16)] = 256
        """So many observations are each an event of their own. Each later one shares an earlier one's."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.events, self.given = Events(options, task), options.given != "nothing"
        if self.given:
            self.model = ActionConditioned(task, self.events.size, options)
        else:
            self.logits = nn.Parameter(torch.zeros(1, self.events.size))

    def note(self, step: Transition) -> None:
        self.events.claim(step.next_obs)

    def forward(self, step: Transition) -> Signals:
        logits = self.model(step.obs, step.action) if self.given else self.logits
        logs = logits.log_softmax(-1).expand(len(step.action), -1)
        surprisal = -taken(logs, self.events(step.next_obs)[0])
        probability = (-surprisal).exp().clamp(min=1e-12)
        return {"probability": probability, "entropy": -(logs.exp() * logs).sum(-1), "surprisal": surprisal}

    def loss(self, signals: Signals) -> Tensor:
        return signals["surprisal"].mean()
