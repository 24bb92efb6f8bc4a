"""How a report's figures and its LaTeX table look: the `figures` section of a study."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from deepcurio.errors import ConfigError, suggest
from deepcurio.options import Number, Options, empty_section, validated

PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
"""The point is TeX's, in which `\\the\\columnwidth` is printed."""


def _inches(width: Any) -> Any:
    if not isinstance(width, str):
        return width
    if not (length := re.fullmatch(rf"\s*(\d*\.?\d+)\s*({'|'.join(PER_INCH)})?\s*", width)):
        raise ValueError("Input should be inches, or a length such as 8.5cm or 241pt")
    return float(length[1]) / PER_INCH[length[2] or "in"]


def _drawable(width: float) -> float:
    if not 2 <= width <= 30:
        raise ValueError("Input should be from 2 to 30 inches, or have a unit, as in 241pt")
    return width


def _text(name: Any) -> Any:
    """YAML reads the name `0.1` as a number, and `null` as nothing."""
    return "null" if name is None else str(name) if isinstance(name, int | float) else name


def _listed(data: Any) -> Any:
    return data if isinstance(data, list | tuple) else [] if data is None else [data]


def _known_style(style: Any) -> Any:
    import matplotlib.style  # A slow import, which a study without a style does not wait for.

    if isinstance(style, str) and style not in (names := ["default", *matplotlib.style.available]):
        raise ValueError(f"Input should be a file or a style of matplotlib ({suggest(style, names)})")
    if not isinstance(style, str | Mapping):
        raise ValueError("Input should be a style's name, a file, or a mapping of matplotlib's settings")
    for key, value in style.items() if isinstance(style, Mapping) else ():
        if key not in matplotlib.rcParams:
            raise ConfigError(key, f"matplotlib has no such setting. {suggest(key, matplotlib.rcParams)}")
        try:
            matplotlib.RcParams({key: value})
        except (TypeError, ValueError) as error:
            raise ConfigError(key, f"matplotlib refuses {value!r} ({error}). Correct it.") from None
    return style


Name = Annotated[str, BeforeValidator(_text)]
Style = Annotated[Any, AfterValidator(_known_style)]


class FigureOptions(Options):
    labels: Annotated[dict[Name, Name], BeforeValidator(empty_section)] = Field(default={})
    """The name of a method, task, metric or grid key → what the figures and the LaTeX table call it."""
    order: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = ()
    """Methods and tasks that come first, in this order."""
    width: Annotated[Number, BeforeValidator(_inches), AfterValidator(_drawable)] = 7.0
    """Of every figure, in inches, or with a unit: `8.5cm`, `241pt`."""
    style: Annotated[tuple[Style, ...], BeforeValidator(_listed)] = ()
    """A matplotlib style's name, an `.mplstyle` file, a mapping of settings, or a list of those."""


class _Section(Options):
    figures: FigureOptions


def figure_options(figures: Mapping[str, Any]) -> FigureOptions:
    return validated(_Section, {"figures": with_styles_read(figures, Path())}).figures


def with_styles_read(figures: Any, home: Path) -> Any:
    """The section with each style file's settings in place of its path, so that a study folder is whole."""
    if not (isinstance(figures, Mapping) and figures.get("style")):
        return figures
    return {**figures, "style": [_read(style, home) for style in _listed(figures["style"])]}


def _read(style: Any, home: Path) -> Any:
    import matplotlib
    from cycler import Cycler

    paths = [home / style, Path(style)] if isinstance(style, str | PathLike) else []
    if not (path := next(filter(Path.is_file, paths), None)):
        return style
    try:
        settings = matplotlib.rc_params_from_file(path, fail_on_error=True, use_default_template=False)
    except ValueError as error:
        raise ConfigError("figures.style", f"matplotlib cannot read {path} ({error}). Correct it.") from None
    return {key: repr(value) if isinstance(value, Cycler) else value for key, value in settings.items()}
