"""The figures of Ady and Pilarski (2017) from traced runs on the Curiosity Bandit, a column per run."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deepcurio.analysis.bandit_claims import ACTIONS, BIN, CLAIMS, SETTLING, fold, judge
from deepcurio.analysis.run import Run
from deepcurio.analysis.statistics import mean_interval
from deepcurio.errors import ConfigError

WINDOW = 400
MIN_SEEDS = 20
"""The claims' bootstrap intervals and the figures' Student intervals undercover with fewer seeds."""
NAMES, COLOURS = ("random", "constant", "sine"), ("#D55E00", "#0072B2", "#009E73")  # Okabe-Ito.


def recent_shares(chosen: np.ndarray) -> np.ndarray:
    """Boolean `[seeds, time]` → its mean over the last 400 steps, or over all while there are fewer."""
    total = chosen.cumsum(1, dtype=np.int32)
    total[:, WINDOW:] -= total[:, :-WINDOW].copy()
    return total / np.minimum(np.arange(1, chosen.shape[1] + 1), WINDOW)


class BanditRun:
    """What the figures need of a run. Arrays are `[seeds, time]`."""

    def __init__(self, run: Run) -> None:
        env = run.config["env"]
        if "deepcurio/CuriosityBandit" not in env["id"] or env["copies"] != 1:
            raise ConfigError(str(run.path), "this is no run on one copy of the Curiosity Bandit. Name one.")
        self.name, self.frequency = run.path.resolve().name, env["kwargs"].get("frequency", 0.001)
        self.actions = run.trace["action"][..., 0]
        if (self.actions.shape[1] - SETTLING) * self.frequency < 2 * np.pi:
            problem = f"this run ends before one period of the sine has followed its first {SETTLING} steps."
            raise ConfigError(str(run.path), f"{problem} Train it with more steps.")
        self.folded = fold(self.actions, self.frequency)
        paying = [term["name"] for term in run.config["curiosity"] if term["weight"]]
        self.method = paying[0] if len(paying) == 1 else None
        self.values = {}
        if terms := [name.removesuffix("prediction") for name in run.trace if name.endswith("/prediction")]:
            predicted, error = (run.trace[terms[0] + name][..., 0] for name in ("prediction", "signed_error"))
            self.values = {"sample value": predicted + error, "predicted value": predicted}


def draw_figures(runs: Sequence[BanditRun], folder: Path) -> list[Path]:
    figures = {
        "one_seed": _figure(runs, 2, lambda run, axes: _over_time(run, axes, slice(1))),
        "mean": _figure(runs, 2, lambda run, axes: _over_time(run, axes, slice(None))),
        "folded": _figure(runs, 1, _over_phase),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=90)
    return [folder / f"{name}.png" for name in figures]


def claims_table(runs: Sequence[BanditRun]) -> str:
    """Each run's overall shares, and the paper's claims about its method, as Markdown."""
    rows = [
        "| run | shares: random, constant, sine | claim | margin (95% interval) | holds |",
        "|---" * 5 + "|",
    ]
    for run in runs:
        shares = ", ".join(f"{(run.actions[:, SETTLING:] == action).mean():.2f}" for action in ACTIONS)
        verdicts = (
            judge(run.method, run.folded) if run.method in CLAIMS and len(run.folded) >= MIN_SEEDS else []
        )
        cells = [
            f"{v.claim} | {v.margin:+.3f} ({v.low:+.3f} to {v.high:+.3f}) | {'yes' if v.holds else 'no'}"
            for v in verdicts
        ]
        untested = "none tested" + f": needs {MIN_SEEDS} seeds" * (run.method in CLAIMS) + " | |"
        rows += [f"| {run.name} | {shares} | {cell} |" for cell in cells or [untested]]
    return "\n".join(rows)


def _figure(runs: Sequence[BanditRun], rows: int, draw: Callable[[BanditRun, np.ndarray], None]) -> Figure:
    figure = Figure(figsize=(max(3.4 * len(runs), 7), 2.2 * rows + 1), layout="constrained")
    grid = figure.subplots(rows, len(runs), sharex="col", squeeze=False)
    for run, axes in zip(runs, grid.T, strict=True):
        axes[0].set_title(run.name, parse_math=False)
        draw(run, axes)
    lines = {line.get_label(): line for axis in grid.flat for line in axis.get_legend_handles_labels()[0]}
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=6, frameon=False)
    return figure


def _over_time(run: BanditRun, axes: np.ndarray, seeds: slice) -> None:
    above, below = axes
    shown = slice(None, None, max(1, run.actions.shape[1] // 4000))
    time = np.arange(run.actions.shape[1])[shown]
    _sine(above, time, run.frequency * time)
    for action in ACTIONS:
        _band(
            above, time, recent_shares(run.actions[seeds] == action)[:, shown], NAMES[action], COLOURS[action]
        )
    for (name, values), colour in zip(run.values.items(), ("#E69F00", "black"), strict=False):
        _band(below, time, values[seeds, shown], name, colour, width=0.4)
    above.set_ylabel(f"share of the last {WINDOW}")
    below.set(xlabel="step", ylabel="value")


def _over_phase(run: BanditRun, axes: np.ndarray) -> None:
    degrees = np.arange(BIN / 2, 360, BIN)
    _sine(axes[0], np.arange(361), np.radians(np.arange(361)))
    for action in ACTIONS:
        _band(axes[0], degrees, run.folded[..., action], NAMES[action], COLOURS[action])
    axes[0].set_xticks([0, 90, 180, 270, 360], ["rising", "crest", "falling", "trough", "rising"])
    axes[0].set(xlabel="phase of the sine", ylabel="share")


def _sine(axis: Axes, x: np.ndarray, phase: np.ndarray) -> None:
    axis.fill_between(x, (1 + np.sin(phase)) / 2, color="0.92", label="sine's reward, −1 to 1")
    axis.set_ylim(0, 1)


def _band(axis: Axes, x: np.ndarray, scores: np.ndarray, label: str, colour: str, width: float = 1.3) -> None:
    mean, half = mean_interval(scores)
    if len(scores) >= MIN_SEEDS:
        axis.fill_between(x, mean - half, mean + half, color=colour, alpha=0.3, linewidth=0)
    axis.plot(x, mean, color=colour, label=label, linewidth=width)
