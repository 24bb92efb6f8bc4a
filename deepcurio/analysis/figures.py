"""The figures of scores and curves, drawn from a report's tables."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from deepcurio.analysis.canvas import COLOURS, Canvas, share
from deepcurio.analysis.evaluation_policy import append_policy

LOGARITHMIC_FROM = 20
"""A grid whose values span this factor gets a logarithmic axis."""
INTERVAL_LABEL, RANGE_LABEL = "95% interval", "range of seeds"
INTERVAL_BAR: dict[str, Any] = {"lw": 5, "alpha": 0.4, "solid_capstyle": "butt"}
SEED_TICKS: dict[str, Any] = {"marker": "|", "markersize": 8, "ls": "", "alpha": 0.7}


class Painter:
    """`environments` has each task's id, and `incomplete` the tasks on which some seeds have no score."""

    def __init__(self, canvas: Canvas, environments: dict[str, str], incomplete: set[str]) -> None:
        self.canvas, self.environments, self.incomplete = canvas, environments, incomplete

    def curves(self, table: pd.DataFrame, panel: str, statistic: str) -> Figure:
        """A panel for each value in the column `panel`, and a line for each method."""
        canvas, groups, methods = self.canvas, _group_panels(table, panel), table["method"].unique()
        figure, panels = self._plots(table, panel, "Steps per seed")
        for axes, (_, rows) in zip(panels, groups, strict=True):
            for method, line in rows.groupby("method", sort=False):
                colour, dashes, marker = canvas.looks[method]
                dots = marker if len(line) < 4 else ""
                axes.plot(line["step"], line[statistic], color=colour, ls=dashes, marker=dots)
                _draw_band(axes, line["step"], line, colour)
            axes.set_xlim(0)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=True))
        share(panels, list(self._scales(table)) if panel == "task" else [None] * len(panels), "y")
        lines = [Line2D([], [], color=canvas.looks[name][0], ls=canvas.looks[name][1]) for name in methods]
        bands = _build_band_legend(table)
        canvas.legend(figure, [*lines, *bands.values()], [*map(canvas.label, methods), *bands])
        return figure

    def sweep(self, table: pd.DataFrame, key: str) -> Figure:
        """The score against the column `value`. A method that has no value is a level line."""
        canvas, values, lines = self.canvas, np.unique(table["value"].dropna()), {}
        figure, panels = self._plots(table, "task", canvas.label(key))
        looks = Canvas(table["method"].unique(), canvas.width).looks
        if looks.keys() <= canvas.looks.keys():
            looks = canvas.looks
        for axes, (_, rows) in zip(panels, _group_panels(table), strict=True):
            for method, line in rows.groupby("method", sort=False):
                (colour, dashes, marker), line = looks[method], line.sort_values("value")
                if line["value"].isna().all():
                    line, dashes, marker = line.iloc[[0, 0]].assign(value=values[[0, -1]]), "--", ""
                (lines[method],) = axes.plot(line["value"], line["iqm"], c=colour, ls=dashes, marker=marker)
                _draw_band(axes, line["value"], line, colour)
            if 0 < LOGARITHMIC_FROM * values[values > 0].min(initial=np.inf) <= values[-1] and values[0] >= 0:
                _set_logarithmic(axes, values)
            if len(values) <= 6:
                axes.set_xticks(values, [f"{value:g}" for value in values])
        share(panels, list(self._scales(table)), "y")
        bands = _build_band_legend(table)
        canvas.legend(figure, [*lines.values(), *bands.values()], [*map(canvas.label, lines), *bands])
        return figure

    def intervals(self, table: pd.DataFrame, statistic: str = "iqm", even: float | None = None) -> Figure:
        """Each method's statistic and interval, in a panel for each task. `even` is marked by a line."""
        canvas, groups = self.canvas, _group_panels(table)
        names = [self._counted(rows) for _, rows in groups]
        alike, longest = all(each == names[0] for each in names), canvas.length("\n".join(chain(*names)))
        across = canvas.across(
            len(groups), *(13 * canvas.em, longest) if alike else (13 * canvas.em + longest,)
        )
        lines = max(name.count("\n") for each in names for name in each) + 1
        height = canvas.em * (8 + groups.size().max() * (0.3 + 1.2 * lines))
        figure, panels = canvas.panels(len(groups), across, height)
        room = (canvas.width - longest * (1 if alike else across)) / across - canvas.em
        for place, (axes, ((task, *_), rows)) in enumerate(zip(panels, groups, strict=True)):
            self.bars(axes, rows, statistic)
            axes.tick_params(labelleft=not (alike and place % across))
            axes.set_title(canvas.wrapped(canvas.label(task), room))
            axes.set_xlabel(canvas.wrapped(self._describe_metric(next(rows.itertuples())), room))
            if even is not None:
                axes.axvline(even, color="0.4", ls=":", lw=1)
                axes.set_xlim(-0.04, 1.04)
        if even is None:
            share(panels, list(self._scales(table)), "x")
        legend: dict[str, Artist] = {}
        if table["low"].notna().any():
            legend[INTERVAL_LABEL] = Line2D([], [], color="0.3", **INTERVAL_BAR)
        if "seed_scores" in table and table["low"].isna().any():
            legend["one seed"] = Line2D([], [], color="0.3", **SEED_TICKS)
        if legend:
            canvas.legend(figure, [*legend.values()], [*legend])
        return figure

    def spread(self, table: pd.DataFrame, baseline: str) -> Figure:
        """The IQMs and intervals of more methods than could be named, in order, in a panel for each task."""
        figure, panels = self._plots(table, "task", "Methods")
        for axes, (_, rows) in zip(panels, _group_panels(table), strict=True):
            ordered = rows.dropna(subset="iqm").sort_values("iqm")
            places = np.arange(len(ordered)) + 1
            _draw_band(axes, places, ordered, "0.2", step="mid")
            axes.plot(places, ordered["iqm"], color="0.2", drawstyle="steps-mid")
            for level in ordered.loc[ordered["method"] == baseline, "iqm"]:
                axes.axhline(level, color=COLOURS[5], ls="--", label="the baseline")
                axes.legend(loc="upper left")
        share(panels, list(self._scales(table)), "y")
        if bands := _build_band_legend(table):
            self.canvas.legend(figure, [*bands.values()], [*bands])
        return figure

    def bars(self, axes: Axes, rows: pd.DataFrame, statistic: str = "iqm") -> None:
        """One panel of `intervals`, with the first row on top. A row without an interval shows its seeds."""
        for place, row in enumerate(rows.itertuples()):
            colour, _, marker = self.canvas.looks[row.method]
            axes.plot([row.low, row.high], [place] * 2, color=colour, **INTERVAL_BAR)
            if np.isnan(row.low) and "seed_scores" in rows:
                axes.plot(row.seed_scores, [place] * len(row.seed_scores), color=colour, **SEED_TICKS)
            axes.plot(getattr(row, statistic), place, color=colour, marker=marker)
        axes.set_yticks(range(len(rows)), self._counted(rows))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.grid(axis="x", alpha=0.3)

    def _counted(self, rows: pd.DataFrame) -> list[str]:
        """The methods' labels, each with its number of seeds if some have no score."""
        canvas, names = self.canvas, []
        for row in rows.itertuples():
            lacks = "scored" in rows and row.scored < row.seeds
            count = f" ({row.scored} of {row.seeds})" if lacks else ""
            names.append(canvas.wrapped(canvas.label(row.method) + count, min(0.45 * canvas.width, 2.4)))
        return names

    def _plots(self, table: pd.DataFrame, panel: str, xlabel: str) -> tuple[Figure, list[Axes]]:
        """Empty, labelled panels: one for each value in the column `panel`."""
        canvas, firsts = self.canvas, _group_panels(table, panel).head(1)
        across = canvas.across(len(firsts), 19 * canvas.em)
        height = float(np.clip(0.62 * canvas.width / across, 16 * canvas.em, 24 * canvas.em))
        figure, panels = canvas.panels(len(firsts), across, height)
        for axes, row in zip(panels, firsts.itertuples(), strict=True):
            title = canvas.label(row.task) + " (incomplete)" * (row.task in self.incomplete)
            axes.set_title(canvas.wrapped(title, canvas.width / across - 5 * canvas.em))
            axes.set(xlabel=xlabel, ylabel=canvas.wrapped(self._describe_metric(row), height - 2 * canvas.em))
        return figure, panels

    def _describe_metric(self, row: Any) -> str:
        return append_policy(self.canvas.label(row.metric), self.canvas.label(getattr(row, "policy", "")))

    def _scales(self, table: pd.DataFrame) -> Iterator[tuple[str, str]]:
        """Tasks share a scale if they have one metric, and one environment or no value beyond ±1."""
        kinds = table["task"].map(lambda task: self.environments.get(task, task))
        small = table["iqm"].abs().fillna(0).groupby([table["metric"], kinds]).transform("max") <= 1
        firsts = _group_panels(table.assign(kind=kinds.mask(small, ""))).head(1)
        return zip(firsts["metric"], firsts["kind"], strict=True)


