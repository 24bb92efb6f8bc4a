"""What a report of a large study costs: python benchmarks/report.py [METHODSxTASKS ...] [--keep DIR]

A few short runs in the noisy rooms are trained, and copied until the study has the size asked for.
Each report is a fresh process. The default sizes have 1,000 configs each.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

ORIGINALS = {
    "base": {
        "env": {"id": "deepcurio/NoisyRooms-v0", "copies": 4},
        "steps": 2000,
        "controller": {"hidden": [16], "warmup": 100, "train_every": 20},
        "evaluation": {"every": 400, "episodes": 1},
        "log": {"every": 20, "tensorboard_seeds": 0},
    },
    "seeds": 8,
    "stack": 8,
    "score": "env/coverage",
    "variants": {"none": {}} | {name: {"curiosity": name} for name in ("rnd", "model_error", "td_error")},
}


def multiplied(originals, folder, methods, tasks):
    manifest = json.loads((originals / "study.json").read_text())
    cells, runs = [], {}
    for task in range(tasks):
        for method in range(methods):
            cell = manifest["cells"][method and 1 + (method + task) % (len(manifest["cells"]) - 1)]
            (source,), name = cell["runs"], f"runs/{task}/{method}"
            unread = shutil.ignore_patterns("checkpoints", "tensorboard", "weights.npz")
            shutil.copytree(originals / source, folder / name, ignore=unread, copy_function=os.link)
            runs[name] = json.loads(json.dumps(manifest["runs"][source]))
            runs[name]["env"]["kwargs"]["number"] = task
            for term in runs[name]["curiosity"]:
                term["weight"] = method / 1000
            label = f"curiosity.weight={method / 1000}" if method else "no curiosity"
            cells.append(cell | {"task": f"rooms {task}", "method": label, "runs": [name]})
    (folder / "study.json").write_text(json.dumps(manifest | {"runs": runs, "cells": cells}))


def measured(folder):
    started = time.perf_counter()
    code = "import sys, deepcurio; sys.exit(bool(deepcurio.report(sys.argv[1]).failures))"
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", code, folder]).pid, 0)
    if status:
        sys.exit(f"The report of {folder} failed.")
    return {
        "seconds": time.perf_counter() - started,
        "CPU seconds": usage.ru_utime + usage.ru_stime,
        "peak GB": usage.ru_maxrss * 1024 / 1e9,
        "page MB": (folder / "report.html").stat().st_size / 1e6,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1000x1", "1x1000", "5x200", "40x25"])
    parser.add_argument("--keep", type=Path, help="build the studies here, and leave them")
    args, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        home = args.keep or Path(scratch)
        # A child's peak memory starts at its parent's, so this process must not load torch.
        code = f"import sys, deepcurio; deepcurio.study({ORIGINALS}, sys.argv[1], workers=1, progress=False)"
        subprocess.run([sys.executable, "-c", code, home / "originals"], check=True)
        for size in args.sizes:
            shutil.rmtree(home / size, ignore_errors=True)
            multiplied(home / "originals", home / size, *map(int, size.split("x")))
            rows[size] = measured(home / size)
    print(pd.DataFrame(rows).T.rename_axis("methods x tasks").round(2))


if __name__ == "__main__":
    main()
