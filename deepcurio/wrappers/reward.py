"""What a wrapper pays, as an ordinary single-seed module."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from deepcurio.draws import Draws
from deepcurio.errors import ConfigError
from deepcurio.networks.functional import call_with
from deepcurio.rewards.curiosity import Curiosity
from deepcurio.rewards.term_options import TermOptions
from deepcurio.seeding import initialising
from deepcurio.transition import Logs, Task, Transition

BONUS = "bonus"
"""The key of the reward among a step's results."""
SHUFFLED, PICKS = 1024, 4093
"""A shuffled term pays one of its copy's last so many rewards, and its picks repeat after so many steps."""


class WrapperReward(nn.Module):
    """Its methods take the fields of a `Transition`, less `next_action`."""

    def __init__(self, terms: tuple[TermOptions, ...], task: Task, seed: int) -> None:
        super().__init__()
        self.curiosity = Curiosity(terms, task, seed)
        with initialising(seed, "shuffle"):
            self.shufflers = nn.ModuleList(
                _Shuffler(task) if term.shuffle else nn.Identity() for term in terms
            )

    def begin(self) -> None:
        self.curiosity.begin()

    def observe(self, *fields: Tensor) -> Logs:
        """The `BONUS`, and how full each table of counts is."""
        logs = self.curiosity.observe(step := _step(*fields)).logs
        paid = (self.shufflers[at](reward) for at, reward in self.curiosity.weighted(logs).items())
        return {BONUS: sum(paid, torch.zeros_like(step.reward))} | {
            name: logs[name] for name in self.curiosity.tables
        }

    def learn(self, *fields: Tensor) -> None:
        self.curiosity.learn(_step(*fields), elapsed=len(fields[0]))


def on_some_copies(
    module: nn.Module, copies: Tensor, *args: Tensor, method: Callable, per_copy: list[str]
) -> Any:
    """`method(module, *args)`, as if there were only these `copies`."""
    state = dict(module.named_buffers())
    chosen = {name: state[name][copies] for name in per_copy}
    result = call_with(module, chosen, method, *args)
    for name, rows in chosen.items():
        state[name][copies] = rows
    return result


def without_learning(module: nn.Module, *args: Tensor, method: Callable, per_copy: list[str]) -> Any:
    """`method(module, *args)`, after which only the copies' own state has changed."""
    state = dict(module.named_parameters()) | dict(module.named_buffers())
    return call_with(module, {k: x.clone() for k, x in state.items() if k not in per_copy}, method, *args)


class _Shuffler(nn.Module):
    """A control: it pays a random one of a copy's recent rewards."""

    recent: Tensor
    age: Tensor
    picks: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.register_buffer("recent", torch.zeros(task.copies, SHUFFLED))
        self.register_buffer("age", torch.zeros(task.copies, dtype=torch.int64))
        self.register_buffer("picks", Draws().uniform(PICKS))

    def forward(self, reward: Tensor) -> Tensor:
        copies = torch.arange(len(reward))
        self.recent[copies, self.age % SHUFFLED] = reward
        self.age.add_(1)
        return self.recent[copies, (self.picks[self.age % PICKS] * self.age.clamp(max=SHUFFLED)).long()]


class _StepBeforeChoice(Transition):
    @property
    def next_action(self) -> Tensor:
        cause = "a part reads it, but a wrapper must pay before the trainer has chosen it."
        raise ConfigError(
            "step.next_action", f"{cause} Do without it, as `value` does with `bootstrap: expected`."
        )


def _step(obs: Tensor, action: Tensor, reward: Tensor, next_obs: Tensor, *ends: Tensor) -> Transition:
    return _StepBeforeChoice(obs, action, reward, next_obs, action, *ends)
