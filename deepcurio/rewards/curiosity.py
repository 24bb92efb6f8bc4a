"""`Curiosity`: some terms as one reward, together with the predictors that they need."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from deepcurio.draws import next_step, next_update
from deepcurio.errors import ConfigError
from deepcurio.networks.hash_table import Bounded
from deepcurio.rewards.signal_source import SignalSource
from deepcurio.rewards.term import Term
from deepcurio.rewards.term_list import Roles, check_vector_actions, parse_terms
from deepcurio.rewards.term_options import NamedPredictor
from deepcurio.seeding import initialising
from deepcurio.transition import Batch, Logs, Task, Transition


@dataclass
class Observed:
    """What `Curiosity.observe` made of a step."""

    notes: Tensor
    """`[copies, notes]`. To score the step again later, keep these with it."""
    logs: Logs
    """Each `[copies]`."""
    _pay: Callable[[], Tensor]

    @property
    def reward(self) -> Tensor:
        """The weighted sum of the terms' scaled rewards, `[copies]`."""
        return self._pay()


class Curiosity(nn.Module):
    """`terms` is what a config takes as `curiosity`: a name, a term or a list of them.

    Call `observe` on every step of the environments, and `learn` on the batches that the predictors are to
    learn from. It is an ordinary module: move it with `to`, and save it with `state_dict`.
    """

    sources: Sequence[SignalSource]
    terms: Sequence[Term]

    def __init__(self, terms: Any, task: Task, seed: int = 0) -> None:
        super().__init__()
        self.options, self.task = parse_terms(terms), task
        if task.action_vector:
            check_vector_actions(self.options, task)
        self.roles = Roles.of(self.options)
        predictors = list(dict.fromkeys(term.predictor for term in self.options))
        self.source_index = [predictors.index(term.predictor) for term in self.options]
        self.sources = _module_list([self._new_source(options, seed) for options in predictors])
        self.terms = _module_list([self._new_term(at, seed) for at in range(len(self.options))])

    def source_of(self, term: int) -> SignalSource:
        return self.sources[self.source_index[term]]

    @property
    def labelled_sources(self) -> dict[str, SignalSource]:
        """A predictor is logged under the label of the first term that uses it."""
        return {self.roles.labels[self.source_index.index(at)]: x for at, x in enumerate(self.sources)}

    @property
    def tables(self) -> dict[str, Bounded]:
        """The tables of counts, by the metric of how full each is. Of two alike, the later fills first."""
        return {
            f"curiosity/{label}/{table.option}_used": table
            for at, label in enumerate(self.roles.labels)
            for table in (*self.terms[at].modules(), *self.source_of(at).predictor.modules())
            if isinstance(table, Bounded)
        }

    def begin(self) -> None:
        """Every copy starts a new episode, without the last one having ended."""
        with self._running():
            for source in self.sources:
                source.begin()
            for term in self.terms:
                term.begin()

    def observe(self, step: Transition) -> Observed:
        """Score a step of every copy as it happens. Then predictors with `learn_from: stream` learn it."""
        with self._running():
            next_step(self)
            copies = len(step.reward)
            signals = [source.observe(step) for source in self.sources]
            results = [
                term.observe(step, signals[at])
                for term, at in zip(self.terms, self.source_index, strict=True)
            ]
            scaled = {at: logs["scaled"] for at, (_, logs) in enumerate(results)}
            logs = self.labelled([logs for _, logs in results])
            for term, label in zip(self.terms, self.roles.labels, strict=True):
                if term.value_offset:
                    term.value_offset.update(step, logs[f"curiosity/{label}/scaled"])
            logs |= {name: table.share_used().expand(copies) for name, table in self.tables.items()}
            losses = self._train(step, "stream", copies)
            logs |= {name: loss.expand(copies) for name, loss in losses.items()}
            notes = [results[at][0][:, None] for at in self.roles.stored]
            nothing = step.reward.new_zeros(copies, 0)
            return Observed(
                torch.cat(notes, -1) if notes else nothing, logs, lambda: self._paid(step, scaled)
            )

    def score(self, step: Transition, notes: Tensor) -> Tensor:
        """The weighted reward of earlier steps under the present predictors, `[batch]`. It trains nothing."""
        with self._running():
            return self._paid(step, self._scaled(step, notes))

    def learn(self, step: Transition, elapsed: int | None = None) -> Logs:
        """One update of the predictors with `learn_from: replay`, `elapsed` steps after the last."""
        with self._running():
            losses = self._train(step, "replay", elapsed or self.task.copies)
            next_update(self)
            return losses

    def labelled(self, of_terms: list[Logs]) -> Logs:
        """The terms' logs by their full names. There, `scaled` includes the factor of `times`."""
        labels = self.roles.labels
        logs = {f"curiosity/{labels[at]}/{k}": x for at, each in enumerate(of_terms) for k, x in each.items()}
        for at, other in self.roles.factors.items():
            logs[f"curiosity/{labels[at]}/scaled"] = of_terms[at]["scaled"] * of_terms[other]["scaled"]
        return logs

    def weighted(self, logs: Logs) -> dict[int, Tensor]:
        """From those, what each term with a weight earns, by its place in the list. Nothing is shuffled."""
        return {
            at: term.present_weight() * logs[f"curiosity/{self.roles.labels[at]}/scaled"]
            for at, term in enumerate(self.terms)
            if term.options.weight
        }

    # A controller learns the terms' weighted mean, whose size does not depend on the weights, and applies
    # `total_weight` as it acts.

    def total_weight(self) -> Tensor | float:
        weights: list[Any] = [self.terms[at].present_weight() for at in self.roles.paying]
        return sum(map(abs, weights))

    def mean_reward(self, batch: Batch) -> Tensor:
        """`[runs × length]`. A look-ahead term leaves out each run's first step, which `ahead` has paid."""
        scaled = self._scaled(batch.steps, batch.notes)
        total = torch.zeros_like(batch.steps.reward).view(-1, batch.length)
        for at in self.roles.paying:
            reward = self._term_reward(at, scaled, batch.length)
            if self.options[at].look_ahead:
                reward = torch.where(torch.arange(batch.length) > 0, reward, 0)
            total = total + self._share(at) * reward
        return total.flatten()

    def compute_centering(self, terminated: Tensor, gamma: float, episodic: bool) -> Tensor | float:
        """The shaping reward `[batch]` that centers the value of `mean_reward` under the discount `gamma`."""
        offsets = {index: self.terms[index].value_offset for index in self.roles.paying}
        return sum(
            self._share(index) * offset(terminated, gamma, episodic)
            for index, offset in offsets.items()
            if offset
        )

    def ahead(self, obs: Tensor) -> Tensor | float:
        """What the look-ahead terms would add to the mean reward for each action, `[batch, actions]`."""
        looking = [at for at in self.roles.paying if self.options[at].look_ahead]
        return sum(self._share(at) * self._foreseen(at, obs) for at in looking)

    def steer(self, obs: Tensor) -> Tensor | float:
        """The weighted values of the modules that guide the actions themselves, `[batch, actions]`.

        `obs` has one or more observations of every copy in turn.
        """

        def values(at: int) -> Tensor:
            module, source = self.terms[at].module, self.source_of(at)
            return torch.cat([module.steer(source.foresee(each)) for each in obs.split(self.task.copies)])

        return sum(self.terms[at].present_weight() * values(at) for at in self.roles.steering)

    def _scaled(self, steps: Transition, notes: Tensor) -> dict[int, Tensor]:
        """Each stored term's scaled reward, by its place in the list."""
        stored = self.roles.stored
        signals = {source: source(steps) for source in dict.fromkeys(map(self.source_of, stored))}
        return {
            at: self.terms[at](steps, signals[self.source_of(at)], note)
            for at, note in zip(stored, notes.unbind(-1), strict=True)
        }

    def _paid(self, step: Transition, scaled: dict[int, Tensor]) -> Tensor:
        weighted = (
            self.terms[at].present_weight() * self._term_reward(at, scaled, 1) for at in self.roles.paying
        )
        return sum((reward[:, 0] for reward in weighted), torch.zeros_like(step.reward))

    def _term_reward(self, at: int, scaled: dict[int, Tensor], length: int) -> Tensor:
        """After `times` and `shuffle`, as `[runs, length]`."""
        other = self.roles.factors.get(at)
        reward = (scaled[at] if other is None else scaled[at] * scaled[other]).reshape(-1, length)
        if not self.options[at].shuffle:
            return reward
        if len(reward) == 1:
            raise ConfigError(
                "curiosity.shuffle", "a batch of one step has no other to swap with. Enlarge it."
            )
        # Runs are drawn independently, so a neighbour is as good as any other.
        return torch.stack([reward[:, 0].roll(1 + k % (len(reward) - 1)) for k in range(length)], 1)

    def _foreseen(self, at: int, obs: Tensor) -> Tensor:
        """The module is shown each action as a step whose outcome is blank."""
        actions = self.task.actions
        signals = {name: x.flatten(0, 1) for name, x in self.source_of(at).foresee(obs).items()}
        each, action = obs.repeat_interleave(actions, 0), torch.arange(actions).repeat(len(obs))
        zeros, never = torch.zeros(len(each)), torch.zeros(len(each), dtype=torch.bool)
        step = Transition(each, action, zeros, each, action, never, never)
        return self.terms[at](step, signals, zeros).view(len(obs), actions)

    def _share(self, at: int) -> Tensor | float:
        weight, total = self.terms[at].present_weight(), self.total_weight()
        return torch.where(total > 0, weight / total, 0) if isinstance(total, Tensor) else weight / total

    def _train(self, step: Transition, data: str, elapsed: int) -> Logs:
        return {
            f"curiosity/{label}/{'predictor_loss' if name == 'loss' else name}": x
            for label, source in self.labelled_sources.items()
            if source.learns and source.options.learn_from == data
            for name, x in source.learn(step, elapsed).items()
        }

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Parts make tensors on the default device, and change their weights in place."""
        device = next(self.buffers(), torch.empty(0)).device
        with torch.no_grad(), nullcontext() if device == torch.get_default_device() else device:
            yield

    def _new_source(self, options: NamedPredictor, seed: int) -> SignalSource:
        needs = [term.part.needs for term in self.options if term.predictor == options]
        with initialising(seed, f"predictor/{options.name}"):
            return SignalSource(options.part(options, self.task), options, frozenset().union(*needs))

    def _new_term(self, at: int, seed: int) -> Term:
        with initialising(seed, f"curiosity/{self.options[at].name}"):
            return Term(self.options[at], self.task, self.source_of(at).components)


def _module_list(modules: Sequence[nn.Module]) -> Any:
    """`ModuleList` is not generic, and would hide the members' types."""
    return nn.ModuleList(modules)
