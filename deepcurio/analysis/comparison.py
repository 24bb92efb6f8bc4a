"""Reads run and study folders as entries to compare. Only a study's own parts are ever joined."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deepcurio.analysis.differences import flattened, varying
from deepcurio.analysis.entry import Entry, SeedGroup, by_task, paying_terms
from deepcurio.analysis.last_tenth import default_metric
from deepcurio.analysis.run import EPISODE_COVERAGE, Run, load_run
from deepcurio.errors import ConfigError, suggest
from deepcurio.storage.migration import migrated_manifest
from deepcurio.values import decoded

STUDY_FORMAT = 3
NO_CURIOSITY = "no curiosity"


@dataclass
class Comparison:
    entries: list[Entry] = field(default_factory=list)
    tuning: list[dict[str, Any]] = field(default_factory=list)
    """A row for each candidate that a study tried."""
    left_out: list[str] = field(default_factory=list)
    """Run folders in a study that its present file does not ask for."""
    unreadable: list[ConfigError] = field(default_factory=list)
    """Why run folders could not even be named as a method on a task."""
    figures: dict[str, Any] = field(default_factory=dict)
    """That section of the studies' files. Where several set a key, the last one's holds."""


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / "study.json").read_bytes())
        newer = manifest["format"] > STUDY_FORMAT
    except ValueError, KeyError, TypeError:
        raise ConfigError(str(folder), "its study.json is damaged, or not ours. Name another.") from None
    if newer:
        raise ConfigError(str(folder), "this study has a newer format. Upgrade deepcurio.")
    return migrated_manifest(manifest)


def study_entry(folder: Path, manifest: dict[str, Any], cell: dict[str, Any]) -> Entry:
    configs = {name: manifest["runs"][name] for name in cell["runs"]}
    parts = [
        SeedGroup(folder / name, config["seeds"], config["steps"], manifest["errors"].get(name))
        for name, config in configs.items()
    ]
    return Entry(cell["method"], cell["task"], decoded(configs[cell["runs"][0]]), parts, dict(cell["score"]))


def load_comparison(paths: Sequence[Path], score: dict[str, Any] | None = None) -> Comparison:
    """`score` takes the place of what the studies say."""
    folders = list({folder.resolve(): folder for path in paths for folder in _folders(path)}.values())
    if not folders:
        raise ConfigError("RUN_OR_STUDY", "there is nothing to compare. Name a run folder or a study folder.")
    studies = [folder for folder in folders if (folder / "study.json").exists()]
    comparison, origins = Comparison(), []
    for folder in studies:
        manifest = read_manifest(folder)
        comparison.entries += [study_entry(folder, manifest, cell) for cell in manifest["cells"]]
        comparison.tuning += manifest["tuning"]
        comparison.figures |= manifest.get("figures", {})
        comparison.left_out += [name for name in manifest["unused"] if (folder / name).exists()]
        origins += [folder] * len(manifest["cells"])
    loose = []
    for folder in (folder for folder in folders if folder not in studies):
        try:
            loose.append(load_run(folder))
        except ConfigError as error:
            comparison.unreadable.append(error)
    comparison.entries += _loose_entries(loose)
    if not comparison.entries:
        unplanned = ConfigError(
            "RUN_OR_STUDY", "this study has no runs to report yet. Run its command again."
        )
        raise next(iter(comparison.unreadable), unplanned)
    _tell_apart(comparison.entries, origins + [run.path for run in loose])
    for entries in by_task(comparison.entries).values():
        settle_score(entries, score)
    return comparison


def settle_score(entries: list[Entry], asked: dict[str, Any] | None = None) -> None:
    """Give one task's entries one score: the one asked for, or else their study's, or else the default."""
    evaluated = all(entry.config["evaluation"]["episodes"] for entry in entries)
    automatic = default_metric(evaluated, [run for entry in entries for run in entry.last_tenths])
    score = {"metric": None, "lower_is_better": False} | (asked or entries[0].score)
    score["metric"] = score["metric"] or automatic
    logged = [entry.logged for entry in entries if entry.finished]
    if logged and not any(score["metric"] in names for names in logged):
        remedy = suggest(score["metric"], logged[0])
        raise ConfigError("score", f"no run on {entries[0].task} logged {score['metric']!r}. {remedy}")
    continuing = any(run.info["continuing"] for entry in entries for run in entry.runs)
    per_episode = any(part.has_episode_coverage for entry in entries for part in entry.groups)
    for entry in entries:
        entry.score, entry.continuing = score, continuing
        entry.coverage_column = EPISODE_COVERAGE if per_episode else "env/coverage"


def _folders(path: Path) -> Iterator[Path]:
    """The run or study at `path`, or else those directly inside it."""
    if path.name in ("report", "report.html") and not _is_result(path):
        return  # `runs/*` also matches an earlier report.
    found = [path] if _is_result(path) else sorted(filter(_is_result, path.glob("*")))
    if not found:
        raise ConfigError(str(path), "this is no run or study. Name a folder with run.json or study.json.")
    yield from found


def _is_result(path: Path) -> bool:
    return (path / "study.json").is_file() or (path / "run.json").is_file()


def _loose_entries(runs: list[Run]) -> Iterator[Entry]:
    """A run's method is its paying terms. Its task is its environment, and what sets that apart."""
    envs = flattened([_task_settings(run.config["env"]) for run in runs])
    namesakes: dict[str, list[dict[str, str]]] = {}
    for env in envs:
        namesakes.setdefault(env["id"], []).append(env)
    telling = {name: varying(group) for name, group in namesakes.items()}
    for run, env in zip(runs, envs, strict=True):
        task = ", ".join([env["id"], *(f"{key}={env[key]}" for key in telling[env["id"]] if key in env)])
        part = SeedGroup(run.path, run.config["seeds"], run.config["steps"], run=run)
        yield Entry(" + ".join(paying_terms(run.config)) or NO_CURIOSITY, task, run.config, [part])


def _task_settings(env: dict[str, Any]) -> dict[str, Any]:
    """Without those that change only how a task is run or encoded. They are listed among the differences."""
    wrappers = [each for each in env["wrappers"] if not each["name"].endswith("FlattenObservation")]
    return env | dict.fromkeys(("copies", "workers", "exact_inputs")) | {"wrappers": wrappers}


def _tell_apart(entries: list[Entry], origins: list[Path]) -> None:
    """Namesakes on one task get the name of their folder, or if that is alike too, its path."""
    methods = [entry.method for entry in entries]
    for naming in (lambda folder: folder.resolve().name, str):
        counts = Counter((entry.task, entry.method) for entry in entries)
        for entry, method, origin in zip(entries, methods, origins, strict=True):
            if counts[entry.task, entry.method] > 1:
                entry.method = f"{method} ({naming(origin)})"
