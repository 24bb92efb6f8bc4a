"""Computational curiosity in PyTorch: predictor → error → curiosity module → reward → controller."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deepcurio.analysis.report import Report, report
    from deepcurio.analysis.run import Run
    from deepcurio.draws import Draws
    from deepcurio.errors import ConfigError
    from deepcurio.rewards.curiosity import Curiosity
    from deepcurio.settings.config import Config
    from deepcurio.settings.config_file import load_config
    from deepcurio.studies.launch import study
    from deepcurio.training.launch import train
    from deepcurio.training.trained_run import TrainedRun, load_run

__all__ = [
    "Config",
    "ConfigError",
    "Curiosity",
    "Draws",
    "Report",
    "Run",
    "TrainedRun",
    "load_config",
    "load_run",
    "report",
    "study",
    "train",
]

# Imported on first use, so that `--help` and reading a run do not wait for torch.
_HOMES = {
    "Config": "settings.config",
    "ConfigError": "errors",
    "Curiosity": "rewards.curiosity",
    "Draws": "draws",
    "Report": "analysis.report",
    "Run": "analysis.run",
    "TrainedRun": "training.trained_run",
    "load_config": "settings.config_file",
    "load_run": "training.trained_run",
    "report": "analysis.report",
    "study": "studies.launch",
    "train": "training.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'deepcurio' has no attribute {name!r}")
    return getattr(import_module(f"deepcurio.{_HOMES[name]}"), name)
