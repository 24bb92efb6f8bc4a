"""The base of every section of a config, and the types of their values."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from os import PathLike
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    create_model,
    model_validator,
)

from deepcurio.errors import ConfigError, suggest
from deepcurio.values import decoded, encoded


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def empty_section(data: Any) -> Any:
    """YAML reads a section with no keys as null."""
    return {} if data is None else data


def _as_reloaded(kwargs: Any) -> Any:
    try:
        return decoded(encoded(empty_section(kwargs)))
    except TypeError as error:
        raise ValueError("Input should have a list under `$tuple`, `$array` or `$items`") from error


Kwargs = Annotated[dict[str, Any], BeforeValidator(_as_reloaded), PlainSerializer(lambda x: encoded(x))]
"""They are saved and read back at once, so that a reopened run has those that were trained with."""
_NUMBER = BeforeValidator(_not_boolean)
Number = Annotated[float, _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]
NonNegative = Annotated[float, Field(ge=0), _NUMBER]
Share = Annotated[float, Field(ge=0, le=1), _NUMBER]
Count = Annotated[int, Field(ge=1, le=10**9), _NUMBER]
Whole = Annotated[int, Field(ge=0, le=10**9), _NUMBER]


class Options(BaseModel):
    """Typed, immutable settings. A field's docstring is its entry in the config reference."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        ser_json_inf_nan="constants",
        validate_default=True,
    )

    shorthand: ClassVar[str | None] = None
    """The key that plain text sets, where it stands in place of the whole section."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if cls.shorthand and isinstance(data, str | PathLike):
            return {cls.shorthand: data}
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ConfigError(str(key), f"unknown key. {cls._remedy(key)}")
        return empty_section(data)

    @classmethod
    def _remedy(cls, key: str) -> str:
        for name, field in cls.model_fields.items():
            kind = type(field.default) if isinstance(field.default, Options) else field.annotation
            if key in getattr(kind, "model_fields", ()):
                return f"Did you mean '{name}.{key}'?"
        return suggest(key, cls.model_fields)


class EmptyOptions(Options):
    """The default `Options` of a component. As a subclass, it can precede any other among a class's bases."""


class Named(Options):
    name: str
    """A shipped name, or an import path such as `my_file:MyClass`."""


def section(data: Any) -> dict[str, Any]:
    """The keys of a section that may be given as just a name."""
    if isinstance(data, Options):
        return data.model_dump()
    if not isinstance(data, str | Mapping):
        raise ValueError("Input should be a name, or a mapping with `name`")
    return {"name": data} if isinstance(data, str) else dict(data)


def dotted(settings: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Settings in JSON's types, by their dotted keys. A list of numbers, or `null`, stands as text."""
    if isinstance(settings, list) and any(isinstance(each, dict) for each in settings):
        settings = dict(enumerate(settings))
    if isinstance(settings, dict):
        for key, each in settings.items():
            yield from dotted(each, (*path, str(key)))
    else:
        yield ".".join(path), settings if isinstance(settings, str | int | float) else json.dumps(settings)


@cache
def merged(common: type[Options], particular: type[Options]) -> Any:
    """One model with the keys of both, in which the defaults of `particular` win."""
    bases = (common,) if issubclass(common, particular) else (particular, common)
    return create_model(common.__name__, __base__=bases)


def reject_reserved_keys(component: Any, reserved: Iterable[str], owner: str) -> None:
    """`component.Options` shares a config section with the `reserved` keys, which `owner` would apply too."""
    for key in sorted(component.Options.model_fields.keys() & reserved):
        cause = f"{component.__name__}.Options defines {key!r}, which is a reserved key of {owner}."
        raise ConfigError(key, f"{cause} Rename that option.")


def validated[Model: BaseModel](kind: type[Model], data: Mapping[str, Any]) -> Model:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise _explained(error, data) from None


def _explained(error: ValidationError, data: Mapping[str, Any]) -> ConfigError:
    """The first problem, as one line that names the key as the user wrote it."""
    first = error.errors()[0]
    path = [str(part) for part in first["loc"]]
    if path[:2] == ["curiosity", "0"] and not isinstance(data["curiosity"], list | tuple):
        del path[1]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, ConfigError):
        return ConfigError(".".join([*path, cause.key]), cause.problem)
    if first["type"] == "missing":
        return ConfigError(".".join(path), "this is required, but missing. Add it.")
    wanted = dict.fromkeys(("model_type", "dict_type"), "should be a mapping of keys to values")
    wanted |= dict.fromkeys(("tuple_type", "list_type"), "should be a list")
    problem = wanted.get(first["type"], str(cause or first["msg"]).removeprefix("Input "))
    return ConfigError(".".join(path), f"{problem}, but is {first['input']!r:.80}.")
