"""Parts that would not do what they say, and their sound twins. Configs name them as `faulty_parts:...`."""

import random
import time
from datetime import datetime

import numpy as np
import torch
from torch import nn

from deepcurio.curiosity import CuriosityModule
from deepcurio.networks.learner import Learner, LearnerOptions
from deepcurio.predictors import Predictor

SHARED = np.random.default_rng(0)
DRAWS = {
    "numpy": lambda part: np.random.rand(),
    "python": lambda part: random.random(),
    "seldom": lambda part: float(np.random.rand() < 1e-9),
    "shared": lambda part: SHARED.random(),
    "held": lambda part: part.generator.random(),
    "listed": lambda part: part.generators[0].random(),
    "fresh": lambda part: np.random.default_rng().random(),
    "fresh python": lambda part: random.Random().random(),
    "clock": lambda part: time.time_ns() % 997,
    "date": lambda part: datetime.now().microsecond,
}


class Bare(CuriosityModule):
    needs, default_predictor = (), "none"


class Drawing(Bare):
    class Options(CuriosityModule.Options):
        draw: str = "numpy"

    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.draw, self.generator = DRAWS[options.draw], np.random.default_rng(0)
        self.generators = [random.Random(0)]

    def note(self, step, signals):
        return torch.zeros_like(step.reward) + self.draw(self)


class DrawingOnce(Drawing):
    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.register_buffer("pay", torch.tensor(float(self.draw(self))))

    def note(self, step, signals):
        return torch.zeros_like(step.reward) + self.pay


class KeepingAFloat(DrawingOnce):
    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.offset = self.draw(self)


def random_potential(obs):
    return obs * np.random.rand()


class Layered(Bare):
    """Pays the squared distance of a layer's output from 1."""

    class Options(CuriosityModule.Options):
        layer: str = "plain"

    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.kind, self.layer = options.layer, nn.Linear(1, 1).requires_grad_(options.layer != "frozen")
        if self.kind in ("forgotten", "trained"):
            self.learner = Learner(self.layer, LearnerOptions(optimiser="sgd", learning_rate=0.125))
            del self.layer

    def note(self, step, signals):
        def errors(layer):
            return (layer(torch.ones_like(step.reward)[:, None]) - 1).square()[:, 0]

        if self.kind == "trained":
            self.learner.learn(lambda layer: errors(layer).mean())
        return errors(self.layer if self.kind in ("plain", "frozen") else self.learner.network)


class Misshapen(CuriosityModule):
    needs = ("error",)

    class Options(CuriosityModule.Options):
        pays: str = "row"

    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.pays = {
            "row": lambda signals: signals["error"][:, 0],
            "column": lambda signals: signals["error"],
            "scalar": lambda signals: signals["error"].mean(),
            "number": lambda signals: 1.0,
            "unasked": lambda signals: signals["lagged_error"][:, 0],
            "bug": lambda signals: signals["error"] @ torch.ones(5, 5),
            "branch": lambda signals: 1 if signals["error"].sum() > 0 else 0,
        }[options.pays]

    def forward(self, step, signals, note):
        return self.pays(signals)


class Guessing(Predictor):
    """Returns more than it `supplies`."""

    def __init__(self, options, task):
        super().__init__()
        self.guess = nn.Parameter(torch.zeros(1))

    def forward(self, step):
        error = step.reward[:, None] - self.guess
        return {"error": error, "novelty": error[:, 0].abs(), "prediction": step.reward - error[:, 0]}


class Boasting(Guessing):
    supplies = ("error", "spread")


class Flat(Guessing):
    def forward(self, step):
        return {"error": step.reward - self.guess}


class Untrained(Guessing):
    trained = False
