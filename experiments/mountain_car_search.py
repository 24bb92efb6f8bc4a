"""Tunes DQN with and without curiosity to reach MountainCar's goal early, by one method and one budget.

python experiments/mountain_car_search.py docs/data/mountain_car_search.csv
"""

import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import deepcurio

TRIALS = 80
BASE = {
    "env": {"id": "MountainCar-v0", "copies": 1},
    "steps": 800,
    "seeds": list(range(100, 132)),
    "controller": {"batch_size": 32, "layer_norm": None},
    "evaluation": {"episodes": 0},
    "threads": 1,
}
FINAL = BASE | {"steps": 2400, "seeds": list(range(200, 328))}
PLAIN = {
    "controller.hidden": [[64], [64, 64], [64, 64, 64]],
    "controller.zero_output": [True, False],
    "controller.learning_rate": [3e-4, 1e-3, 3e-3, 1e-2],
    "controller.gamma": [0.9, 0.99, 1],
    "controller.n_step": [1, 3, 5, 10, 20],
    "controller.epsilon": [0, 0.02, 0.1],
    "controller.warmup": [0, 20, 100],
    "controller.train_every": [1, 2, 4],
    "controller.target_every": [1, 10, 50, 200],
}
CURIOUS = PLAIN | {
    "domain_weight": [0, 1],
    "controller.curiosity_gamma": [0, 0.5, 0.9, 0.99],
    "curiosity.name": ["model_error", "absolute_error"],
    "curiosity.predictor.name": ["forward_model"],
    "curiosity.predictor.learning_rate": [1e-5, 1e-4, 1e-3, 1e-2],
    "curiosity.weight": [0.01, 0.1, 1, 10],
    "curiosity.scale": ["peak", "running"],
}
# The best settings of a coarse first look at each agent, in the order of the keys above.
PLAIN_STARTS = [
    ([64, 64], True, 3e-3, 0.99, 5, 0, 100, 2, 50),
    ([64], True, 1e-3, 0.99, 5, 0, 0, 1, 1),
    ([64], True, 1e-2, 0.99, 10, 0, 0, 1, 1),
]
CURIOUS_STARTS = [
    (*PLAIN_STARTS[0], 1, 0.99, "absolute_error", "forward_model", 1e-5, 0.1, "running"),
    (*PLAIN_STARTS[0], 0, 0.99, "absolute_error", "forward_model", 1e-5, 1, "running"),
    (
        [64, 64],
        True,
        1e-2,
        0.99,
        1,
        0.1,
        0,
        1,
        50,
        0,
        0.99,
        "absolute_error",
        "forward_model",
        1e-5,
        10,
        "running",
    ),
]


def first_arrivals(run):
    """Each seed's step of its first goal; infinite if there was none."""
    arrivals = run.episodes.query("length < 200").groupby("seed")["step"].min()
    return arrivals.reindex(run.config["seeds"]).fillna(np.inf).to_numpy(float)


def trial(settings, base=BASE):
    with tempfile.TemporaryDirectory() as folder:
        overrides = [f"{key}={value}" for key, value in settings.items()]
        if "curiosity.name" in settings:
            overrides += ["curiosity.predictor.layer_norm=null", "curiosity.center=false"]
        run = deepcurio.train(base, folder, overrides, progress=False)
        steps = first_arrivals(run)
    return {"median": np.median(steps), "never": np.isinf(steps).sum(), "settings": settings}


def search(space, starts):
    """Try the starts, and then again and again the best so far with one or two settings changed."""
    rng, trials = random.Random(0), []
    queue = [dict(zip(space, start, strict=True)) for start in starts]
    while len(trials) < TRIALS:
        if queue:
            settings = queue.pop(0)
        else:
            settings = dict(min(trials, key=lambda done: (done["median"], done["never"]))["settings"])
            for key in rng.sample([key for key in space if len(space[key]) > 1], rng.choice([1, 2])):
                settings[key] = rng.choice(space[key])
        if any(settings == done["settings"] for done in trials):
            continue
        trials.append(trial(settings))
        print(trials[-1], flush=True)
    best = sorted(trials, key=lambda done: (done["median"], done["never"]))[:5]
    finalists = [done for done in trials if done in best or done in trials[: len(starts)]]
    for done in finalists:  # The best of many noisy scores is too good, so they are judged anew.
        done |= {
            f"final {key}": score
            for key, score in trial(done["settings"], FINAL).items()
            if key != "settings"
        }
    return pd.DataFrame([done.pop("settings") | done for done in trials])


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        tables = pool.map(search, [PLAIN, CURIOUS], [PLAIN_STARTS, CURIOUS_STARTS])
    pd.concat(tables, keys=["plain", "curious"], names=["agent", "trial"]).to_csv(sys.argv[1])
