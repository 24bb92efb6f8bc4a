"""Episodes until `deep_sea/explore` solves Deep Sea by bsuite's rule, and until its return is steady.

python experiments/deep_sea.py AGENT [SIZE ...]     adds to docs/data/deep_sea.csv; by default, bsuite's sizes
python experiments/deep_sea.py                      prints and draws that table
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

import deepcurio
from deepcurio.analysis.canvas import styled

DOCS = Path(__file__).parents[1] / "docs"
TABLE = DOCS / "data/deep_sea.csv"
AGENTS = {
    "rnd": [],
    "stochastic": ["env.kwargs.stochastic=true"],
    "plain": ["curiosity=null", "controller.epsilon=0.3", "controller.learning_rate=3e-2"],
    "optimistic": ["curiosity=null", "controller.initial_value=1", "controller.learning_rate=1e-3"],
}
NAMES = {"rnd": "RND", "stochastic": "RND, stochastic sea", "plain": "no curiosity", "optimistic": "optimism"}
SEEDS, STREAK = 5, 100
LOGGED = np.unique(
    np.outer([1, 10, 100, 1000], [10, 12, 14, 17, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100]) // 10
)
"""The episodes at which bsuite logs, and so the only ones at which its rule can be met."""
PUBLISHED = {50: 1100, 100: 4100}
"""Episodes to a return of 0.99 of HyperFQI's best variant, read off Figure 9 of its paper."""


def first(met):
    """From `[seeds, episodes]`, the number of each seed's first episode that is marked, or NaN."""
    return np.where(met.any(1), met.argmax(1) + 1, np.nan)


def solved_at(bad, size, stochastic):
    episodes = np.arange(1, bad.shape[1] + 1)
    shares, judged = bad.cumsum(1) / episodes, np.isin(episodes, LOGGED) & (episodes < 2.0**size + 100)
    return first(judged & ((shares < 0.8) & (episodes >= 100) if stochastic else shares < 0.9))


def steady_from(bad):
    """An episode that is not bad returns 0.99, unless the sea is stochastic."""
    return first(~sliding_window_view(bad, STREAK, axis=1).any(-1))


def measure(agent, size):
    """The run is extended until every seed is solved and steady, or has had 100 × size episodes."""
    settings = [
        *AGENTS[agent],
        f"env.kwargs.size={size}",
        "execution=compiled",
        "log.trace=true",
        "threads=1",
    ]
    settings += ["evaluation.episodes=0", "log.inspect_every=1e9", "log.tensorboard_seeds=0"]
    folder = Path(f"runs/deep_sea/{agent}-{size}")
    done = deepcurio.load_run(folder).config["steps"] // size if (folder / "run.json").exists() else 0
    for episodes in LOGGED[LOGGED.searchsorted(max(done, 17 * size, 2 * STREAK)) :]:
        steps = [f"steps={size * episodes}", "checkpoint_every=1e9"]
        run = deepcurio.train("deep_sea/explore", folder, settings + steps, progress=False)
        bad = run.trace["env/bad_episode"][:, size - 1 :: size, 0] > 0
        found = {"solved": solved_at(bad, size, agent == "stochastic"), "steady": steady_from(bad)}
        if np.isfinite([*found.values()]).all() or episodes >= 100 * size:
            break
    facts = {"episodes": episodes, "minutes": round(run.info["training_seconds"] / 60, 1)}
    return pd.DataFrame({"agent": agent, "size": size, "seed": range(SEEDS), **found, **facts})


def draw(table):
    figure = Figure((7, 2.9), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
    titles = {"solved": "Solved, by bsuite's rule", "steady": f"First of {STREAK} good episodes in a row"}
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        for agent, marker in zip(AGENTS, "os^D", strict=True):
            rows = table[(table["agent"] == agent) & ((table["size"] <= 50) | (column == "steady"))]
            medians = rows.fillna(np.inf).groupby("size")[column].median()
            (line,) = axes.plot(medians, marker=marker, ms=3, label=NAMES[agent] * (column == "solved"))
            axes.plot(rows["size"], rows[column], ".", color=line.get_color(), alpha=0.4, ms=3)
        axes.set(xlabel="Size", title=title, yscale="log")
    panels[0].set_ylabel("Episodes")
    panels[0].yaxis.set(major_formatter="{x:,g}", minor_formatter="")
    panels[1].plot([*PUBLISHED], [*PUBLISHED.values()], "kx", label="HyperFQI, published")
    figure.legend(loc="outside lower center", ncols=5)
    figure.savefig(DOCS / "figures/deep_sea.png", dpi=130)


if __name__ == "__main__":
    for size in map(int, sys.argv[2:] or range(10, 51, 2)) if sys.argv[1:] else ():
        rows = measure(sys.argv[1], size)
        print(sys.argv[1], size, rows["solved"].tolist(), rows["steady"].tolist(), flush=True)
        with FileLock("runs/deep_sea/lock"):
            rows = pd.concat([pd.read_csv(TABLE), rows]) if TABLE.exists() else rows
            keys = ["agent", "size", "seed"]
            rows.drop_duplicates(keys, keep="last").sort_values(keys).to_csv(
                TABLE, index=False, float_format="%g"
            )
    if len(sys.argv) == 1:
        with styled():
            draw(table := pd.read_csv(TABLE))
        print(
            table.groupby(["agent", "size"])[["solved", "steady"]].agg(["count", "median", "max"]).to_string()
        )
