"""The manual's table and figure from studies/noisy_rooms: python experiments/noisy_rooms.py [RUNS]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from deepcurio.analysis import heat_maps
from deepcurio.analysis.canvas import Canvas, styled
from deepcurio.analysis.comparison import load_comparison

DOCS = Path(__file__).parents[1] / "docs"
CHANGE, SPAN = 48_000, 8_000
DRAWN = "no curiosity", "model error", "optimism", "learning progress"


def by_seed(metrics):
    """All but the last column are from before the room changes."""

    def mean(name, start, end):
        return metrics[metrics["step"].between(start + 1, end)].groupby("seed")[name].mean()

    last = metrics[metrics["step"] == CHANGE].set_index("seed")
    return pd.DataFrame(
        {
            "cells": last["env/coverage"],
            "at_tv": mean("env/at_tv", 0, CHANGE),
            "survey_error": last.filter(like="survey_error").mean(axis=1),
            "room_before": mean("env/in_changing_room", CHANGE - SPAN, CHANGE),
            "room_after": mean("env/in_changing_room", CHANGE, CHANGE + SPAN),
        }
    )


entries = load_comparison([Path(sys.argv[1] if sys.argv[1:] else "runs", "noisy_rooms")]).entries
tables = {entry.method: by_seed(pd.concat(run.metrics for run in entry.runs)) for entry in entries}
pd.concat(tables, names=["method"]).to_csv(DOCS / "data/noisy_rooms.csv", float_format="%.3g")
for method, table in tables.items():
    gains = {
        name: ttest_ind(table[name], tables["optimism"][name], equal_var=False).confidence_interval()
        for name in ("cells", "survey_error")
    }
    print(method, table.mean().round(4).to_dict(), f"at the TV at most {table['at_tv'].max():.3f}")
    print("  beyond optimism:", {name: np.round(interval, 4).tolist() for name, interval in gains.items()})

visits = {
    entry.method: np.concatenate([run.maps[CHANGE]["visits"] for run in entry.runs]).mean(0) / CHANGE
    for entry in entries
    if entry.method in DRAWN
}
with styled():
    figure = heat_maps.visits(Canvas(DRAWN, 7), visits, entries[0].runs[0].info["landmarks"], "")
    figure.savefig(DOCS / "figures/rooms_visits.png", dpi=130)
