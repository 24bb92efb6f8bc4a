"""The few lines that close a training run, an evaluation or a report."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from deepcurio.analysis.evaluation_policy import append_policy, describe_evaluation_policy, split_by_policy
from deepcurio.analysis.last_tenth import BEHAVIOURS, LastTenth, default_metric
from deepcurio.analysis.provenance import continuations
from deepcurio.analysis.run import Run
from deepcurio.analysis.scores import ALL_TASKS, select_score_rows
from deepcurio.analysis.statistics import estimate_iqm

if TYPE_CHECKING:
    from deepcurio.analysis.report import Report

MOST_LINES = 20
"""Of one kind, in a report's summary. The page has them all."""
TITLES = {
    "train/return": "Training return",
    "train/reward": "Reward per step",
    "env/coverage": "Coverage",
    "env/at_tv": "Time at the TV",
}


def summary(run: Run) -> str:
    info, seeds = run.info, len(run.config["seeds"])
    seconds, startup = info["training_seconds"], info["startup_seconds"]
    rate = info["steps"] * seeds / seconds
    lines = [
        f"{run.config['env']['id']}: {info['steps']:,} steps × {seeds} seed{'s' * (seeds > 1)} in"
        f" {seconds:.1f} s ({rate:,.0f} steps/s), after {startup:.1f} s of start-up"
    ]
    lines += _failures(run)
    for resume in info["resumes"]:
        if resume["environments"] == "restarted":
            lines.append(
                f"Resumed at step {resume['step']:,} with new episodes: the old ones could not be restored"
            )

    lines += [f"CAUTION: this run {clause}" for clause in continuations(run)]
    lines += _final_scores(run) if info["steps"] and run.has_done(run.config["steps"]) else []
    board = shlex.quote(str(run.path / "tensorboard"))
    return "\n".join([*lines, f"Folder: {run.path}", f"Watch:  tensorboard --logdir {board}"])


def evaluation_summary(run: Run, episodes: pd.DataFrame) -> str:
    step = run.info.get("checkpoint_step", 0)
    lines = [
        f"{run.config['env']['id']}, with the weights of step {step:,} (the run is {run.info['status']})"
    ]
    for seed, rows in episodes.groupby("seed", sort=False):
        returns = rows["return"]
        spread = f" over {len(rows)} episodes (range {returns.min():.4g} to {returns.max():.4g})"
        mean = f"{returns.mean():.4g}{spread * (len(rows) > 1)}"
        lines.append(f"  seed {seed}: mean {mean}, mean length {rows['length'].mean():.4g}")
    sound = episodes[~episodes["seed"].astype(str).isin(run.info["failed_seeds"])]
    scores = sound.groupby("seed")["return"].mean().to_numpy()
    return "\n".join([*lines, *_failures(run), f"{_get_evaluation_title(run)}: {_format_scores(scores)}"])


def report_summary(report: Report) -> str:
    summary_rows = report.tables["summary"]
    score_rows = select_score_rows(summary_rows)
    behaviors: dict[tuple[str, str], str] = defaultdict(str)
    for row in summary_rows.drop(score_rows.index).query("scored > 0").itertuples():
        behaviors[row.task, row.method] += f"; {row.metric} {row.iqm:.4g}"
    tasks = list(score_rows["task"].unique())
    shown = [task for index, task in enumerate(tasks) if index < MOST_LINES or task == ALL_TASKS]
    groups = split_by_policy(score_rows[score_rows["task"].isin(shown)]).groupby(
        ["task", "policy"], sort=False
    )
    lines = [line for _, rows in groups for line in _format_task(report, list(rows.itertuples()), behaviors)]
    lines += [f"… and {len(tasks) - len(shown):,} more tasks"] * (len(shown) < len(tasks))
    lines += _few(
        f"{'NO SCORE' if row.status == 'finished' else row.status.upper()}: {row.method} on {row.task},"
        f" seeds {row.seeds}: {row.reason}"
        for row in report.gaps.itertuples()
    )
    if "tuning" in report.tables:
        lines += _few(
            f"In tuning: {row.method} on {row.task} with {row.settings}:"
            f" {row.seeds - row.scored} of {row.seeds} seeds have no score"
            for row in report.tables["tuning"].query("scored < seeds").itertuples()
        )
    if "cut" in report.tables:
        lines += _few(
            f"CUT: {row.method} on {row.task}: {_cut(row.cut, row.episodes, row.share_in_last_tenth)}"
            for row in report.tables["cut"].itertuples()
        )
    lines += _few(f"CAUTION: {caution}" for caution in report.cautions)
    lines += _few(f"INCOMPLETE: {failure}" for failure in report.failures)
    return "\n".join([*lines, f"Report: {report.page}"])


