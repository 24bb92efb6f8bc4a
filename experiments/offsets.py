"""Coverage of nine rooms with 0, +1 and −1 added to a module's reward.

python experiments/offsets.py [--uncentered]

These modules' rewards lie between 0 and 1, so a shift of 1 is at least one unit of the scaled reward.
"""

import sys

import torch
from defaults import report_coverage

from deepcurio.curiosity.count import EpisodicCount, LifelongCount
from deepcurio.curiosity.distributional import Uncertainty


class Shifted:
    """A mixin that adds the option `shift` to the reward."""

    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.register_buffer("shift", torch.tensor(options.shift))

    def forward(self, step, signals, note):
        return super().forward(step, signals, note) + self.shift


class ShiftedCount(Shifted, LifelongCount):
    class Options(LifelongCount.Options):
        shift: float = 0.0


class ShiftedEpisodicCount(Shifted, EpisodicCount):
    class Options(EpisodicCount.Options):
        shift: float = 0.0


class ShiftedUncertainty(Shifted, Uncertainty):
    class Options(Uncertainty.Options):
        shift: float = 0.0


if __name__ == "__main__":
    center = "false" if "--uncentered" in sys.argv else "true"
    for module in (ShiftedCount, ShiftedEpisodicCount, ShiftedUncertainty):
        for shift in (0, 1, -1):
            report_coverage(f"{{name: 'offsets:{module.__name__}', shift: {shift}, center: {center}}}")
