"""Configs as files: find, read, override, validate, write."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from deepcurio.analysis.run import load_run
from deepcurio.errors import ConfigError, suggest
from deepcurio.options import validated
from deepcurio.settings import yaml_text
from deepcurio.settings.config import AnyConfig, BaseConfig, Config, TabularConfig
from deepcurio.storage.migration import fill_former_defaults, with_former_terms
from deepcurio.values import to_builtin_containers

ConfigSource = str | PathLike[str] | Mapping[str, Any] | BaseConfig


def shipped_configs(studies: bool = False) -> dict[str, Path]:
    """The run configs, or the studies, that come with the package, under names such as `cartpole/dqn`.

    A file whose name begins with `_` is a part that several of them share.
    """
    root = Path(str(files("deepcurio.configs")))
    paths = sorted(path for path in root.rglob("[!_]*.yaml") if (path.parent.name == "studies") == studies)
    return {path.relative_to(root).with_suffix("").as_posix(): path for path in paths}


def load_config(source: ConfigSource, overrides: Sequence[str] = ()) -> AnyConfig:
    """Validate a file, a shipped name, a mapping or a typed config, after `key.path=value` overrides."""
    data = overridden(settings_in(source), overrides)
    kinds: dict[str, type[AnyConfig]] = {"neural": Config, "tabular": TabularConfig}
    if (agent := str(data.get("agent", "neural"))) not in kinds:
        raise ConfigError("agent", f"there is no {agent!r}. {suggest(agent, kinds)}")
    if "base" in data:
        raise ConfigError("base", "this is a study, not a single run. Use the command `study`.")
    return validated(kinds[agent], data)


def load_for_training(written: dict[str, Any], former_release: str | None) -> AnyConfig:
    """Validate the user's settings. Omitted keys get the defaults of `former_release`, if one is given."""
    if not former_release:
        return load_config(written)
    if former_release == "0.3":
        written = written | {"curiosity": with_former_terms(written.get("curiosity"))}
    config = load_config(written)
    explicit = config.model_dump(exclude_unset=True)
    return load_config(fill_former_defaults(config.model_dump(), former_release, explicit))


def settings_in(source: ConfigSource, studies: bool = False) -> dict[str, Any]:
    """The keys and values as they are written, unchecked."""
    if isinstance(source, BaseConfig):
        return source.model_dump()
    if isinstance(source, Mapping):
        yaml_text.check_size(source, "config")
        return to_builtin_containers(source)
    path = located(Path(source), studies)
    if not isinstance(data := yaml_text.parse(path, str(path)), dict):
        least = "`base`" if studies else "`env: {id: ...}` and `steps`"
        raise ConfigError(str(path), f"this holds no settings. Give at least {least}.")
    return _as_saved(path, data)


def _as_saved(path: Path, data: dict[str, Any]) -> dict[str, Any]:
    """The config.yaml that an earlier release wrote into a run folder means what it meant then."""
    with suppress(ConfigError):
        if path.name == "config.yaml":
            run = load_run(path.parent)
            return fill_former_defaults(data, run.info["defaults"]) if "settings" in run.info else run.config
    return data


def located(path: Path, studies: bool = False) -> Path:
    if path.is_file():
        return path
    shipped, name = shipped_configs(studies), path.as_posix().removeprefix("configs/").removesuffix(".yaml")
    if name not in shipped:
        raise ConfigError(str(path), f"no such file or shipped config. {suggest(name, shipped)}")
    return shipped[name]


def overridden(data: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    for key, value in map(parse_override, overrides):
        data = assigned(data, key, value)
    return data


def parse_override(override: str) -> tuple[str, Any]:
    key, equals, value = override.partition("=")
    if not (key and equals):
        raise ConfigError(override, "this is no override. Write key.path=value, with no spaces.")
    return key, yaml_text.parse(value, key)


def assigned(data: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """A copy of `data` with `value` at a dotted key."""
    return _assigned(data, key.split("."), value, key)


def dump_config(config: BaseConfig) -> str:
    """YAML with every setting, which `load_config` reads back as the same config."""
    return yaml_text.dump(config.model_dump(mode="json"))


def _assigned(section: Any, path: list[str], value: Any, key: str) -> Any:
    """A copy of `section` with `value` at `path`. Copies leave alone what a YAML anchor shares."""
    if not path:
        return value
    head, *rest = path
    if isinstance(section, list | tuple):
        if not head.isdecimal() and len(section) == 1:
            head, rest = "0", path
        if not head.isdecimal() or int(head) >= len(section):
            raise ConfigError(key, f"'{head}' meets a list. Give a position, from 0 to {len(section) - 1}.")
        entries = [_assigned(x, rest, value, key) if at == int(head) else x for at, x in enumerate(section)]
        return tuple(entries) if isinstance(section, tuple) else entries
    if head == "0":
        return _assigned([section], path, value, key)
    if isinstance(section, str):
        section = {"name": section}
    if not isinstance(section, Mapping | None):
        raise ConfigError(key, f"'{head}' meets the plain value {section!r}. Override its whole section.")
    return {**(section or {}), head: _assigned((section or {}).get(head), rest, value, key)}
