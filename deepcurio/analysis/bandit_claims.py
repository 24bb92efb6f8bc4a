"""The claims of Ady and Pilarski's Figure 3, as numeric tests on the Curiosity Bandit.

Each test is a margin between action shares in zones of the sine's phase, positive if the claim is true.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import bootstrap

RANDOM, CONSTANT, SINE = ACTIONS = range(3)
RISING, CREST, FALLING, TROUGH = 0, 90, 180, 270
BIN = 15
"""Degrees."""
SETTLING = 2000
"""The first steps, which are left out."""
VISIBLE = 0.02
"""A claim holds if the whole 95% interval of its margin lies above this share."""


def fold(actions: np.ndarray, frequency: float) -> np.ndarray:
    """`[seeds, time]` actions → their shares `[seeds, phase bins, actions]`."""
    degrees = np.degrees(frequency * np.arange(SETTLING, actions.shape[1])) % 360
    bins = [actions[:, SETTLING:][:, degrees // BIN == index] for index in range(360 // BIN)]
    return np.array([[(chosen == action).mean(1) for chosen in bins] for action in ACTIONS]).T


def share(folded: np.ndarray, action: int, centre: int = 0, reach: int = 180) -> float:
    """The action's share within `reach` degrees of `centre`, from `[phase bins, actions]`."""
    return folded[np.arange(centre - reach, centre + reach, BIN) % 360 // BIN, action].mean()


def _dominates(action: int, centre: int = 0, reach: int = 180) -> Callable[[np.ndarray], float]:
    return lambda folded: (
        share(folded, action, centre, reach)
        - max(share(folded, other, centre, reach) for other in ACTIONS if other != action)
    )


def _spikes(centre: int, *rivals: int) -> Callable[[np.ndarray], float]:
    return lambda folded: share(folded, SINE, centre, 30) - max(share(folded, SINE, at, 30) for at in rivals)


def _flanks(action: int, centre: int) -> Callable[[np.ndarray], float]:
    """Both flanks, 15° to 75° from `centre`, stand above the middle and above the opposite half-cycle."""
    return lambda folded: (
        min(share(folded, action, centre + side, 30) for side in (-45, 45))
        - max(share(folded, action, centre, 15), share(folded, action, centre + 180, 90))
    )


CLAIMS = {
    "absolute_error": {
        "random action dominates": _dominates(RANDOM),
        "sine spikes at crests": _spikes(CREST, RISING, FALLING),
        "sine spikes at troughs": _spikes(TROUGH, RISING, FALLING),
    },
    "td_error": {
        "sine peaks at crests": _spikes(CREST, RISING, FALLING, TROUGH),
        "constant dominates at troughs": _dominates(CONSTANT, TROUGH, 30),
    },
    "learning_progress": {
        "constant dominates": _dominates(CONSTANT),
        "sine blips at crests": _spikes(CREST, RISING, FALLING),
        "sine blips at troughs": _spikes(TROUGH, RISING, FALLING),
    },
    "ude": {
        "constant peaks either side of troughs": _flanks(CONSTANT, TROUGH),
        "sine peaks either side of crests": _flanks(SINE, CREST),
    },
}


class Verdict(NamedTuple):
    claim: str
    margin: float
    low: float
    high: float

    @property
    def holds(self) -> bool:
        return self.low > VISIBLE


def judge(method: str, folded: np.ndarray) -> list[Verdict]:
    """Each of the method's claims, with a bootstrap interval over the seeds of `folded`."""
    claims = CLAIMS[method]

    def margins(seeds: np.ndarray) -> np.ndarray:
        mean = folded[seeds].mean(0)
        return np.array([margin(mean) for margin in claims.values()])

    seeds = np.arange(len(folded))
    result = bootstrap([seeds], margins, n_resamples=500, vectorized=False, method="percentile", rng=0)
    return [Verdict(*row) for row in zip(claims, margins(seeds), *result.confidence_interval, strict=True)]
