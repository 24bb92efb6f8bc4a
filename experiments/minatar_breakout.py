"""MinAtar's Breakout: Q(λ) beside DQN, and curiosity alone beside its controls.

python experiments/minatar_breakout.py [NAME …]

It prints the seconds of start-up and of training, and the training return of the last 50,000 steps.
"""

import sys
import tempfile

import deepcurio

ALONE = "minatar/breakout_curious"
RUNS = {
    "dqn": ("minatar/breakout",),
    "pqn": ("minatar/breakout_pqn",),
    "curious": (ALONE,),
    "shuffled": (ALONE, "curiosity.shuffle=true"),
    "constant": (ALONE, "curiosity=null", "curiosity={name: constant, weight: 1, center: false}"),
}

for name in sys.argv[1:] or RUNS:
    config, *settings = RUNS[name]
    with tempfile.TemporaryDirectory() as folder:
        run = deepcurio.train(config, folder, [*settings, "threads=1"], progress=False)
        late = run.episodes[run.episodes["step"] > run.info["steps"] - 50_000]
        scores, times = (
            late.groupby("seed")["return"].mean(),
            (run.info[f"{x}_seconds"] for x in ("startup", "training")),
        )
        print("{}: {:.0f} s + {:.0f} s, mean {:.1f} of".format(name, *times, scores.mean()), *scores.round(1))
