"""Imports point one way, and torch's private names stay in one package."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "deepcurio"
LAYERS = [
    {"cli", "__init__"},
    {"studies", "wrappers"},
    {"training"},
    {"records"},
    {"agents"},
    {"settings"},
    {"rewards", "stacking"},
    {"predictors", "curiosity", "controllers"},
    {"networks", "environments", "analysis"},
    {"storage", "draws", "registry", "schedule", "transition"},
    {"observations", "options", "seeding", "state"},
    {"values"},
    {"errors", "naming", "tabular"},
]
"""Each file or folder imports only from the layers below its own."""


def imported_by(files):
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    names = [f"{n.module}.{alias.name}" for n in nodes if isinstance(n, ast.ImportFrom) for alias in n.names]
    names += [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    return {name.split(".")[1] for name in names if name.startswith("deepcurio.")}


@pytest.mark.parametrize("name", sorted({file.relative_to(SOURCE).parts[0] for file in SOURCE.rglob("*.py")}))
def test_a_file_or_folder_imports_only_what_lies_below_it(name):
    path = SOURCE / name
    (level,) = (at for at, layer in enumerate(LAYERS) if path.stem in layer)
    used = imported_by(path.rglob("*.py") if path.is_dir() else [path])
    assert used <= {path.stem}.union(*LAYERS[level + 1 :])


def test_the_environments_and_the_tabular_agents_stand_alone():
    assert imported_by([*(ROOT / "envs").glob("*.py"), *(SOURCE / "tabular").glob("*.py")]) == {"tabular"}


def folders_that_mention(pattern):
    files = [file for file in SOURCE.rglob("*.py") if re.search(pattern, file.read_text(encoding="utf-8"))]
    files = [file for file in files if file.stem != "check_config"]  # It holds settings, as a config does.
    return {file.relative_to(SOURCE).parts[0] for file in files}


def test_only_stacking_uses_private_names_of_torch():
    assert folders_that_mention(r"torch(\.\w+)*\._[a-z]|torch\S* import _|\._version\b") == {"stacking"}


def test_the_neural_wiring_knows_nothing_of_one_controller():
    """`storage` knows the names in old checkpoints."""
    assert folders_that_mention(r"target_every|refresh_targets|\bn_step|\.replay\.") <= {
        "controllers",
        "storage",
    }
    outside = [
        file
        for file in SOURCE.rglob("*.py")
        if file.parent.name not in ("controllers", "tabular", "analysis")
    ]
    assert {file.stem for file in outside if "epsilon" in file.read_text()} == {
        "check_config",
        "tabular_adapter",
        "tabular_options",
    }
