"""The detectors on scikit-learn's digits, and a figure of habituation: python experiments/detectors.py"""

from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

from deepcurio import registry
from deepcurio.analysis.canvas import COLOURS
from deepcurio.curiosity.habituation import Habituation
from deepcurio.predictors import Predictor
from deepcurio.seeding import initialising
from deepcurio.transition import Task, Transition

TASK = Task(spaces.Box(0, 1, (64,)), actions=1, copies=1)
IMAGES, DIGITS = load_digits(return_X_y=True)


def seeing(rows):
    images = torch.tensor(IMAGES[rows] / 16, dtype=torch.float32)
    return Transition(images, None, None, images, None, None, None)


def areas(name, seed):
    """The AUC for five unseen classes on held-out images, before and after the detector has met all ten."""
    rng, kind = np.random.default_rng(seed), registry.find(Predictor, name)
    shown, held_out = np.array_split(rng.permutation(len(DIGITS)), 2)
    unseen = np.isin(DIGITS, rng.permutation(10)[:5])
    with initialising(seed, name):
        detector = kind(kind.Options(), TASK)
    for stream in (shown[~unseen[shown]], np.concatenate([shown[unseen[shown]], shown])):
        for row in stream:
            detector.absorb(seeing([row]))
        yield roc_auc_score(unseen[held_out], detector(seeing(held_out))["novelty"])


def responses(stimuli, **options):
    """Unit 0's h after each (unit, strength)."""
    module = Habituation(Habituation.Options(tau=8, recovery=30, **options), TASK, 2)
    for unit, strength in stimuli:
        signals = {"unit": [unit], "activity": [float(strength)], "unit_is_new": [False]}
        module.note(None, {name: torch.tensor(x) for name, x in signals.items()})
        yield module.h[0].item()


def draw():
    on, off = [(0, 1)], [(1, 1)]
    panels = {
        "Decline and recovery": {"stimulated for 30 steps": responses(on * 30 + off * 60)},
        "Frequency": {"every step": responses(on * 90), "every sixth": responses((on + off * 5) * 15)},
        "Match to the prototype": {
            "close, S = 1": responses(on * 90),
            "poor, S = 0.5": responses([(0, 0.5)] * 90),
        },
        "A novel stimulus at step 45": {
            f"dishabituation: {share}": responses(on * 44 + [(1, 0.2)] + on * 45, dishabituation=share)
            for share in (0, 0.8)
        },
    }
    figure = Figure((8, 4.6), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True).flat
    for axes, (title, lines) in zip(grid, panels.items(), strict=True):
        for colour, (label, line) in zip(COLOURS, lines.items(), strict=False):
            axes.plot([1, *line], color=colour, label=label)
        axes.set(title=title, xlabel="step", ylabel="h", ylim=(0, 1.3), yticks=[0, 0.5, 1])
        axes.label_outer()
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper right", ncols=2, fontsize=8)
    time = np.arange(0, 31, 3)
    figure.axes[0].plot(time, 1 / 21 + 20 / 21 * np.exp(-1.05 * time / 8), "k.", label="closed form")
    figure.axes[0].legend(frameon=False, loc="upper right", ncols=2, fontsize=8)
    figure.savefig(Path(__file__).parents[1] / "docs/figures/habituation.png", dpi=110)


if __name__ == "__main__":
    torch.set_num_threads(1)
    draw()
    for name in ("gaussian", "incremental_pca", "gwr"):
        before, after = np.transpose([[*areas(name, seed)] for seed in range(5)])
        print(f"{name}: AUC {before.mean():.2f} {before.round(2)}, then {after.mean():.2f} {after.round(2)}")
