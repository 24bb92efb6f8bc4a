"""The user's module of the stored runs."""

import torch

from deepcurio.curiosity import CuriosityModule

INCREMENT = 1


class StepCount(CuriosityModule):
    """The reward is the number of steps so far."""

    needs = frozenset()
    default_predictor = "none"

    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.register_buffer("steps", torch.zeros(()))

    def note(self, step, signals):
        self.steps.add_(INCREMENT)
        return self.steps.expand(len(step.reward)).clone()
