"""Which figures a report has. However many methods and tasks it compares, they stay few and legible."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deepcurio.analysis import behaviour, heat_maps
from deepcurio.analysis.canvas import Canvas
from deepcurio.analysis.entry import Entry, by_task, parse_variant
from deepcurio.analysis.evaluation_policy import append_policy, split_by_policy
from deepcurio.analysis.figures import Painter
from deepcurio.analysis.last_tenth import BEHAVIOURS
from deepcurio.analysis.scores import (
    ALL_TASKS,
    find_shared_tasks,
    leading,
    normalize_entries,
    select_score_rows,
    standings,
)
from deepcurio.analysis.sweeps import sweeps
from deepcurio.naming import slug

MOST_METHODS = 12
MOST_TASKS = 12
MOST_DETAILED_TASKS = 6
"""Visits and action shares take a whole figure for each task."""
MOST_ACTIONS = 18
IMPROVEMENT = heat_maps.Scale("probability", "Probability that the row beats the column", 0, 1)
AGREEMENT = heat_maps.Scale("spearman", "Spearman's ρ", -1, 1)


@dataclass
class Drawing:
    section: str
    name: str
    """That of its files."""
    title: str
    draw: Callable[[], Figure | None]


class Gallery:
    """Shows the first tasks, and on each the baseline, each variant's best method and the next best."""

    def __init__(
        self, entries: list[Entry], tables: dict[str, pd.DataFrame], width: float, label: Callable[[str], str]
    ) -> None:
        self.tables, self.tasks, places = tables, by_task(entries), standings(entries)
        self.baseline = next(iter(places))
        self.main = _add_seed_scores(split_by_policy(select_score_rows(tables["summary"])), entries)
        shown = self.main[self.main["task"].isin([*list(self.tasks)[:MOST_TASKS], ALL_TASKS])]
        self.methods: dict[str, list[str]] = {}
        for (task, _), names in shown.groupby(["task", "policy"], sort=False)["method"]:
            self.methods.setdefault(task, []).extend(leading(list(names), places, MOST_METHODS))
        method_counts = shown.groupby("task", sort=False)["method"].nunique()
        self.crowded = [task for task, count in method_counts.items() if count > len({*self.methods[task]})]
        methods = dict.fromkeys(method for methods in self.methods.values() for method in methods)
        self.sweeps = {key: self._legible(rows) for key, rows in sweeps(self.main).items()}
        self.canvas = Canvas(list(methods), width, label)
        environments = {task: group[0].config["env"]["id"] for task, group in self.tasks.items()}
        self.painter = Painter(self.canvas, environments, set(self.main.query("scored < seeds")["task"]))

    def drawings(self) -> Iterator[Drawing]:
        yield Drawing(
            "scores", "scores", "Final scores", partial(self.painter.intervals, self._shown(self.main))
        )
        for place, (key, rows) in enumerate(self.sweeps.items(), 1):
            draw = partial(self.painter.sweep, rows, key)
            yield Drawing("scores", f"grid-{place}-{slug(key)}", f"Final score against {key}", draw)
        if self.crowded:
            rows = self.main[self.main["task"].isin(self.crowded)]
            draw = partial(self.painter.spread, rows, self.baseline)
            yield Drawing("scores", "spread", "Every method's score, from the lowest to the highest", draw)
        if "improvement" in self.tables:
            yield Drawing("improvement", "over-baseline", f"Against {self.baseline}", self._over_baseline)
            yield Drawing("improvement", "improvement", "Every pair", self._improvement)
        if "curves" in self.tables:
            for metric, rows in self._shown(self.tables["curves"]).groupby("metric", sort=False):
                if not rows.duplicated(["task", "method"]).any():
                    continue  # Measured only once, it has no curve.
                section = "behaviour" if metric in BEHAVIOURS else "learning"
                draw = partial(self.painter.curves, split_by_policy(rows), "task", "iqm")
                yield Drawing(section, slug(metric), self.canvas.label(metric), draw)
        for place, task in enumerate(list(self.tasks)[:MOST_DETAILED_TASKS], 1):
            yield from self._details(f"{place}-{slug(task)}", task)
        if "agreement" in self.tables:
            yield Drawing("agreement", "agreement", "Rank correlation of the rewards", self._agreement)

    def omissions(self) -> list[str]:
        """What the figures leave out, in words."""
        count, said = len(self.tasks), []
        if self.crowded:
            said.append(
                f"A figure shows {MOST_METHODS} methods: the baseline ({self.baseline}), each variant's"
                " best and the next best, which owe some of their lead to being picked from many."
            )
        if count > MOST_TASKS:
            said.append(f"The figures show the first {MOST_TASKS} of the {count:,} tasks.")
        if count > MOST_DETAILED_TASKS:
            said.append(f"Visits and action shares are drawn for the first {MOST_DETAILED_TASKS} tasks.")
        if (
            "agreement" in self.tables
            and self.tables["agreement"].groupby(["task", "method"]).ngroups > MOST_TASKS
        ):
            said.append(f"Agreement is drawn for the first {MOST_TASKS} configs.")
        return said

    def _details(self, name: str, task: str) -> Iterator[Drawing]:
        yield Drawing("behaviour", f"visits-{name}", f"Visits on {task}", partial(self._visits, task))
        actions = self.tables.get("actions")
        if actions is not None and len(rows := self._shown(actions[actions["task"] == task])):
            usage = rows.groupby("metric")["mean"].mean()
            title = f"Action shares on {task}" + f", the {MOST_ACTIONS} most used" * (
                len(usage) > MOST_ACTIONS
            )
            rows = rows[rows["metric"].isin(usage.nlargest(MOST_ACTIONS).index)]
            draw = partial(self.painter.curves, rows, "metric", "mean")
            yield Drawing("behaviour", f"actions-{name}", title, draw)

    def _visits(self, task: str) -> Figure | None:
        shown = [entry for entry in self.tasks[task] if entry.method in self.methods[task]]
        maps = {entry.method: shares for entry in shown if (shares := behaviour.visit_map(entry)) is not None}
        if not maps:
            return None
        landmarks = next(run.info.get("landmarks", {}) for entry in shown for run in entry.runs)
        return heat_maps.visits(
            self.canvas, maps, landmarks, " (incomplete)" * (task in self.painter.incomplete)
        )

    def _over_baseline(self) -> Figure | None:
        rows = split_by_policy(self._shown(self.tables["improvement"]))
        rows = rows[rows["over"] == self.baseline]
        words = f"Probability of beating {self.canvas.label(self.baseline)}"
        return self.painter.intervals(rows.assign(metric=words), "probability", 0.5) if len(rows) else None

    def _improvement(self) -> Figure | None:
        pairs = split_by_policy(self._shown(self._shown(self.tables["improvement"]), "over"))
        pairs = pairs.rename(columns={"method": "row", "over": "column"})
        groups = pairs.groupby(["task", "policy"], sort=False)
        squares = {append_policy(*map(self.canvas.label, key)): rows for key, rows in groups}
        return heat_maps.matrices(self.canvas, squares, IMPROVEMENT) if squares else None

    def _agreement(self) -> Figure:
        pairs = self.tables["agreement"].rename(columns={"term": "row", "other": "column"})
        groups = list(pairs.groupby(["task", "method"], sort=False))[:MOST_TASKS]
        squares = {": ".join(map(self.canvas.label, key)): rows for key, rows in groups}
        return heat_maps.matrices(self.canvas, squares, AGREEMENT)

    @staticmethod
    def _legible(rows: pd.DataFrame) -> pd.DataFrame:
        """The first tasks of a sweep, and its lines: the first of each variant, and then the others."""
        rows = rows[rows["task"].isin(rows["task"].unique()[:MOST_TASKS])]
        methods = pd.Series(rows["method"].unique())
        lines = methods.iloc[methods.map(parse_variant).duplicated().argsort(kind="stable")]
        return rows[rows["method"].isin(lines.head(MOST_METHODS))]

    def _shown(self, table: pd.DataFrame, column: str = "method") -> pd.DataFrame:
        pairs = [(task, method) for task, methods in self.methods.items() for method in methods]
        return table[pd.MultiIndex.from_frame(table[["task", column]]).isin(pairs)]


def _add_seed_scores(rows: pd.DataFrame, entries: list[Entry]) -> pd.DataFrame:
    """Add the column `seed_scores`: an array with the score of each seed."""
    by_entry = {(entry.task, entry.method): entry.scores() for entry in entries}
    pooled = {
        (policy, method): np.concatenate(samples)
        for policy, tasks in find_shared_tasks(entries).items()
        for method, samples in normalize_entries(tasks).items()
    }
    arrays = [
        pooled[row.policy, row.method] if row.task == ALL_TASKS else by_entry[row.task, row.method]
        for row in rows.itertuples()
    ]
    return rows.assign(seed_scores=pd.Series(arrays, rows.index, object))
