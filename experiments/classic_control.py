"""The results on Gymnasium's classic control tasks, seed by seed.

python experiments/classic_control.py
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from mountain_car_search import first_arrivals

import deepcurio

RUNS = [
    ("cartpole/dqn",),
    ("acrobot/dqn",),
    ("cartpole/pqn",),
    ("acrobot/pqn",),
    ("mountain_car/dqn",),
    ("mountain_car/first_goal_plain", "seeds=64"),
    ("mountain_car/first_goal_curious", "seeds=64"),
    ("mountain_car/curious", "seeds=16"),
    ("mountain_car/curious", "seeds=16", "controller.bootstrap=joint"),
    ("mountain_car/curious", "seeds=16", "curiosity=null"),
]


def describe(title, scores):
    return f"  {title}: median {np.median(scores):g} of {' '.join(f'{score:.0f}' for score in scores)}"


def report(job):
    with tempfile.TemporaryDirectory() as folder:
        run = deepcurio.train(job[0], folder, [*job[1:], "threads=1"], progress=False)
        lines = [f"{' '.join(job)} ({run.info['training_seconds']:.0f} s)"]
        if len(run.evaluations):
            final = run.evaluations.query("step == step.max()")
            lines.append(describe("greedy return", final.groupby("seed")["return"].mean()))
        if "pqn" in job[0]:
            late = run.episodes.groupby("seed").tail(100)
            lines.append(describe("last 100 training episodes", late.groupby("seed")["return"].mean()))
        if "mountain_car" in job[0]:
            steps = first_arrivals(run)
            lines.append(describe("first goal, up to 16 seeds", steps[:16]))
            lines.append(
                f"  all {len(steps)} seeds: median {np.median(steps):g}, never {np.isinf(steps).sum()}"
            )
    return "\n".join(lines)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        for text in pool.map(report, RUNS):
            print(text, flush=True)
