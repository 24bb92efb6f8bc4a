"""What checkpoints cost, and how a run grows with its size: python benchmarks/checkpoints.py [NAME ...]

Each run is a fresh process with the default `checkpoint_every`, in a scratch folder under the current one.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from versus import TRAIN, measure

from deepcurio import load_run

USUAL = "env.id=CartPole-v1 steps=1e5 seeds=4"
RUNS = {
    "one seed": f"{USUAL} seeds=1",
    "usual": USUAL,
    "10x steps": f"{USUAL} steps=1e6",
    "10x seeds": f"{USUAL} seeds=40",
    "10x replay": f"{USUAL} controller.replay_size=1e6",
    "tabular": "env.id=deepcurio/CuriosityBandit-v0 agent=tabular steps=1e5 seeds=100 curiosity=ude",
    "minatar": "env.id=MinAtar/Breakout-v0 steps=1e5",
    "rooms": "env.id=deepcurio/NoisyRoomsPixels-v0 steps=1e5",
    "atari": "env.id=ALE/Breakout-v5 steps=1e5 controller.replay_size=1e6 controller.batch_size=32",
}


def row(name):
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        Path(scratch, "config.yaml").write_text("threads: 1" if "tabular" not in RUNS[name] else "{}")
        command = [sys.executable, TRAIN, "--config", "config.yaml", "--out", "run", *RUNS[name].split()]
        _, _, memory = measure(command, {}, scratch)
        info = load_run(Path(scratch, "run")).info
    share = 100 * info["checkpoint_seconds"] / info["training_seconds"]
    return {"run": name, "training s": info["training_seconds"], "checkpoints %": share, "peak MB": memory}


if __name__ == "__main__":
    print(pd.DataFrame(map(row, sys.argv[1:] or RUNS)).round(2).to_string(index=False))
