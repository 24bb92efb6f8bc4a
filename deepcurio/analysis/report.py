"""`deepcurio.report`: from runs and studies to one page, with its figures and tables as files beside it."""

import base64
import io
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd

from deepcurio.analysis import behaviour, scores
from deepcurio.analysis.canvas import styled
from deepcurio.analysis.comparison import Comparison, load_comparison
from deepcurio.analysis.differences import differences, spans
from deepcurio.analysis.drawings import Drawing, Gallery
from deepcurio.analysis.entry import Entry, group_comparable_entries
from deepcurio.analysis.figure_options import FigureOptions, figure_options
from deepcurio.analysis.fonts import Fonts
from deepcurio.analysis.labels import Labels, in_order, unmatched
from deepcurio.analysis.latex import summary_table
from deepcurio.analysis.page import render
from deepcurio.analysis.provenance import NOT_RECORDED, code_cautions, listed, named
from deepcurio.analysis.report_files import ReportFiles
from deepcurio.analysis.run import EPISODE_COVERAGE
from deepcurio.errors import ConfigError
from deepcurio.values import to_builtin_containers

Folder = str | PathLike[str]


@dataclass
class Report:
    page: Path
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By the names of their CSV files."""
    cautions: list[str] = field(default_factory=list)
    """What could make the comparison mislead, such as a file that ran in two versions."""
    failures: list[str] = field(default_factory=list)
    """The runs, tables and figures that it lacks through some fault, and why."""
    lower_is_better: list[str] = field(default_factory=list)
    """The tasks on which it is."""

    @property
    def gaps(self) -> pd.DataFrame:
        """The seeds that have no score, and why."""
        lacking = self.tables["scores"][self.tables["scores"]["score"].isna()]
        groups = lacking.groupby(["task", "method", "status", "reason"], sort=False)
        return groups["seed"].agg(spans).rename("seeds").reset_index()

    def best_first(self, rows: list[Any]) -> list[Any]:
        """One task's rows of the summary, by their IQM."""
        sign = 1 if rows[0].task in self.lower_is_better else -1
        return sorted(rows, key=lambda row: sign * row.iqm if row.scored else float("inf"))


def report(
    folders: Folder | Sequence[Folder],
    out: Folder | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    figures: Mapping[str, Any] | None = None,
) -> Report:
    """Compare runs and studies. The report goes to `out`, or into the one folder, or else into `runs`.

    `figures` has the keys of that section of a study file, and takes the place of those that a study set.
    """
    paths = [Path(folder) for folder in ([folders] if isinstance(folders, str | PathLike) else folders)]
    if lower_is_better and not score:
        raise ConfigError("--lower-is-better", "this describes a metric. Name it with --score.")
    comparison = load_comparison(
        paths, {"metric": score, "lower_is_better": lower_is_better} if score else None
    )
    options = figure_options(comparison.figures | dict(to_builtin_containers(figures or {})))
    comparison.entries = in_order(comparison.entries, options.order)
    home = Path(out) if out is not None else paths[0] if len(paths) == 1 else Path("runs")
    try:
        files = ReportFiles(home)
        result = _tabulated(comparison, files.page)
        label = Labels(options.labels)
        latex = summary_table(result.tables["summary"], label, options.width, result.lower_is_better)
        files.write_tables(result.tables, latex)
        with styled(options.style):
            gallery = _gallery(result, comparison.entries, options)
            _illustrate(result, comparison, gallery, files, [path.resolve().name for path in paths])
    except OSError as error:
        raise ConfigError("--out", f"cannot write to {home} ({error.strerror}). Name another.") from error
    return result


def _tabulated(comparison: Comparison, page: Path) -> Report:
    entries = comparison.entries
    result = Report(page, cautions=[*code_cautions(entries), *_coarse_scores(entries)])
    result.cautions += [*_describe_policy_splits(entries), *_describe_omitted_coverage(entries)]
    result.failures += [f"A run is left out. {error}" for error in comparison.unreadable]
    result.lower_is_better = list(dict.fromkeys(e.task for e in entries if e.score["lower_is_better"]))
    tables = {
        "scores": scores.seed_scores(entries),
        "summary": scores.score_summary(entries),
        "cut": scores.cut_episodes(entries),
        "tuning": pd.DataFrame(
            [row | {"policy": row.get("policy", NOT_RECORDED)} for row in comparison.tuning]
        ),
    }
    makers = {
        "improvement": scores.improvements,
        "agreement": behaviour.agreement,
        "differences": differences,
    }
    for name, make in makers.items():
        with _noting_failure(result, f"{name}.csv"):
            tables[name] = make(entries)
    with _noting_failure(result, "curves.csv and actions.csv"):
        tables |= behaviour.curves(entries)
    result.tables = {name: table for name, table in tables.items() if len(table)}
    return result


