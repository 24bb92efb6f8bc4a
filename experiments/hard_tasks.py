"""`minigrid/explore` on MiniGrid's hard tasks, and its controls. Runs are kept in runs/minigrid, and resume.

python experiments/hard_tasks.py [NAME …]     trains these, or all, and adds them to docs/data/minigrid.csv
python experiments/hard_tasks.py --draw       draws that table, and prints its last evaluations
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from filelock import FileLock

import deepcurio

DOCS = Path(__file__).parents[1] / "docs"
TABLE, FOLDER, POINTS = DOCS / "data/minigrid.csv", Path("runs/minigrid"), 20
TASKS = {
    "KeyCorridorS3R3-v0": (1_000_000, 5),
    "MultiRoom-N6-v0": (3_000_000, 5),
    "KeyCorridorS4R3-v0": (4_000_000, 5),
    "ObstructedMaze-2Dlh-v0": (4_000_000, 5),
    "DoorKey-16x16-v0": (4_000_000, 5),
    "ObstructedMaze-2Dlhb-v1": (12_000_000, 5),
    "KeyCorridorS6R3-v0": (20_000_000, 3),
    "ObstructedMaze-Full-v1": (50_000_000, 3),
}
"""Steps and seeds."""
FRESH = range(5, 10)
"""Seeds that had no part in tuning."""
AGENTS = {
    "curious": [],
    "no curiosity": ["curiosity=null"],
    "shuffled": ["curiosity.0.shuffle=true", "curiosity.1.shuffle=true"],
    "rising bonus": [
        "curiosity.0.weight={start: 0.0003, end: 0.003, steps: 4e7}",
        "curiosity.1.weight={start: 0.0002, end: 0.002, steps: 4e7}",
    ],
}
NAMES = [f"{task}:{'rising bonus' if 'Full' in task else 'curious'}" for task in TASKS]
NAMES += [f"{task}:{agent}" for task in list(TASKS)[:2] for agent in ("no curiosity", "shuffled")]


def train(name):
    task, _, agent = name.partition(":")
    steps, seeds = TASKS[task]
    settings = [
        f"env.id=MiniGrid-{task}",
        f"steps={steps}",
        f"seeds={list(FRESH[:seeds])}",
        "threads=1",
        *AGENTS[agent],
    ]
    run = deepcurio.train("minigrid/explore", FOLDER / task / agent, settings, progress=False)
    episodes, width = run.episodes, steps // POINTS
    ends = (width * -(-episodes["step"] // width)).clip(upper=steps)
    curves = episodes.groupby(["seed", ends])["return"].mean().rename("training").reset_index()
    final = run.evaluations.query("step == step.max()").groupby("seed")["return"].mean()
    curves["evaluation"] = curves["seed"].map(final).where(curves["step"] == steps)
    print(f"{name}: {run.info['training_seconds'] / 60:.1f} minutes,", *final.round(2), flush=True)
    with FileLock(FOLDER / "table.lock"):
        kept = [pd.read_csv(TABLE).query("task != @task or agent != @agent")] if TABLE.exists() else []
        pd.concat([*kept, curves.assign(task=task, agent=agent)]).to_csv(
            TABLE, index=False, float_format="%.3f"
        )


def draw():
    table = pd.read_csv(TABLE)
    figure, axes = plt.subplots(2, 4, figsize=(11, 5.1), sharey=True, layout="constrained")
    tasks, lines = [task for task in TASKS if task in set(table["task"])], {}
    for task, panel in zip(tasks, axes.flat, strict=False):
        for (agent, _), curve in table[table["task"] == task].groupby(["agent", "seed"]):
            colour = f"C{list(AGENTS).index(agent)}"
            (lines[agent],) = panel.plot(curve["step"] / 1e6, curve["training"], color=colour, linewidth=1)
        panel.set(title=task[:-3], xlabel="million steps", ylim=(-0.03, 1))
    for row in axes:
        row[0].set_ylabel("training return")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False)
    figure.savefig(DOCS / "figures/minigrid.png", dpi=110)
    last = table.dropna().pivot_table("evaluation", ["task", "agent"], "seed")
    print(last.assign(median=last.median(axis=1)).round(2).to_string())


if __name__ == "__main__":
    for name in [] if "--draw" in sys.argv else sys.argv[1:] or NAMES:
        train(name)
    draw()
