"""A study's folder, and `study.json`, which says which run holds which seeds. `analysis` reads it."""

import json
import math
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from deepcurio.analysis.comparison import STUDY_FORMAT, read_manifest
from deepcurio.analysis.run import load_run
from deepcurio.errors import ConfigError
from deepcurio.naming import slug
from deepcurio.records.code import Code
from deepcurio.records.destination import accept_code, holds_run
from deepcurio.records.source_files import digest
from deepcurio.settings.config import AnyConfig
from deepcurio.settings.config_file import load_config
from deepcurio.storage.files import replacing
from deepcurio.storage.locks import LOCK_FILES
from deepcurio.storage.migration import CURRENT_DEFAULTS
from deepcurio.studies.cells import Cell
from deepcurio.studies.job import Job
from deepcurio.studies.needs import PROCESS_BYTES, Machine, Needs
from deepcurio.studies.worker_code import serialize_code


class StudyFolder:
    """Once seeds have a run they keep it, so a study resumes on any machine, and may grow or be renamed."""

    def __init__(
        self, path: Path, machine: Machine, stack: int | None, same_code: bool = False, is_named: bool = True
    ) -> None:
        """`is_named` is whether the user gave `path`. If not, runs of unverifiable code are not reused."""
        self.is_named, self.has_skipped_unverifiable = is_named, False
        self.path, self.machine, self.stack, self.same_code = path, machine, stack, same_code
        earlier: dict[str, Any] = {"runs": {}, "defaults": CURRENT_DEFAULTS}
        if (path / "study.json").exists():
            earlier = read_manifest(path)
        self.runs = {name: config for name, config in earlier["runs"].items() if holds_run(path / name)}
        self.manifest: dict[str, Any] = {"format": STUDY_FORMAT, "defaults": earlier["defaults"]}
        self.manifest |= {"runs": self.runs, "errors": {}, "cells": [], "tuning": [], "unused": []}
        self.saved = {name: load_run(path / name) for name in self.runs}
        self.used: set[str] = set()
        self.edits: set[str] = set()
        """What has been edited since some of the runs were trained, so that they are no longer used."""
        self.alike: dict[str, list[str]] = {}
        for name, config in self.runs.items():
            with suppress(ConfigError):  # It names a part of the user's that is gone.
                self.alike.setdefault(_identity(load_config(config)), []).append(name)

    def place(
        self, cells: list[Cell], needs: list[Needs], codes: list[Code], stage: str
    ) -> tuple[list[dict], list[Job]]:
        """Find or plan runs for each cell's seeds. Returns each cell's record, and the jobs."""
        configs = [_single_threaded(cell.config) for cell in cells]
        lengths = {(_identity(config), config.steps) for config in configs}
        records = []
        jobs: dict[str, Job] = {}
        for cell, config, need, code in zip(cells, configs, needs, codes, strict=True):
            names = self._reused(config, code, lengths)
            held = {seed for name in names for seed in self.runs[name]["seeds"]}
            for seeds in self._stacks([seed for seed in config.seeds if seed not in held], need, len(cells)):
                names.append(self._added(stage, cell, config.model_copy(update={"seeds": seeds})))
            score = cell.score.model_dump()
            records.append({"task": cell.task, "method": cell.method, "score": score, "runs": names})
            jobs |= {name: self._job(name, need, code) for name in names}
        self.used |= jobs.keys()
        return records, list(jobs.values())

    def save(self, **entries: Any) -> None:
        self.manifest |= entries | {"unused": [name for name in self.runs if name not in self.used]}
        with replacing(self.path / "study.json") as file:
            file.write(json.dumps(self.manifest).encode())
        (self.path / "logs").mkdir(exist_ok=True)

    def note_error(self, job: Job, error: str) -> None:
        self.manifest["errors"][job.path.relative_to(self.path.resolve()).as_posix()] = error
        self.save()

    def _reused(self, config: AnyConfig, code: Code, lengths: set[tuple[str, int]]) -> list[str]:
        """The runs that serve this config and code. A shorter run is extended."""
        identity, edits = _identity(config), dict[str, list[str]]()
        for name in reversed(self.alike.get(identity, [])):
            steps = self.runs[name]["steps"]
            if steps == config.steps or (steps < config.steps and (identity, steps) not in lengths):
                if name not in self.saved:
                    edits[name] = []
                elif code.is_verifiable or self.is_named or self.same_code:
                    edits[name] = code.find_changes(self.saved[name])
                else:
                    self.has_skipped_unverifiable = True
        usable = [name for name in edits if not edits[name]]
        if self.same_code:
            usable += [name for name in edits if edits[name]]
        else:
            self.edits.update(*edits.values())
        poolable = [name for name in usable if name not in self.saved or code.poolable_with(self.saved[name])]
        older = [name for name in usable if name not in poolable]
        names = self._covering(config, poolable) or self._of_earlier_release(config, older)
        for name in names:
            self.runs[name]["steps"] = config.steps
            if name in self.saved:
                accept_code(self.saved[name], code, edits[name])
        return names

    def _covering(self, config: AnyConfig, candidates: list[str]) -> list[str]:
        """The first candidates that hold only seeds of the config, and none twice."""
        names, missing = [], set(config.seeds)
        for name in candidates:
            if missing >= set(self.runs[name]["seeds"]):
                names.append(name)
                missing -= set(self.runs[name]["seeds"])
        return sorted(names, key=lambda name: config.seeds.index(self.runs[name]["seeds"][0]))

    def _of_earlier_release(self, config: AnyConfig, candidates: list[str]) -> list[str]:
        """Runs that no new seed may join serve if they hold all the seeds, and were all trained alike."""
        names = self._covering(config, candidates)
        runs = [self.saved[name] for name in names]
        whole = sum(len(run.config["seeds"]) for run in runs) == len(config.seeds)
        histories = {repr([each["revisions"] for each in run.sittings]) for run in runs}
        alike = len(runs) == 1 or (len(histories) == 1 and all(run.has_done(config.steps) for run in runs))
        return names if whole and alike else []

    def _stacks(self, seeds: list[int], needs: Needs, cells: int) -> list[tuple[int, ...]]:
        """As few as fit in memory, but enough to fill the machine. The back end has no say in it."""
        if not seeds:
            return []
        stacks = math.ceil(len(seeds) / (self.stack or self.machine.seeds_that_fit(needs)))
        if not self.stack:
            filling = math.ceil(self.machine.slots(needs) / cells)
            stacks = max(stacks, min(filling, len(seeds) // needs.fewest_seeds))
        return [tuple(part.tolist()) for part in np.array_split(seeds, stacks)]

    def _added(self, stage: str, cell: Cell, config: AnyConfig) -> str:
        settings = digest(config.model_dump_json())[:8]
        stem = f"{stage}/{slug(cell.task)}/{slug(cell.method)}-{config.seeds[0]}-{settings}"
        # One with these settings may have been extended since, or have had other code.
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        name = next(name for name in names if name not in self.runs)
        self.runs[name] = config.model_dump(mode="json")
        self.alike.setdefault(_identity(config), []).append(name)
        return name

    def _job(self, name: str, needs: Needs, code: Code) -> Job:
        config, root = self.runs[name], self.path.resolve()
        memory = PROCESS_BYTES + len(config["seeds"]) * needs.seed_bytes
        log = root / "logs" / f"{Path(name).name}.txt"
        return Job(root / name, config, needs.cores, needs.gpu, memory, Path.cwd(), log, serialize_code(code))


def holds_study(path: Path) -> bool:
    """A folder that holds anything else is refused."""
    names = {file.name for file in path.iterdir()} if path.is_dir() else set()
    if "study.json" not in names and (names - {*LOCK_FILES, "study.tmp"} or path.is_file()):
        cause = f"{path} holds something that is no study, and is never overwritten."
        raise ConfigError("--out", f"{cause} Name a new folder.")
    return "study.json" in names


def _single_threaded(config: AnyConfig) -> AnyConfig:
    """Unless it says otherwise: the other cores have jobs of their own."""
    return config.model_copy(update={"threads": config.threads or 1}) if config.agent == "neural" else config


def _identity(config: AnyConfig) -> str:
    return json.dumps(config.model_dump(mode="json", exclude={"steps", "seeds"}), sort_keys=True)
