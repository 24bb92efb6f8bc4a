"""The user's module of the stored runs."""

import torch

from deepcurio.curiosity import CuriosityModule


class Tally(CuriosityModule):
    needs = frozenset()
    default_predictor = "none"

    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.register_buffer("steps", torch.zeros(()))

    def note(self, step, signals):
        self.steps.add_(1)
        return self.steps.expand(len(step.reward)).clone()
