"""Whole training runs beside our peers: fresh processes, interleaved, on one core or on a GPU.

pip install stable-baselines3 jax flax optax nvidia-ml-py termcolor && pip install --no-deps gymnax rllte-core
python benchmarks/versus.py [WORK ...] [--repeats 3] [--steps N] [--core 0] [--device cuda]

Linux only. A contender's first run finds its compiler's cache empty, and the later ones find it warm.
`--device cuda` needs "jax[cuda]".
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch

from deepcurio import load_config, load_run

HERE = Path(__file__).parent
WIDE = ["controller.hidden=[256, 256]", "controller.batch_size=128", "steps=12000"]
BONUS = "curiosity={name: %s, predictor: {hidden: [256], feature_size: 32, layer_norm: false, %s}}"
WORKS = {
    "small": ("cartpole", ["seeds=32"], "jax"),
    "single": ("cartpole", [], "jax"),
    "wide": ("cartpole", ["seeds=8", *WIDE], "jax"),
    "many": ("cartpole", ["seeds=256"], "jax"),
    "plain": ("cartpole", ["seeds=32"], "sb3"),
    "rnd": ("cartpole", ["seeds=32", "steps=12000", BONUS % ("rnd", "whiten: false")], "sb3"),
    "icm": ("cartpole", ["seeds=32", "steps=12000", BONUS % ("icm", "forward_loss: mean")], "sb3"),
    "doorkey": ("doorkey", ["seeds=8"], "sb3"),
    "minatar": ("minatar", ["seeds=8"], "sb3"),
    "atari": ("atari", [], "sb3"),
}
"""The config here, its overrides, and the peer."""
USUAL = {"cpu": [work for work in WORKS if work != "many"], "cuda": ["single", "small", "many"]}
WITH_BFLOAT16 = {"small", "wide", "many", "minatar", "atari"}
"""On these works both sides also run in bfloat16, where the processor has it."""
TRAIN = HERE.resolve().parent / "scripts/train.py"


def measure(command, env, folder):
    """Run a command. Returns its output, its seconds, and its peak memory in MB."""
    started, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), cwd=folder, env=os.environ | env, **pipes) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return output, time.perf_counter() - started, usage.ru_maxrss / 1024


def timed(contender, work, overrides, scratch):
    """Stable-Baselines3 trains one seed, since more would only follow one another."""
    file = HERE.resolve() / f"{WORKS[work][0]}.yaml"
    config, folder = load_config(file, overrides), Path(tempfile.mkdtemp(dir=scratch))
    cache = f"{scratch}/{contender}-{config.precision}"
    env = {"TORCHINDUCTOR_CACHE_DIR": cache, "JAX_COMPILATION_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    if contender == "ours":
        _, whole, memory = measure(
            [sys.executable, TRAIN, "--config", file, "--out", "run", *overrides], env, folder
        )
        run = load_run(folder / "run")
        seconds, score = run.info["training_seconds"], run.episodes.groupby("seed").tail(20)["return"].mean()
    else:
        (folder / "work.json").write_text(config.model_dump_json())
        command = [sys.executable, HERE.resolve() / f"{contender}_dqn.py", "work.json"]
        output, whole, memory = measure(command, env | {"JAX_PLATFORMS": config.device}, folder)
        seconds, score = json.loads(output.splitlines()[-1])
    steps = config.steps * (1 if contender == "sb3" else len(config.seeds))
    return {"steps/s": steps / seconds, "start-up s": whole - seconds, "peak MB": memory, "return": score}


def compare(work):
    """`ratio` is to the peer at its best precision, within each repeat."""
    _, settings, peer = WORKS[work]
    settings = [*settings, "threads=1", f"device={args.device}", *[f"steps={args.steps}"] * bool(args.steps)]
    narrow = args.device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16")
    precisions = ["float32", *["bfloat16"] * bool(narrow and work in WITH_BFLOAT16)]
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            {"repeat": repeat, "run": f"{contender}, {precision}", "peer": contender == peer}
            | timed(contender, work, [*settings, f"precision={precision}"], scratch)
            for repeat in range(args.repeats)
            for contender in (peer, "ours")
            for precision in precisions
        ]
    table = pd.DataFrame(rows)
    table["ratio"] = table["steps/s"] / table["repeat"].map(
        table[table["peer"]].groupby("repeat")["steps/s"].max()
    )
    columns = {"steps/s": "median", "ratio": ["median", "min", "max"], "start-up s": ["first", "last"]}
    return table.groupby("run", sort=False).agg(columns | {"peak MB": "max", "return": "mean"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("works", nargs="*", help=", ".join(WORKS))
    parser.add_argument("--device", choices=USUAL, default="cpu")
    for option, default in {"--core": 0, "--repeats": 3, "--steps": None}.items():
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    if args.device == "cpu":
        os.sched_setaffinity(0, [args.core])
    for work in args.works or USUAL[args.device]:
        print(work, compare(work).round(2).to_string(), "", sep="\n", flush=True)
