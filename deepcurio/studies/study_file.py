"""The typed settings of a study, and how its file is read."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from deepcurio.analysis.figure_options import FigureOptions, with_styles_read
from deepcurio.errors import ConfigError
from deepcurio.options import Count, Options, empty_section, validated
from deepcurio.settings import yaml_text
from deepcurio.settings.config import BaseConfig, Seeds
from deepcurio.settings.config_file import located, overridden, parse_override, settings_in

StudySource = str | PathLike[str] | Mapping[str, Any]
FIRST_TUNING_SEED = 1_000_000


def _is_section(value: Any) -> bool:
    """A mapping from numbers, as an environment may take, is one value: a dotted key would make them text."""
    return isinstance(value, Mapping) and bool(value) and all(isinstance(key, str) for key in value)


def _dotted(changes: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in changes.items():
        if _is_section(value) and key != "score":
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _changes(data: Any) -> Any:
    """Nested keys and `key.path=value` lines, as dotted keys. So a mapping merges, and all else replaces."""
    if isinstance(data, list | tuple) and all(isinstance(line, str) for line in data):
        return dict(map(parse_override, data))
    return dict(_dotted(data)) if isinstance(data, Mapping) else empty_section(data)


def _names(data: Any) -> Any:
    """YAML reads the name in `0.1: …` as a number, and the one in `null: …` as nothing."""
    if not isinstance(data, Mapping):
        return empty_section(data)
    named: dict[str, Any] = {}
    for key, value in data.items():
        if (name := "null" if key is None else str(key)) in named:
            raise ConfigError(name, "this stands twice, and one would be lost. Rename one.")
        named[name] = value
    return named


def _environments(data: Any) -> Any:
    if isinstance(data, list | tuple):
        if not all(isinstance(name, str) for name in data):
            raise ValueError("Input should be a list of ids, or a mapping from names to overrides")
        data = {name: name for name in data}
    if not isinstance(data, Mapping):
        return empty_section(data)
    return {name: {"env.id": each} if isinstance(each, str) else each for name, each in _names(data).items()}


def _distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("Input should list each seed once")
    return seeds


Changes = Annotated[dict[str, Any], BeforeValidator(_changes)]
Values = Annotated[list[Any], Field(min_length=1)]
Grid = Annotated[dict[str, Values], BeforeValidator(_changes)]
GridChanges = Annotated[dict[str, Values | None], BeforeValidator(_changes)]


class Score(Options):
    shorthand = "metric"
    metric: str | None = None
    lower_is_better: bool = False


class Tuning(Options):
    seeds: Annotated[Seeds, AfterValidator(_distinct)] = Field(default=())
    """A list, or a count of seeds from 1,000,000 on. The default is 4."""
    grid: Grid = Field(default={})
    """The candidates of every variant: dotted key → values."""
    variants: Annotated[dict[str, GridChanges], BeforeValidator(_names)] = Field(default={})
    """More keys, or other values, for single variants. `null` takes a key out of a variant's grid."""
    trials: Count | None = None
    """How many candidates each variant draws from its grid. `null` tries all."""

    @model_validator(mode="before")
    @classmethod
    def _counted_seeds_lie_apart(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(count := data.get("seeds", 4), int | float | str):
            seeds = validated(StudyFile, {"base": {}, "seeds": count}).seeds or ()
            return {**data, "seeds": [FIRST_TUNING_SEED + seed for seed in seeds]}
        return data

    def grid_of(self, variant: str) -> dict[str, list[Any]]:
        return {key: values for key, values in (self.grid | self.variants.get(variant, {})).items() if values}


class StudyFile(Options):
    base: dict[str, Any]
    """A config, its path, or a shipped name. It may lack what the environments or variants supply."""
    environments: Annotated[dict[str, Changes], BeforeValidator(_environments)] = Field(default={})
    """Name → overrides, or a list of ids. An environment may set its own `score`."""
    variants: Annotated[dict[str, Changes], BeforeValidator(_names)] = Field(default={})
    """Name → overrides. Or the path of a file that holds that mapping, which several studies can share; or
    a list of paths and mappings, in which a later one adds to the variants of earlier ones."""
    grid: Grid = Field(default={})
    """Dotted key → values. Every combination is run and reported."""
    seeds: Annotated[Seeds, AfterValidator(_distinct)] | None = None
    """A count or a list. `null` takes those of `base`."""
    score: Score = Score()
    """A metric, or a mapping with `metric` and `lower_is_better`. `null` takes the evaluation return."""
    tune: Tuning | None = None
    """Chooses each method's settings on other seeds first, with the keys below."""
    stack: Count | None = None
    """The most seeds in one run. `null` takes as many as fit, while leaving no core idle."""
    slurm: Annotated[dict[str, Any], BeforeValidator(empty_section)] = Field(default={})
    """Options of `sbatch`, such as `partition` and `time`."""
    figures: FigureOptions = FigureOptions()


def load_study(source: StudySource, overrides: Sequence[str] = ()) -> StudyFile:
    data = settings_in(source, studies=True)
    home = Path() if isinstance(source, Mapping) else located(Path(source), studies=True).parent
    if "base" not in data and "env" in data:
        raise ConfigError("base", "this is a single run, not a study. Train it, or put it under `base`.")
    return validated(StudyFile, _with_files(overridden(_with_files(data, home), overrides), Path()))


def _with_files(data: dict[str, Any], home: Path) -> dict[str, Any]:
    """The settings, with the content of the files that they name. Those are looked for in `home` first."""
    base, variants = data.get("base"), data.get("variants")
    if isinstance(base, str | PathLike):
        data = data | {"base": settings_in(home / base if (home / base).is_file() else base)}
    elif isinstance(base, BaseConfig):
        data = data | {"base": settings_in(base)}
    if isinstance(variants, str | PathLike | list):
        data = data | {"variants": _joined(variants if isinstance(variants, list) else [variants], home)}
    return data | {"figures": with_styles_read(data.get("figures"), home)}


def _joined(sources: list[Any], home: Path) -> dict[str, Any]:
    """The variants of several files and mappings. Where a name comes again, its overrides are added."""
    variants: dict[str, Any] = {}
    for source in sources:
        if isinstance(source, str | PathLike):
            if not (path := home / source if (home / source).is_file() else Path(source)).is_file():
                remedy = "Name a YAML file beside the study's, or write each variant as `name: {key: value}`."
                raise ConfigError("variants", f"there is no file {str(source)!r}. {remedy}")
            source = yaml_text.parse(path, str(path))
        for name, changes in validated(StudyFile, {"base": {}, "variants": source}).variants.items():
            kept = {key: value for key, value in variants.get(name, {}).items() if key not in changes}
            variants[name] = kept | changes
    return variants