def _describe_policy_splits(entries: list[Entry]) -> Iterator[str]:
    policies: dict[str, list[str]] = {}
    for task, policy in group_comparable_entries(entries):
        policies.setdefault(task, []).append(policy)
    if tasks := [task for task, group in policies.items() if len(group) > 1]:
        names = "; ".join(dict.fromkeys(policy for task in tasks for policy in policies[task]))
        yield (
            f"On {listed(tasks)}, the methods were evaluated with different policies ({names}), which are"
            " ranked separately. To rank them together, score train/return or set evaluation.policy=training."
        )


def _describe_omitted_coverage(entries: list[Entry]) -> Iterator[str]:
    if omitted := [
        entry
        for entry in entries
        if entry.coverage_column == EPISODE_COVERAGE
        and any(part.last_tenth and not part.has_episode_coverage for part in entry.groups)
    ]:
        yield (
            f"env/coverage is omitted for {named(omitted)}: an earlier release logged it over all episodes,"
            " and the other runs measure it per episode. Train again with --fresh."
        )


def _coarse_scores(entries: list[Entry]) -> Iterator[str]:
    coarse: dict[str, list[Entry]] = {}
    for entry in entries:
        metric = entry.score["metric"]
        for run in entry.last_tenths[:1]:
            if (since := run.since(metric)) < run.start:
                cause = f"{metric} is logged as means, and the first scored one begins after step {since:,}"
                coarse.setdefault(f"{cause}, where the last tenth begins after {run.start:,}", []).append(
                    entry
                )
    for cause, group in coarse.items():
        yield f"{cause}: {named(group)}. For an exact score, let log.every divide a tenth of the steps."


def _gallery(result: Report, entries: list[Entry], options: FigureOptions) -> Gallery:
    """It also sets the fonts that the names need, and adds to the report's cautions."""
    names = [name for entry in entries for name in (entry.task, entry.method)] + [scores.ALL_TASKS]
    result.cautions += unmatched("figures.order", options.order, names)
    for table in result.tables.values():
        columns = [column for column in ("metric", "term", "policy") if column in table]
        names += [name for column in columns for name in table[column].unique()]
    names += [name for entry in entries for run in entry.runs for name in run.info.get("landmarks", ())]
    result.cautions += unmatched("figures.labels", options.labels, names)
    label = Labels(options.labels)
    fonts = Fonts(map(label, set(names)))
    mpl.rcParams.update(fonts.settings)
    result.cautions += fonts.cautions
    return Gallery(entries, result.tables, options.width, lambda name: fonts.drawable(label(name)))


def _illustrate(
    result: Report, comparison: Comparison, gallery: Gallery, files: ReportFiles, names: list[str]
) -> None:
    """A page without figures comes first, in case the process does not survive them."""

    def write_page(pictures: list[dict[str, Any]] | None) -> None:
        parts = {"names": names, "pictures": pictures, "earlier": files.earlier.exists()}
        files.write_page(render(result, comparison, gallery, **parts))

    write_page(None)
    pictures: list[dict[str, Any]] = []
    for drawing in gallery.drawings():
        with _noting_failure(result, f"{drawing.name}.png"):
            pictures += _pictures(drawing)
    for picture in pictures:
        for kind in ("png", "pdf"):
            (files.folder / f"{picture['name']}.{kind}").write_bytes(picture[kind])
    if not (result.failures or any(part.damage for entry in comparison.entries for part in entry.groups)):
        files.drop_earlier()
    write_page(pictures)


def _pictures(drawing: Drawing) -> Iterator[dict[str, Any]]:
    if figure := drawing.draw():
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=160)
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        files = {
            "png": png.getvalue(),
            "pdf": pdf.getvalue(),
            "data": base64.b64encode(png.getvalue()).decode(),
        }
        yield vars(drawing) | files | {"width": round(125 * figure.get_figwidth())}


@contextmanager
def _noting_failure(result: Report, name: str) -> Iterator[None]:
    """Hours of training may lie behind a report, so one part that fails must not take the others along."""
    try:
        yield
    except Exception as error:
        logging.getLogger("deepcurio").exception(f"Could not make {name}.")
        result.failures.append(f"{name} could not be made: {error!r}")
