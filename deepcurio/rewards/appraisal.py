"""What a trained curiosity makes of steps that it has not lived. It learns nothing from them."""

import copy

import torch
from torch import Tensor

from deepcurio.curiosity import CuriosityModule
from deepcurio.draws import next_step
from deepcurio.rewards.curiosity import Curiosity
from deepcurio.transition import Logs, Signals, Transition


class Appraisal:
    """`curiosity` is for one copy. Successive batches are that copy's steps, in order."""

    def __init__(self, curiosity: Curiosity) -> None:
        self.curiosity = curiosity
        self.note_takers = [copy.deepcopy(term.module) for term in curiosity.terms]
        """A note may train a module's network, so it is taken by a spare."""

    @torch.no_grad()
    def __call__(self, steps: Transition) -> Logs:
        """Each `[batch]`, by its name in the logs, and their weighted sum as `curiosity_reward`."""
        curiosity, readings = self.curiosity, []
        of_sources = [source(steps) for source in curiosity.sources]
        for at, term in enumerate(curiosity.terms):
            signals = of_sources[curiosity.source_index[at]]
            reward = term.module(steps, signals, _notes(self.note_takers[at], steps, signals))
            readings.append(term.logs(signals, reward))
        logs = curiosity.labelled(readings)
        return logs | {
            "curiosity_reward": sum(curiosity.weighted(logs).values(), torch.zeros_like(steps.reward))
        }


def _notes(module: CuriosityModule, steps: Transition, signals: Signals) -> Tensor:
    if type(module).note is CuriosityModule.note:
        return torch.zeros_like(steps.reward)
    notes = []
    for at in range(len(steps.reward)):
        next_step(module)
        one = slice(at, at + 1)
        notes.append(
            module.note(Transition(*(x[one] for x in steps)), {k: x[one] for k, x in signals.items()})
        )
    return torch.cat(notes)
