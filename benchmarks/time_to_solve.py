"""Seconds from the command to a return of 0.8 on KeyCorridorS3R3, on one core, beside SB3 with RLeXplore.

pip install -c constraints.txt stable-baselines3 sb3-contrib nvidia-ml-py termcolor
pip install --no-deps rllte-core
taskset -c 0 python benchmarks/time_to_solve.py ["E3B" "RIDE --recurrent" …]

Solved means that the last 100 training episodes have that mean. A peer is stopped at 20 times our median.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import deepcurio

TARGET, PATIENCE, SEEDS = 0.8, 20, range(5, 8)


def timed(*command, **variables):
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *command], env=os.environ | variables, check=True, capture_output=True
    )
    return time.perf_counter() - started, done.stdout


def ours(seed, steps, **variables):
    """The seconds of a whole command, and its episodes."""
    with tempfile.TemporaryDirectory() as folder:
        settings = (
            f"seeds=[{seed}]",
            f"steps={steps}",
            "threads=1",
            "evaluation.episodes=0",
            "execution=compiled",
        )
        script = Path(__file__).parents[1] / "scripts/train.py"
        seconds, _ = timed(
            script, "--config", "minigrid/explore", "--out", f"{folder}/run", *settings, **variables
        )
        return seconds, deepcurio.load_run(f"{folder}/run").episodes


times = []
for seed in SEEDS:
    episodes = ours(seed, 1_000_000)[1]
    steps = episodes["step"][episodes["return"].rolling(100).mean() >= TARGET].iloc[0]
    times.append(ours(seed, steps)[0])
    print(f"deepcurio, seed {seed}: {steps:,} steps, {times[-1]:.0f} s", flush=True)
with tempfile.TemporaryDirectory() as empty:
    print(
        f"the last with nothing compiled yet: {ours(seed, steps, TORCHINDUCTOR_CACHE_DIR=empty)[0]:.0f} s",
        flush=True,
    )

limit = PATIENCE * np.median(times)
for peer in sys.argv[1:] or ["E3B", "RIDE", "E3B --recurrent"]:
    task = deepcurio.load_config("minigrid/explore").env.id
    seconds, output = timed(Path(__file__).with_name("sb3_ppo.py"), task, *peer.split(), f"--seconds={limit}")
    steps, late = json.loads(output.splitlines()[-1])
    print(f"PPO with {peer}: a return of {late:.2f} after {steps:,} steps, {seconds:.0f} s", flush=True)
