"""Spells a study out: a checked config for each method on each task, and for each candidate in tuning."""

import json
import math
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from deepcurio.analysis.evaluation_policy import describe_evaluation_policy, find_policy_groups
from deepcurio.errors import ConfigError, suggest
from deepcurio.options import validated
from deepcurio.settings.config import AnyConfig
from deepcurio.settings.config_file import (
    assigned,
    dump_config,
    load_for_training,
)
from deepcurio.studies.study_file import Score, StudyFile, Tuning

MOST_CONFIGS = 5000


@dataclass(frozen=True)
class Cell:
    task: str
    method: str
    variant: str
    score: Score
    written: dict[str, Any]
    """The settings before defaults, so that a change of module can still bring its own."""
    config: AnyConfig
    tuned: dict[str, Any] = field(default_factory=dict)
    former_release: str | None = None
    """The earlier release under which its study began, and whose defaults it keeps."""

    @property
    def name(self) -> str:
        return f"{self.method} on {self.task}"


def cells(study: StudyFile, former_release: str | None = None) -> list[Cell]:
    """Later settings win: base, environment, variant, grid. A grid's `env` keys tell tasks apart."""
    grid = dict(study.grid)
    seeds = grid.pop("seeds", None) or study.seeds
    environments, variants = study.environments or {"": {}}, study.variants or {"": {}}
    if (count := len(environments) * len(variants) * _size(grid) * _most_candidates(study)) > MOST_CONFIGS:
        cause = f"this study has {count:,} configs, above the limit of {MOST_CONFIGS:,}."
        raise ConfigError("grid", f"{cause} List fewer values, or split it.")
    found: dict[tuple[str, str], Cell] = {}
    applied: set[str] = set()
    for (environment, around), (variant, changes) in product(environments.items(), variants.items()):
        with blaming(" on ".join(filter(None, [variant, environment]))):
            around = dict(around)
            score = validated(StudyFile, {"base": {}, "score": around.pop("score", study.score)}).score
            written = _changed(study.base, around, changes, {"seeds": seeds} if seeds else {})
            for point in _points(grid):
                point, config = _applied(written, point, former_release)
                applied |= point.keys()
                of_env = {key: value for key, value in point.items() if key.partition(".")[0] == "env"}
                others = {key: value for key, value in point.items() if key not in of_env}
                task = _label(
                    environment or config.env.id, {k: v for k, v in of_env.items() if k != "env.id"}
                )
                method = _label(variant, others) or "base"
                cell = Cell(
                    task, method, variant, score, _changed(written, point), config, {}, former_release
                )
                if (first := found.setdefault((task, method), cell)) is not cell and dump_config(
                    first.config
                ) != dump_config(config):
                    raise ConfigError(
                        "grid", f"two configs are both named {cell.name}. Name them as variants."
                    )
    _check_applied("grid", grid.keys() - applied)
    return list(found.values())


def candidates(reported: list[Cell], tune: Tuning) -> list[list[Cell]]:
    """For each cell, the configs that it may choose among, on the tuning seeds. All get equally many."""
    variants = dict.fromkeys(cell.variant for cell in reported)
    for name in tune.variants.keys() - variants:
        raise ConfigError(f"tune.variants.{name}", f"there is no such variant. {suggest(name, variants)}")
    if shared := set(tune.seeds) & {seed for cell in reported for seed in cell.config.seeds}:
        raise ConfigError("tune.seeds", f"seed {min(shared)} is also reported. Tune on seeds of their own.")
    groups = [_candidates(cell, tune) for cell in reported]
    keys = {key for name in variants for key in tune.grid_of(name)}
    _check_applied("tune", keys.difference(*(each.tuned for group in groups for each in group)))
    fewest, most = min(groups, key=len), max(groups, key=len)
    if len(fewest) < (tune.trials or len(most)):
        wanted = f"tune.trials is {tune.trials}" if tune.trials else f"{most[0].name} has {len(most)}"
        remedy = "For an equal budget, give it more under tune.variants, or set a lower tune.trials."
        raise ConfigError("tune", f"{fewest[0].name} has {len(fewest)} candidates, but {wanted}. {remedy}")
    drawn = [sorted(random.Random(0).sample(range(len(g)), tune.trials or len(g))) for g in groups]
    return [[group[at] for at in places] for group, places in zip(groups, drawn, strict=True)]


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Say which of a study's configs is at fault."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(error.key, error.problem + f" (In {name}.)" * bool(name)) from None


def _candidates(cell: Cell, tune: Tuning) -> list[Cell]:
    grid = tune.grid_of(cell.variant)
    for key in grid.keys() & {"steps", "seeds", "env.id"}:
        raise ConfigError(f"tune.grid.{key}", "tuning this would make the comparison unfair. Remove it.")
    found: dict[str, Cell] = {}
    with blaming(f"the tuning of {cell.name}"):
        for point in _points(grid):
            point, config = _applied(cell.written | {"seeds": tune.seeds}, point, cell.former_release)
            found.setdefault(dump_config(config), replace(cell, config=config, tuned=point))
        if not cell.former_release:  # A study that an earlier release began resumes as it was planned.
            _validate_tuning_policies(list(found.values()))
    return list(found.values())


def _validate_tuning_policies(candidates: list[Cell]) -> None:
    """Candidates are ranked against each other, so their scores must come from one evaluation policy."""
    configs, metric = [cell.config for cell in candidates], candidates[0].score.metric
    is_evaluated = metric.startswith("eval/") if metric else all(x.evaluation.episodes for x in configs)
    groups = find_policy_groups(describe_evaluation_policy(x.model_dump(mode="json")) for x in configs)
    if is_evaluated and len(groups) > 1:
        cause = f"the candidates are evaluated with different policies ({'; '.join(groups)})."
        hint = "Make them separate variants, or set `score` to a training metric such as train/return."
        raise ConfigError("tune.grid", f"{cause} {hint}")


def _check_applied(grid: str, idle: set[str]) -> None:
    if idle:
        cause = f"no config has curiosity, so {min(idle)} would change nothing."
        raise ConfigError(grid, f"{cause} Give a variant some, or remove the key.")


def _applied(
    written: dict[str, Any], point: dict[str, Any], former_release: str | None
) -> tuple[dict[str, Any], AnyConfig]:
    """The config at a point of a grid. A term's settings pass by a config that has no term."""
    within = {key: value for key, value in point.items() if key.startswith("curiosity.")}
    others = {key: value for key, value in point.items() if key not in within}
    if not _changed(written, others).get("curiosity") and "curiosity.name" not in within:
        point = others
    written = _changed(written, point)
    return point, load_for_training(written, former_release)


def _changed(written: dict[str, Any], *layers: Mapping[str, Any]) -> dict[str, Any]:
    for layer in layers:
        for key, value in layer.items():
            written = assigned(written, key, value)
    return written


def _points(grid: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    keys = sorted(grid, key=lambda key: key.count("."))  # A section comes before the keys within it.
    return (dict(zip(keys, values, strict=True)) for values in product(*map(grid.get, keys)))  # type: ignore[arg-type]


def _label(name: str, point: dict[str, Any]) -> str:
    return ", ".join(filter(None, [name, described(point)]))


def described(point: dict[str, Any]) -> str:
    return ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"
        for key, value in point.items()
    )


def _size(grid: dict[str, list[Any]]) -> int:
    return math.prod(map(len, grid.values()))


def _most_candidates(study: StudyFile) -> int:
    tune = study.tune
    return max(_size(tune.grid_of(name)) for name in ["", *tune.variants]) if tune else 1
