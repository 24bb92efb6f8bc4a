"""A report's HTML. Its size grows in step with the methods and tasks, never with their pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from deepcurio.analysis import scores
from deepcurio.analysis.comparison import Comparison
from deepcurio.analysis.differences import ABSENT, ALL_METHODS
from deepcurio.analysis.drawings import MOST_METHODS, MOST_TASKS, Gallery
from deepcurio.analysis.evaluation_policy import append_policy, split_by_policy
from deepcurio.analysis.provenance import listed
from deepcurio.analysis.statistics import MIN_SEEDS_FOR_INTERVAL

if TYPE_CHECKING:
    from deepcurio.analysis.report import Report

MOST_LISTED_PAIRS = 2000


@dataclass
class Block:
    """A table of what differs among some methods or tasks."""

    tasks: list[str]
    """The tasks whose methods differ in just this way. Empty if it compares the tasks themselves."""
    values: dict[str, dict[str, str]]
    """By method or task, and then by key."""

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for settings in self.values.values() for key in settings))

    @cached_property
    def confounders(self) -> set[str]:
        """The keys in which methods differ beyond their curiosity. Code counts if it has two versions."""
        found = set()
        for key in self.keys if self.tasks else ():
            versions = {settings.get(key, ABSENT) for settings in self.values.values()} - {ABSENT}
            if not (
                key.startswith("curiosity.")
                or (key.startswith(("code.", "revisions.")) and len(versions) < 2)
            ):
                found.add(key)
        return found


def render(report: Report, comparison: Comparison, gallery: Gallery, **parts: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("deepcurio.analysis", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    shared = scores.find_shared_tasks(comparison.entries)
    return templates.get_template("report.html.jinja").render(
        report=report,
        tables=report.tables,
        gaps=report.gaps,
        left_out=comparison.left_out,
        gallery=gallery,
        looks=gallery.canvas.looks,
        shared=list(dict.fromkeys(task for tasks in shared.values() for task in tasks)),
        endless=list(dict.fromkeys(entry.task for entry in comparison.entries if entry.continuing)),
        append_policy=append_policy,
        min_seeds=MIN_SEEDS_FOR_INTERVAL,
        numbers=_numbers(report),
        blocks=list(_blocks(report.tables["differences"])) if "differences" in report.tables else [],
        listed=listed,
        most={
            "methods": MOST_METHODS,
            "tasks": MOST_TASKS,
            "paired": scores.MOST_PAIRED,
            "pairs": MOST_LISTED_PAIRS,
        },
        **parts,
    )


def _numbers(report: Report) -> list[list[Any]]:
    """The summary's rows, in a group for each task, metric and policy. A long group has its best first."""
    groups: dict[tuple[str, str, str], list[Any]] = {}
    for row in split_by_policy(report.tables["summary"]).itertuples():
        groups.setdefault((row.task, row.metric, row.policy), []).append(row)
    return [report.best_first(rows) if len(rows) > MOST_METHODS else rows for rows in groups.values()]


def _blocks(differences: pd.DataFrame) -> Iterator[Block]:
    methods: dict[str, dict[str, dict[str, str]]] = {}
    tasks: dict[str, dict[str, str]] = {}
    for task, method, key, value in differences.itertuples(index=False):
        if method == ALL_METHODS:
            tasks.setdefault(task, {})[key] = value
        else:
            methods.setdefault(task, {}).setdefault(method, {})[key] = value
    alike: dict[str, Block] = {}
    for task, values in methods.items():
        alike.setdefault(repr(values), Block([], values)).tasks.append(task)
    yield from alike.values()
    if tasks:
        yield Block([], tasks)
