"""`deepcurio check`: a few short runs that try one of the user's parts, or an environment."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

from deepcurio.agents.interface import Arrays
from deepcurio.agents.part_checks import check_users_code
from deepcurio.settings.config_file import load_config, overridden
from deepcurio.training.check_config import STEPS, config_for
from deepcurio.training.launch import train, with_domain
from deepcurio.training.trained_run import TrainedRun

TOLERANCE = 1e-2
"""The difference that rounding can build up in so short a run, as a share of a reading's size."""


def check(target: str, overrides: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
    """Each check's name, and its fault or "". Raises `ConfigError` for what a run would refuse."""
    with tempfile.TemporaryDirectory() as folder:
        trial = _Trial(overridden(config_for(target), overrides), Path(folder))
        checks: dict[str, Callable[[], str]] = {
            "shapes and values": trial.shapes,
            "seed isolation": trial.isolation,
            "resume": trial.resume,
            "eager against compiled": trial.compiled,
        }
        for name, find_fault in checks.items():
            yield name, (fault := find_fault())
            if fault and find_fault == trial.shapes:
                return


@dataclass
class _Trial:
    config: dict[str, Any]
    folder: Path

    def shapes(self) -> str:
        config, domain = with_domain(load_config(self.config))
        if config.agent == "neural":  # As a traced run would refuse it.
            check_users_code(config.model_copy(update={"execution": "traced"}), domain.task)
        self.eager = self._train("eager")
        for seed, failure in self.eager.info["failed_seeds"].items():
            cause = f"{failure['metric']} is not finite at step {failure['step']} of seed {seed}."
            return f"{cause} Look for a division by zero, or a root or logarithm of zero."
        return ""

    def isolation(self) -> str:
        alone = self._train("alone", "seeds=[1]")
        if name := _first_difference(_results(alone), _results(self.eager, slice(1, 2)), TOLERANCE):
            cause = f"seed 1 gives another {name} alone than beside seed 0."
            return (
                f"{cause} Keep state out of globals and class attributes, and draw only from your own seed."
            )
        return ""

    def resume(self) -> str:
        self._train("resumed", f"steps={STEPS // 2}")
        with _kept_warnings() as warnings:
            resumed = self._train("resumed")
        if resumed.info["resumes"][-1]["environments"] != "restored":
            return " ".join(warnings)
        if name := _first_difference(_results(resumed), _results(self.eager), 0):
            return f"a run that stopped halfway gives another {name}. Keep all state in buffers."
        return ""

    def compiled(self) -> str:
        with _kept_warnings() as warnings:
            compiled = self._train("compiled", "execution=compiled")
        if slower := [warning for warning in warnings if "this run is slower" in warning]:
            return " ".join(slower)
        if name := _first_difference(_results(compiled), _results(self.eager), TOLERANCE):
            cause = f"compiled, the run gives another {name}."
            return f"{cause} Your Python then runs only once: keep whatever changes in buffers."
        return ""

    def _train(self, name: str, *overrides: str) -> TrainedRun:
        # With `same_code`, hidden state fails the comparison of results, and is not mistaken for an edit.
        return train(self.config, self.folder / name, overrides, progress=False, same_code=True)


def _results(run: TrainedRun, seeds: slice = slice(None)) -> Arrays:
    """What the seeds logged at each step, and what they have learned."""
    return {name: array[seeds] for name, array in (run.trace | run.weights).items()}


def _first_difference(got: Arrays, wanted: Arrays, tolerance: float) -> str:
    for name, array in wanted.items():
        if name not in got or got[name].shape != array.shape:
            return name
        ours, theirs = (np.nan_to_num(x.astype(float), posinf=0, neginf=0) for x in (got[name], array))
        if np.linalg.norm(ours - theirs) > tolerance * (np.linalg.norm(theirs) + 1e-3):
            return name
    return ""


@contextmanager
def _kept_warnings() -> Iterator[list[str]]:
    """After the block, the list has what the runs in it warned of."""
    log, handler, messages = logging.getLogger("deepcurio"), BufferingHandler(10**6), list[str]()
    log.addHandler(handler)
    try:
        yield messages
    finally:
        log.removeHandler(handler)
    messages += [record.getMessage() for record in handler.buffer if record.levelno >= logging.WARNING]