def _format_task(report: Report, rows: list[Any], behaviors: dict[tuple[str, str], str]) -> list[str]:
    """`rows` are the comparable scores of one task. `behaviors` has a suffix for each task and method."""
    task, metric, policy = rows[0].task, rows[0].metric, rows[0].policy
    rows = report.best_first(rows) if len(rows) > MOST_LINES else rows
    width, lines = max(len(row.method) for row in rows[:MOST_LINES]), []
    for row in rows:
        spread = f" ({_format_spread(row)})" * (row.scored > 1)
        score = f"{row.iqm:.4g}{spread}" if row.scored else "none"
        counts = f"{row.scored} of {row.seeds} seeds"
        lines.append(f"  {row.method:{width}}  {score}, {counts}{behaviors[task, row.method]}")
    title = f"{task}: IQM of {append_policy(metric, policy)}"
    title += "; lower is better" * (task in report.lower_is_better)
    return [title + "; best first" * (len(rows) > MOST_LINES), *_few(lines)]


def _few(lines: Iterable[str]) -> list[str]:
    every = list(lines)
    return every[:MOST_LINES] + [f"  … and {len(every) - MOST_LINES:,} more"] * (len(every) > MOST_LINES)


def _final_scores(run: Run) -> list[str]:
    """The scores that a report of this run gives, by the same rule."""
    last = LastTenth(run)
    returns = [default_metric(False, [last]), *["eval/return"] * ("eval/return" in last.scores)]
    lines = []
    if len(returns) > 1 and len(last.scores) and (last.scores[returns] == 0).all(axis=None):
        evaluation = append_policy("evaluation", _describe_policy(run))
        lines, returns = [f"Reward, last tenth: 0 for every seed, in training and in {evaluation}"], []
    titles = TITLES | {"eval/return": _get_evaluation_title(run)}
    for metric in (metric for metric in [*returns, *BEHAVIOURS] if metric in last.scores):
        scores, since = last.scores[metric].dropna().to_numpy(), last.since(metric)
        stretch = "last tenth" if since == last.start else f"after step {since:,}"
        line = f"{titles[metric]}, {stretch}: {_format_scores(scores)}"
        lacking = len(last.scores) - len(scores)
        lines.append(
            line + f"; {lacking} of {len(last.scores)} seeds have none" * bool(lacking and len(scores))
        )
    if last.cut:
        lines.append(f"CUT: {_cut(last.cut, last.evaluated, last.scores['eval/cut'].mean())}")
    return lines


def _cut(cut: int, episodes: int, share: float) -> str:
    late = f"{100 * share:.3g}% in the last tenth"
    return f"{cut:,} of {episodes:,} evaluation episodes did not end ({late}). Raise evaluation.max_steps."


def _failures(run: Run) -> list[str]:
    return [
        f"FAILED, and left out below: seed {seed}, {failure['metric']} not finite at step {failure['step']:,}"
        for seed, failure in run.info["failed_seeds"].items()
    ]


def _describe_policy(run: Run) -> str:
    return describe_evaluation_policy(run.config, run.info["continuing"])


def _get_evaluation_title(run: Run) -> str:
    title = "Evaluation reward per step" if run.info["continuing"] else "Evaluation return"
    return append_policy(title, _describe_policy(run))


def _format_scores(scores: np.ndarray) -> str:
    if len(scores) < 2:
        return f"{scores[0]:.4g} (one seed, so no interval)" if len(scores) else "none"
    estimate = estimate_iqm(scores)
    text = f"{estimate.value:.4g} (IQM over {len(scores)} seeds; {_format_spread(estimate)})"
    return text + f"; mean {scores.mean():.4g}" * (len(scores) >= 4)  # The IQM of fewer seeds is their mean.


def _format_spread(estimate: Any) -> str:
    """`estimate` has the fields `low`, `high`, `min` and `max`."""
    if np.isfinite(estimate.low):
        return f"95% interval {estimate.low:.4g} to {estimate.high:.4g}"
    return f"range {estimate.min:.4g} to {estimate.max:.4g}"
