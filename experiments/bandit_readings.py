"""Tries every open reading of the tabular study against the claims of its Figure 3.

python experiments/bandit_readings.py docs/data/bandit_readings.csv
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd

from deepcurio.analysis.bandit_claims import fold, judge
from deepcurio.tabular import methods
from deepcurio.tabular.agent import Motive, TabularAgents
from deepcurio.tabular.learners import ControlLearner, PredictionLearner
from deepcurio_envs import CuriosityBandit
from deepcurio_envs.registration import ManyCopies

SEEDS, STEPS, FIRST_SEED = 200, 20_000, 10_000


def grid(**axes):
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


CONTROLLERS = grid(alpha=[0.1, 0.01, 0.5], gamma=[0.9, 0.0])  # These run side by side, as more seeds.
WIDTH = SEEDS * len(CONTROLLERS)
CONTEXTS = ["shared", "action"]
ORDERS = ["choose first", "choose again"]
METHODS = [
    *grid(name=["absolute_error", "td_error"]),
    *(
        reading | {"smoothing": smoothing, "offset": offset}
        for reading in grid(name=["learning_progress"], context=CONTEXTS, error=["squared", "absolute"])
        for smoothing, offset in [(25, 15), (5, 3), (0, 1), (100, 60)]
    ),
    *(
        reading | {"mean_horizon": mean, "variance_horizon": variance, "floor": 1e-3}
        for reading in grid(
            name=["ude"], context=CONTEXTS, signed=[False, True], spread=["deviation", "variance"]
        )
        for mean, variance in [(10, 10), (10, 100), (10, 10**9), (100, 100), (100, 10**9)]
    ),
]


def play(order, reading):
    predictor = PredictionLearner(WIDTH, 1, 3, gamma=0.9, alpha=0.1)
    gamma, alpha = (np.repeat([each[key] for each in CONTROLLERS], SEEDS) for key in ("gamma", "alpha"))
    control = ControlLearner(WIDTH, 1, 3, gamma, alpha)
    agents = TabularAgents(
        control, 0.0, [Motive("", 1.0, predictor, methods.build(seeds=WIDTH, actions=3, **reading))]
    )
    bandit, rng = ManyCopies(CuriosityBandit, WIDTH), np.random.default_rng(FIRST_SEED - 1)
    obs = bandit.reset(seed=FIRST_SEED)[0][:, None]
    actions, never = np.empty((STEPS, WIDTH), np.int8), np.zeros((WIDTH, 1), bool)
    action = agents.begin(obs, rng.random((WIDTH, 1, 3)), 0.1)
    for step in range(STEPS):
        actions[step], draws = action[:, 0], rng.random((WIDTH, 1, 3))
        reward = bandit.step(action[:, 0])[1][:, None]
        action, _ = agents.observe((obs, reward, obs, never, never), draws, 0.1)
        if order == "choose again":  # a′ serves δ only; the updated table picks the action.
            action = agents.begin(obs, draws, 0.1)
    return np.split(fold(actions.T, bandit.rules.frequency), len(CONTROLLERS))


def rows(job):
    order, reading = job
    return [
        controller | {"order": order} | reading | verdict._asdict() | {"holds": verdict.holds}
        for controller, folded in zip(CONTROLLERS, play(order, reading), strict=True)
        for verdict in judge(reading["name"], folded)
    ]


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame([row for some in pool.map(rows, product(ORDERS, METHODS)) for row in some])
    table.convert_dtypes().to_csv(sys.argv[1], index=False, float_format="%.3f")
