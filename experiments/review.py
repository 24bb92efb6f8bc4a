"""What the review's motivations make an agent do: python experiments/review.py [NAME ...] [key=value ...]"""

import sys

import numpy as np
from scipy import stats

import deepcurio
from deepcurio.analysis.statistics import mean_interval

NO_CURIOSITY = "curiosity=null", "domain_weight=1"
EXTRA = [argument for argument in sys.argv[1:] if "=" in argument]


def train(name, *overrides):
    return deepcurio.train(f"review/{name}", overrides=[*EXTRA, *overrides], progress=False)


def mean(run, metric, start, end=1):
    """Each seed's mean between these shares of the run."""
    steps = run.metrics["step"] / run.config["steps"]
    return run.metrics[(start < steps) & (steps <= end)].groupby("seed")[metric].mean().to_numpy()


def show(title, scores):
    print("  {}: {:.3f} ± {:.3f}".format(title, *mean_interval(scores)), flush=True)


def show_gap(title, ours, theirs):
    show(title, ours)
    show("the control", theirs)
    interval = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    print("  their difference: {:.3f} to {:.3f}".format(*interval), flush=True)


def integrated():
    """The room changes three quarters of the way through."""
    changed, same = train("integrated"), train("integrated", "env.kwargs.changes_at=1000000")
    coverages = (mean(run, "env/coverage", 0.99) for run in (same, train("integrated", *NO_CURIOSITY)))
    show_gap("coverage, against no curiosity", *coverages)
    shares = (mean(run, "env/in_changing_room", 0.75) for run in (changed, same))
    show_gap("time in the room after it changes, against no change", *shares)


def familiarity():
    runs = train("familiarity"), train("familiarity", *NO_CURIOSITY)
    late = [run.maps[16000]["visits"] - run.maps[10000]["visits"] for run in runs]
    show_gap("late steps in the 3×3 cells by the start", *(x[:, 1:4, 1:4].sum((1, 2)) / 6000 for x in late))


def wundt():
    """The middling stimulus takes each corner in turn."""
    for stimuli in ([0.03, 0.2, 0.8], [0.8, 0.03, 0.2], [0.2, 0.8, 0.03]):
        run = train("wundt", f"env.kwargs.stimuli={stimuli}")
        for at in np.argsort(stimuli):
            show(f"{stimuli}, late time at {stimuli[at]}", mean(run, f"env/at_stimulus_{at}", 0.5))


def competence():
    run = train("competence")
    chosen, even = np.stack([_choices(run, seed) for seed in range(len(run.config["seeds"]))], -1)
    for kind, ours, theirs in zip(["unreachable", "mastered", "other"], chosen, even, strict=True):
        show_gap(f"attempts at {kind} goals, against their share of the goals", ours, theirs)


def _choices(run, seed):
    """The shares of the attempts, and of the goals at those times, that each kind of goal had.

    A goal is mastered while its last twenty attempts succeeded.
    """
    grid = run.make_env().metadata["grid"]
    reachable = np.concatenate([grid.any(1), grid.any(0), [False]])  # Rows, columns and the screen.
    names = "goal", "attempts", "successes"
    goals, ended, hits = (run.trace[f"curiosity/competence_progress/{name}"][seed].ravel() for name in names)
    streaks, shares = np.zeros(len(reachable)), []
    for goal, hit in zip(goals[ended > 0].astype(int), hits[ended > 0], strict=True):
        kinds = np.eye(3)[np.select([~reachable, streaks >= 20], [0, 1], 2)]
        shares.append([kinds[goal], kinds.mean(0)])
        streaks[goal] = (streaks[goal] + 1) * hit
    return np.mean(shares, 0)


if __name__ == "__main__":
    for experiment in (integrated, familiarity, wundt, competence):
        if experiment.__name__ in sys.argv or len(sys.argv) == 1 + len(EXTRA):
            print(experiment.__name__)
            experiment()
