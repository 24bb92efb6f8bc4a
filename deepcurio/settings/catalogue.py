"""What `deepcurio list` prints."""

from itertools import chain
from pathlib import Path

import gymnasium

import deepcurio_envs  # noqa: F401  (registers our ids)
from deepcurio import registry
from deepcurio.controllers import Controller
from deepcurio.curiosity import CuriosityModule
from deepcurio.networks.encoders import Encoder
from deepcurio.predictors import Predictor
from deepcurio.rewards.presets import PRESETS
from deepcurio.settings.config_file import shipped_configs


def catalogue() -> str:
    sections = {
        "Environments (besides any Gymnasium id with discrete actions)": {
            name: "" for name in gymnasium.registry if name.startswith("deepcurio/")
        },
        "Encoders": _parts(Encoder),
        "Predictors": _parts(Predictor),
        "Curiosity modules": _parts(CuriosityModule),
        "Controllers": _parts(Controller),
        "Presets, which are named as modules are": {
            name: str(term).replace("'", "") for name, term in PRESETS.items()
        },
        "Configs": _files(shipped_configs()),
        "Studies": _files(shipped_configs(studies=True)),
    }
    return "\n\n".join(
        "\n".join([title, *(f"  {name:38}{text}".rstrip() for name, text in rows.items())])
        for title, rows in sections.items()
    )


def _files(paths: dict[str, Path]) -> dict[str, str]:
    return {
        name: path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        for name, path in paths.items()
    }


def _parts(base: type) -> dict[str, str]:
    return {
        ", mode: ".join(registry.spelling(part).values()): (part.__doc__ or "").partition("\n")[0]
        for part in chain(*registry.shipped(base).values())
    }
