"""The tables and figures of docs/survival.md: python experiments/survival.py [RUNS]

Each finished study RUNS/survival_NAME replaces its own rows in docs/data, and leaves the others.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deepcurio.analysis.bandit_claims import BIN, fold, judge
from deepcurio.analysis.canvas import Canvas, styled
from deepcurio.analysis.comparison import load_comparison
from deepcurio.analysis.entry import by_task
from deepcurio.analysis.figures import Painter

DOCS = Path(__file__).parents[1] / "docs"
RUNS = Path(sys.argv[1] if sys.argv[1:] else "runs")
STUDIES = "bandits", "rooms", "pixels", "rewards", "choices", "maze"
ROOMS, PIXELS = "deepcurio/NoisyRooms-v0", "deepcurio/NoisyRoomsPixels-v0"
PANELS = {
    ("bandits", "bandit", "actions/2"): ("Curiosity Bandit", "Share of the sine"),
    ("bandits", "bandit, predictor on the stream", "actions/2"): ("The same, no replay", "Share of the sine"),
    ("bandits", "contextual bandit", "actions/2"): ("Contextual bandit", "Share of the sine"),
    ("bandits", "Drifter-Distractor", "actions/2"): ("Drifter-Distractor", "Share of the drifter"),
    ("rewards", "Deep Sea", "eval/return"): ("Deep Sea 10", "Evaluation return"),
    ("rooms", ROOMS, "env/coverage"): ("Noisy rooms", "Share of cells seen"),
    ("rooms", ROOMS, "env/at_tv"): ("Noisy rooms", "Time at the TV"),
    ("pixels", PIXELS, "env/coverage"): ("Rooms from pixels", "Share of cells seen"),
    ("pixels", PIXELS, "env/at_tv"): ("Rooms from pixels", "Time at the TV"),
    ("rewards", "MountainCar", "eval/return"): ("MountainCar", "Evaluation return"),
}


def updated(file, name):
    """The table in `file`, after the studies at hand have put in their reports' table `name`."""
    path = DOCS / f"data/{file}.csv"
    kept = dict(list(pd.read_csv(path).groupby("study"))) if path.exists() else {}
    for study in STUDIES:
        if (report := RUNS / f"survival_{study}/report/{name}.csv").exists():
            kept[study] = pd.read_csv(report).query("task != 'all tasks'").assign(study=study)
    table = pd.concat(kept[study] for study in STUDIES if study in kept).set_index("study")
    table.to_csv(path, float_format="%.3g")
    return table.reset_index()


def draw_scores(summary):
    groups = dict(list(summary.groupby(["study", "task", "metric"])))
    painter = Painter(Canvas(summary["method"].unique(), 9), {}, set())
    figure = Figure((9, 5), layout="constrained")
    for axes, key in zip(figure.subplots(2, 5, sharey=True).flat, PANELS, strict=True):
        if key in groups:
            painter.bars(axes, groups[key])
        title, label = PANELS[key]
        axes.axhspan(-0.5, 2.5, color="0.93", zorder=0)
        axes.set(title=title, xlabel=label, xlim=(-205, -95) if title == "MountainCar" else (-0.06, 1.06))
    figure.savefig(DOCS / "figures/survival.png", dpi=130)


def draw_ladder():
    """Also returns the verdict on each of the paper's claims."""
    tasks, rows = by_task(load_comparison([RUNS / "survival_ladder"]).entries), []
    figure, phases = Figure((9, 5.4), layout="constrained"), np.arange(BIN / 2, 360, BIN)
    for line, entries in zip(figure.subplots(4, 5, sharex=True, sharey=True), tasks.values(), strict=True):
        for axes, entry in zip(line, entries, strict=True):
            sound = [
                run.trace["action"][np.isin(run.config["seeds"], entry.finished), :, 0] for run in entry.runs
            ]
            folded = fold(np.concatenate(sound), frequency=0.001)
            lines = axes.plot(phases, folded.mean(0))
            axes.set(ylim=(0, 1), title=entry.method if axes.get_subplotspec().is_first_row() else "")
            axes.set_xticks([90, 270], ["crest", "trough"])
            for verdict in judge(entry.config["curiosity"][0]["name"], folded):
                names = {"task": entry.task, "method": entry.method, "seeds": len(folded)}
                rows.append(names | verdict._asdict() | {"holds": verdict.holds})
        line[0].set_ylabel(entry.task)
    figure.legend(lines, ["noise", "constant", "sine"], loc="outside lower center", ncols=3)
    figure.suptitle("Each action's share over the sine's phase. A column keeps the changes to its left")
    figure.savefig(DOCS / "figures/survival_ladder.png", dpi=130)
    return pd.DataFrame(rows)


with styled():
    updated("survival_tuning", "tuning")
    draw_scores(updated("survival", "summary"))
    if (RUNS / "survival_ladder/report.html").exists():
        draw_ladder().to_csv(DOCS / "data/survival_ladder.csv", index=False, float_format="%.3g")
    if (curves := RUNS / "survival_maze/report/train-return.png").exists():
        shutil.copy(curves, DOCS / "figures/survival_maze.png")
