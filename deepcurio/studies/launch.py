"""`deepcurio.study`: check every run, tune if asked, run what is missing, and write the report."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tqdm import tqdm

from deepcurio.analysis.comparison import read_manifest, settle_score, study_entry
from deepcurio.analysis.entry import by_task
from deepcurio.analysis.report import Report, report
from deepcurio.records.code import Code
from deepcurio.records.destination import UNVERIFIABLE, set_aside
from deepcurio.storage.locks import claiming
from deepcurio.storage.migration import get_former_release
from deepcurio.studies.backends import Backend, Handle
from deepcurio.studies.cells import Cell, candidates, cells
from deepcurio.studies.job import Job
from deepcurio.studies.needs import Machine, Needs, Surveyor
from deepcurio.studies.study_file import StudySource, load_study
from deepcurio.studies.study_folder import StudyFolder, holds_study
from deepcurio.studies.tuning import chosen

_LOG = logging.getLogger("deepcurio")


def study(
    config: StudySource,
    out: str | PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    backend: str = "local",
    workers: int | None = None,
    address: str | None = None,
    progress: bool = True,
    *,
    fresh: bool = False,
    same_code: bool = False,
) -> Report:
    """Run a study, given as a path, a shipped name or a mapping, and return its report.

    The same call again resumes, and trains anew whatever used code that has been edited. `fresh` and
    `same_code` are as in `train`. Raises `ConfigError` on bad input, before any run starts. A run that fails
    raises nothing: it is listed in the report's `gaps`.
    """
    file, machine = load_study(config, overrides), Machine.here()
    engine = Backend(backend, workers, address, file.slurm)
    default = Path("runs", Path(config).stem if isinstance(config, str | PathLike) else "study")
    path = default if out is None else Path(out)
    resuming = holds_study(path) and not fresh
    if former_release := get_former_release(read_manifest(path)) if resuming else None:
        _LOG.warning(f"{path} keeps the defaults of release {former_release}. For today's, use --fresh.")
    reported = cells(file, former_release)
    groups = candidates(reported, file.tune) if file.tune else []
    surveyor = Surveyor(machine, engine.remote)
    needs = [surveyor.needs(cell) for cell in reported]
    tuning_needs = [surveyor.needs(candidate) for group in groups for candidate in group]
    if fresh and holds_study(path):
        set_aside(path)

    with claiming(path):
        folder = StudyFolder(path, machine, file.stack, same_code, is_named=out is not None)
        runner = _Runner(folder, engine, surveyor, progress)
        if groups:
            reported = runner.tune(reported, groups, tuning_needs)
            needs = [surveyor.needs(cell) for cell in reported]
        records, jobs = runner.place(reported, needs, "runs")
        folder.save(cells=records, figures=file.figures.model_dump(mode="json", exclude_unset=True))
        tasks, methods = (len({record[key] for record in records}) for key in ("task", "method"))
        runner.run(f"{_counted(methods, 'method')} on {_counted(tasks, 'task')}", jobs)
        return report(path)


@dataclass
class _Runner:
    folder: StudyFolder
    backend: Backend
    surveyor: Surveyor
    progress: bool

    def place(self, cells: list[Cell], needs: list[Needs], stage: str) -> tuple[list[dict], list[Job]]:
        domains = [self.surveyor.domain(cell.config) for cell in cells]
        codes = [Code.of(cell.config, x.spec, x) for cell, x in zip(cells, domains, strict=True)]
        records, jobs = self.folder.place(cells, needs, codes, stage)
        if self.folder.edits and not all(job.done() for job in jobs):
            edits = ", ".join(sorted(self.folder.edits))
            _LOG.warning(f"Changed since the earlier runs: {edits}. They stay on disk, and are not used.")
        if self.folder.has_skipped_unverifiable:
            _LOG.warning(UNVERIFIABLE.format(path=self.folder.path))
        return records, jobs

    def tune(self, reported: list[Cell], groups: list[list[Cell]], needs: list[Needs]) -> list[Cell]:
        folder = self.folder
        records, jobs = self.place([candidate for group in groups for candidate in group], needs, "tuning")
        folder.save()
        self.run(f"Tuning {_counted(len(groups[0]), 'candidate')} of each method on each task", jobs)
        entries = [study_entry(folder.path, folder.manifest, record) for record in records]
        for rivals in by_task(entries).values():
            settle_score(rivals)
        remaining = iter(entries)
        trials = [list(zip(group, remaining, strict=False)) for group in groups]
        choices = [chosen(cell, own) for cell, own in zip(reported, trials, strict=True)]
        folder.save(tuning=[row for _, rows in choices for row in rows])
        return [cell for cell, _ in choices]

    def run(self, title: str, jobs: list[Job]) -> None:
        """The longest go first, so that the workers finish together."""
        waiting = sorted((job for job in jobs if not job.done()), key=_size, reverse=True)
        seeds = sum(len(job.config["seeds"]) for job in jobs)
        _LOG.info(
            f"{title}: {_counted(seeds, 'seed')} in {_counted(len(jobs), 'run')}, {len(waiting):,} to go."
        )
        if waiting:
            with self.backend.start(waiting, self.folder.machine) as submit:
                self._watch({submit(job): job for job in waiting}, jobs)

    def _watch(self, pending: dict[Handle, Job], jobs: list[Job]) -> None:
        total = sum(map(_size, jobs))
        ended = total - sum(map(_size, pending.values()))
        start = ended + sum(job.steps() for job in pending.values())
        with tqdm(
            total=total, initial=start, unit="step", unit_scale=True, disable=not self.progress, smoothing=0
        ) as bar:
            while pending:
                time.sleep(0.25)
                for handle in [handle for handle in pending if handle.done()]:
                    job = pending.pop(handle)
                    ended += _size(job)
                    if error := _error(handle):
                        self.folder.note_error(job, error)
                if self.progress and (not pending or time.time() > bar.last_print_t + 2):
                    bar.set_postfix_str(f"{len(jobs) - len(pending)}/{len(jobs)} runs", refresh=False)
                    bar.n = ended + sum(job.steps() for job in pending.values())
                    bar.last_print_t = time.time()
                    bar.refresh()


def _error(handle: Handle) -> str | None:
    try:
        return handle.result()
    except Exception as error:  # Whatever the engine raises when a worker is lost.
        return f"its worker was lost ({type(error).__name__}). It may have run out of memory."


def _size(job: Job) -> int:
    return job.config["steps"] * len(job.config["seeds"])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
