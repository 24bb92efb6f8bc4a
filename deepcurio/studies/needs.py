"""What a cell's runs need and the machine has. Asking also finds what would make a run refuse to start."""

from dataclasses import dataclass, replace

import psutil
import torch
from loky import cpu_count

from deepcurio.agents.machine import default_dtype
from deepcurio.agents.memory_budget import estimate_seed_bytes, find_memory_key, outline_of
from deepcurio.agents.part_checks import check_users_code, has_users_code
from deepcurio.agents.single_seed import Agent
from deepcurio.agents.tabular_adapter import MOST_CELLS, TabularAdapter
from deepcurio.agents.unused_options import refuse_unused_options
from deepcurio.analysis.run import load_run
from deepcurio.environments.domain import Domain
from deepcurio.errors import ConfigError, suggest
from deepcurio.settings.config import MOST_SEEDS, AnyConfig, Config, TabularConfig
from deepcurio.studies.cells import Cell, blaming
from deepcurio.training.launch import with_domain
from deepcurio.transition import Task

PROCESS_BYTES = 10**9
"""What a worker takes before it holds any seed."""
USABLE = 0.75
"""The share of all memory that a study plans with. What is free varies, and the plan must not."""
METRICS = "eval/return", "eval/length", "eval/cut", "train/return", "train/length", "train/reward"
FAMILIES = "actions/", "controller/", "curiosity/", "env/", "episode/", "gradient_norm/", "loss/"


@dataclass(frozen=True)
class Needs:
    cores: int
    gpu: bool
    seed_bytes: int
    fewest_seeds: int = 8
    """A smaller stack takes about as long as one of this size, so splitting it gains nothing."""
    most_seeds: int = MOST_SEEDS


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: int
    gpus: int
    gpu_memory: int

    @classmethod
    def here(cls) -> Machine:
        gpus = [torch.cuda.get_device_properties(at).total_memory for at in range(torch.cuda.device_count())]
        return cls(cpu_count(), psutil.virtual_memory().total, len(gpus), min(gpus, default=0))

    def slots(self, needs: Needs) -> int:
        """How many such jobs keep the machine busy."""
        by_cores = max(1, self.cores // needs.cores)
        return min(by_cores, self.gpus) if needs.gpu and self.gpus else by_cores

    def seeds_that_fit(self, needs: Needs) -> int:
        room = self.gpu_memory if needs.gpu and self.gpus else self.memory // self.slots(needs)
        return max(1, min(needs.most_seeds, int(USABLE * room - PROCESS_BYTES) // needs.seed_bytes))


class Surveyor:
    """Builds each environment once, and each agent in outline. `remote` jobs run on other machines."""

    def __init__(self, machine: Machine, remote: bool) -> None:
        self.machine, self.remote = machine, remote
        self.domains: dict[tuple[str, str], Domain] = {}
        self.tried: set[frozenset[type]] = set()

    def needs(self, cell: Cell) -> Needs:
        config = cell.config
        with blaming(cell.name):
            _check_score(cell, domain := self.domain(config))
            _check_origin(config)
            planned = (
                self._neural(cell, config, domain.task)
                if config.agent == "neural"
                else _tabular(config, domain.task)
            )
            needs = replace(planned, gpu=self._on_gpu(config.device))
            room = self.machine.gpu_memory if needs.gpu else self.machine.memory
            if needs.seed_bytes > room and not self.remote:
                cause = f"one seed needs {needs.seed_bytes / 1e9:,.1f} GB, of {room / 1e9:,.1f} GB."
                if config.agent == "tabular":
                    raise ConfigError("env", f"{cause} Use a task with fewer states, or agent: neural.")
                raise ConfigError(find_memory_key(config, domain.task), f"{cause} Lower it.")
            return needs

    def domain(self, config: AnyConfig) -> Domain:
        # The controller supplies the default of `env.copies`.
        controller = config.controller.name if config.agent == "neural" else config.agent
        if (key := (controller, config.env.model_dump_json())) not in self.domains:
            self.domains[key] = with_domain(config)[1]
        return self.domains[key]

    def _neural(self, cell: Cell, config: Config, task: Task) -> Needs:
        with default_dtype(config):
            outline = outline_of(config, task)
            if not cell.former_release:  # Runs that an earlier release began are taken as they are.
                self._check_parts(outline, config, task)
        size = estimate_seed_bytes(outline, task, on_gpu=self._on_gpu(config.device))
        return Needs((config.threads or 1) + config.env.workers, False, size, 1 if task.has_picture else 8)

    def _check_parts(self, outline: Agent, config: Config, task: Task) -> None:
        """Trying a user's parts takes a second, so it is done once for each set of them. Runs do it again."""
        refuse_unused_options(outline)
        if has_users_code(outline) and (classes := frozenset(map(type, outline.modules()))) not in self.tried:
            check_users_code(config, task)
            self.tried.add(classes)

    def _on_gpu(self, device: str) -> bool:
        if device not in ("auto", "cpu", "cuda"):
            raise ConfigError(
                "device", f"a study hands out the GPUs, so not {device!r}. Use auto, cpu or cuda."
            )
        if device == "cuda" and not (self.machine.gpus or self.remote):
            raise ConfigError("device", "there is no GPU here. Use auto or cpu.")
        return device == "cuda" or (device == "auto" and self.machine.gpus > 0)


def _tabular(config: TabularConfig, task: Task) -> Needs:
    tables = TabularAdapter(config.model_copy(update={"seeds": (0,)}), task).state()["learned"].values()
    most = MOST_CELLS // (int(task.observations.n) * task.actions)  # type: ignore[union-attr]
    return Needs(1 + config.env.workers, False, 2 * sum(x.nbytes for x in tables), 100, most)


def _check_score(cell: Cell, domain: Domain) -> None:
    metric = cell.score.metric
    # A custom controller chooses the names of its own metrics.
    is_custom = cell.config.agent == "neural" and ":" in cell.config.controller.name
    if metric and not (is_custom or metric in METRICS or metric.startswith(FAMILIES)):
        remedy = suggest(metric, [*METRICS, "env/coverage", "env/at_tv"])
        raise ConfigError("score", f"no run logs {metric!r}. {remedy}")
    if metric == "env/coverage" and domain.grid is None:
        raise ConfigError("score", "only a grid world has a coverage. Give this environment its own `score`.")
    if metric and metric.startswith("eval/") and not cell.config.evaluation.episodes:
        raise ConfigError("score", f"{metric} needs evaluation. Raise evaluation.episodes.")


def _check_origin(config: AnyConfig) -> None:
    if config.init_from and (
        absent := set(config.seeds) - set(load_run(config.init_from.run).config["seeds"])
    ):
        raise ConfigError("init_from", f"{config.init_from.run} has no seed {min(absent)}. Use its seeds.")
