"""Which modules find the drifter, and which chase noise: shares of the arms over the last fifth of a run.

python experiments/drifter.py
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor

import deepcurio
from deepcurio.analysis.statistics import mean_interval

ARMS = {"noise": ["actions/0", "actions/1"], "drifter": ["actions/2"], "constant": ["actions/3"]}
VARIANTS = [
    "name=weight_change",
    "name=weight_change predictor.optimiser=sgd",
    "name=absolute_error timing=stored",
    "name=model_error timing=stored",
    "name=td_error timing=stored",
    "name=learning_progress timing=stored",
    "name=learning_progress mode=windowed",
    "name=learning_progress mode=lagged timing=stored",
    "name=ude timing=stored",
    "name=ude mode=windowed",
    "name=ude mode=learned timing=stored estimator.layer_norm=false",
]


def row(variant):
    with tempfile.TemporaryDirectory() as folder:
        overrides = [f"curiosity.{setting}" for setting in variant.split()]
        run = deepcurio.train("drifter/weight_change", folder, [*overrides, "threads=1"], progress=False)
        late = run.metrics.query("step > 0.8 * step.max()").groupby("seed").mean()
    shares = (mean_interval(late[columns].sum(axis=1).to_numpy()) for columns in ARMS.values())
    return f"| `{variant}` | {' | '.join(f'{mean:.2f} ± {half:.2f}' for mean, half in shares)} |"


if __name__ == "__main__":
    print(f"| term | {' | '.join(ARMS)} |", "|---" * 4 + "|", sep="\n")
    with ProcessPoolExecutor() as pool:
        for text in pool.map(row, VARIANTS):
            print(text, flush=True)
