"""Writes the tables at the end of docs/config.md from the code: python docs/make_config_reference.py"""

import ast
import inspect
import json
import textwrap
from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from deepcurio import registry
from deepcurio.controllers import Controller
from deepcurio.curiosity import CuriosityModule
from deepcurio.networks.encoders import Encoder
from deepcurio.networks.learner import LearnerOptions
from deepcurio.options import Options
from deepcurio.predictors.base import Predictor, PredictorOptions
from deepcurio.rewards.pairings import pairings
from deepcurio.rewards.shaping import ShapingOptions
from deepcurio.rewards.term_options import TermOptions
from deepcurio.settings.config import Config
from deepcurio.settings.tabular_options import TabularController, TabularPredictor
from deepcurio.studies.study_file import StudyFile, Tuning

PAGE = Path(__file__).with_name("config.md")
MARK = "<!-- What follows is written by docs/make_config_reference.py. -->\n"


def meaning(model: type[Options], name: str) -> str:
    """A field's docstring. Pydantic could collect these, but every start of a run would wait for it."""
    owner = next(kind for kind in model.__mro__ if name in inspect.get_annotations(kind))
    for field, below in pairwise(_statements(owner)):
        match field, below:
            case ast.AnnAssign(ast.Name(found)), ast.Expr(ast.Constant(text)) if found == name:
                return text
    return ""


@cache
def _statements(kind: type) -> list[ast.stmt]:
    return ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body


def rows(model: type[Options], skip: Collection[str] = (), prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if name in skip:
            continue
        kind, text = field.annotation, " ".join(meaning(model, name).split()).replace("|", r"\|")
        if kind is not LearnerOptions and isinstance(kind, type) and issubclass(kind, Options) and not text:
            yield from rows(kind, LearnerOptions.model_fields, f"{prefix}{name}.")
            continue
        default = f"`{json.dumps(field.default)}`".replace('"', "") if _is_plain(field.default) else ""
        if get_origin(kind) is Literal and len(get_args(kind)) > 1:
            default += " (or " + ", ".join(f"`{x}`" for x in get_args(kind) if x != field.default) + ")"
        yield f"| `{prefix}{name}` | {default} | {text} |"


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int | float | tuple | dict | None)


def _kept(field: FieldInfo, predictor: type[Predictor], key: str) -> bool:
    return predictor.trained and predictor.Options.model_fields[key].default == field.default


def title(part: type) -> str:
    return "`" + "`, `mode: ".join(registry.spelling(part).values()) + "`"


def sections() -> Iterator[tuple[str, list[str]]]:
    yield "A run", [*rows(Config)]
    for name, (controller,) in registry.shipped(Controller).items():
        common = LearnerOptions.model_fields.keys() - inspect.get_annotations(controller.Options).keys()
        yield f"The controller `{name}`", [*rows(controller.Options, common, "controller.")]
    yield "Every network: `controller`, `predictor` and `estimator`", [*rows(LearnerOptions)]
    for name, (encoder,) in registry.shipped(Encoder).items():
        yield f"The encoder `{name}`", [*rows(encoder.Options)]
    yield "A curiosity term", [*rows(TermOptions)]
    for module in chain(*registry.shipped(CuriosityModule).values()):
        yield title(module), [*rows(module.Options, ["mode"])]
    yield "Every trained predictor", [*rows(PredictorOptions, LearnerOptions.model_fields)]
    for predictor in chain(*registry.shipped(Predictor).values()):
        common = [k for k, field in PredictorOptions.model_fields.items() if _kept(field, predictor, k)]
        yield f"The predictor {title(predictor)}", [*rows(predictor.Options, ["mode", *common])]
    tabular = [*rows(TabularController, prefix="controller."), *rows(TabularPredictor, prefix="predictor.")]
    yield "With `agent: tabular`", tabular
    yield "`shaping`", [*rows(ShapingOptions)]
    yield "A study", [*rows(StudyFile), *rows(Tuning, prefix="tune.")]


def pairing_table() -> str:
    lines = ["| module | runs on |", "|---|---|"]
    for module, found in groupby(pairings(), lambda pairing: pairing.module):
        names = [title(each.predictor).replace("`, `mode:", "") + "†" * each.looks_ahead for each in found]
        lines.append(f"| {title(module)} | {', '.join(names)} |")
    note = "A predictor's second word is its `mode`, and † marks the pairings that can look ahead."
    return "\n".join(["", "### Which module runs on which predictor", "", note, "", *lines, ""])


def page() -> str:
    header = "| key | default | meaning |\n|---|---|---|\n"
    tables = "".join(
        f"\n### {name}\n\n{header}" + "\n".join(body) + "\n" for name, body in sections() if body
    )
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + pairing_table() + tables


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