def _group_panels(table: pd.DataFrame, column: str = "task") -> Any:
    """Group the rows by panel. Scores of different policies never share one."""
    return table.groupby([column, "policy"] if "policy" in table else [column], sort=False)


def _draw_band(axes: Axes, x: Any, rows: pd.DataFrame, color: str, **options: Any) -> None:
    """Fill the interval, and outline the range of the seeds where there is no interval."""
    lacks_interval = rows["low"].isna().to_numpy()
    axes.fill_between(x, rows["low"], rows["high"], **_get_band_style(INTERVAL_LABEL, color), **options)
    style = _get_band_style(RANGE_LABEL, color)
    axes.fill_between(x, rows["min"], rows["max"], where=lacks_interval.tolist(), **style, **options)


def _get_band_style(label: str, color: str) -> dict[str, Any]:
    if label == INTERVAL_LABEL:
        return {"facecolor": to_rgba(color, 0.15), "lw": 0}
    return {"facecolor": to_rgba(color, 0.05), "edgecolor": to_rgba(color, 0.7), "lw": 0.5, "ls": ":"}


def _build_band_legend(table: pd.DataFrame) -> dict[str, Artist]:
    """Return a legend handle for each kind of band that `_draw_band` draws from `table`."""
    has_interval = table["low"].notna()
    drawn = {INTERVAL_LABEL: has_interval, RANGE_LABEL: ~has_interval & (table["min"] < table["max"])}
    return {label: Patch(**_get_band_style(label, "0.2")) for label, rows in drawn.items() if rows.any()}


def _set_logarithmic(axes: Axes, values: np.ndarray) -> None:
    """A logarithmic axis has no 0, so from there to the next value it is linear."""
    if values[0]:
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=values[1], linscale=0.5)
    axes.xaxis.set(minor_locator=NullLocator(), major_formatter="{x:g}")
