"""Thin adapters on engines that schedule. Each hands out `submit`, and stops its jobs when it is left."""

import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

from deepcurio.errors import ConfigError, missing_extra, suggest
from deepcurio.studies.backends import sbatch
from deepcurio.studies.job import Job, perform
from deepcurio.studies.needs import USABLE, Machine

ENGINES = {"local": "loky", "ray": "ray", "slurm": "submitit"}
RETRIES = 2
"""How often a job whose worker died is resumed, before it counts as failed."""


class Handle(Protocol):
    def done(self) -> bool: ...

    def result(self) -> str | None:
        """What `perform` returned."""


Submit = Callable[[Job], Handle]


@dataclass(frozen=True)
class Backend:
    name: str
    workers: int | None
    address: str | None
    slurm: dict[str, Any]

    def __post_init__(self) -> None:
        if self.name not in ENGINES:
            raise ConfigError("--backend", f"there is no {self.name!r}. {suggest(self.name, ENGINES)}")
        if not find_spec(ENGINES[self.name]):
            raise missing_extra("--backend", self.name, self.name)
        if self.name == "slurm" and not shutil.which("sbatch"):
            raise ConfigError("--backend", "there is no `sbatch` here. Run this on the cluster's login node.")
        if self.name == "slurm":
            sbatch.checked(self.slurm)
        if self.address and self.name != "ray":
            raise ConfigError("--address", "only Ray takes an address. Add --backend ray.")
        if self.workers is not None and (self.workers < 1 or self.remote):
            raise ConfigError(
                "--workers", "this counts processes on this machine. Give 1 or more, or omit it."
            )

    @property
    def remote(self) -> bool:
        return self.name == "slurm" or bool(self.address)

    def start(self, jobs: list[Job], machine: Machine) -> AbstractContextManager[Submit]:
        return import_module(f"{__name__}.{self.name}").start(self, jobs, machine)

    def worker_count(self, jobs: list[Job], machine: Machine) -> int:
        """Unless the user says: so many that even the largest jobs, side by side, fit the machine."""
        limits = [machine.cores // max(job.cores for job in jobs)]
        limits += [machine.gpus if job.gpu else int(USABLE * machine.memory) // job.memory for job in jobs]
        return min(len(jobs), self.workers or max(1, min(limits)))


def wants_gpu(job: Job, available: bool) -> bool:
    """On a cluster, `auto` goes by what the cluster has, whatever the machine that starts the study has."""
    device = job.config.get("device")
    return device == "cuda" or (device == "auto" and available)


def perform_without_gpu(job: Job) -> str | None:
    """`auto` must not take a GPU that the scheduler has given to another job."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return perform(job)
