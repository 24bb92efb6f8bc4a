"""Builds the agents, and fits them to the machine: device, precision, threads and compilation."""

import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

import torch

from deepcurio.agents.all_seeds import NeuralAgents
from deepcurio.agents.fallback import prepare_fastest
from deepcurio.agents.interface import Agents
from deepcurio.agents.memory_budget import check_memory, outline_of
from deepcurio.agents.part_checks import check_users_code, has_users_code
from deepcurio.agents.single_seed import Agent
from deepcurio.agents.tabular_adapter import TabularAdapter
from deepcurio.agents.unused_options import refuse_unused_options
from deepcurio.environments.ruled import RuledBatch
from deepcurio.errors import ConfigError
from deepcurio.seeding import ONE_AT_A_TIME
from deepcurio.settings.config import AnyConfig, Config
from deepcurio.stacking.precision import select_cpu_matmul_precision, use_full_float32
from deepcurio.stacking.seed_stack import Execution
from deepcurio.stacking.tuning import set_determinism
from deepcurio.transition import Task

Use = Literal["new run", "resumed run", "playback"]

_TORCH_VARIABLES = "CUBLAS_", "TORCH", "_TORCH", "TRITON_"

RARE_COLLECTIONS = 100_000
"""Tracing makes so many objects that, at Python's usual threshold, collecting takes a quarter of its time."""
COMPILE_FROM = 10_000
"""Calls of the agent from which compiling saves more time than it takes."""
SAMPLES_PER_CALL = 256
"""Compiling saves as much on so many samples in an update, over all seeds, as it does on one call."""
THREADS_FROM = 50_000_000
"""The work of an update (the controller's weights × batch × seeds) from which to use all cores.
Below it they gain little, and cost tenfold on a busy machine."""


@contextmanager
def built_agents(
    config: AnyConfig, task: Task, use: Use = "new run", envs: RuledBatch | None = None
) -> Iterator[tuple[AnyConfig, Agents]]:
    """Other threads wait until the block ends. Only a new run must pass `check_parts`.

    Agents that are compiled take `envs` into their step.
    """
    with ONE_AT_A_TIME:
        if config.agent == "tabular":
            yield config, TabularAdapter(config, task)
        else:
            with neural_agents(config, task, use, envs) as built:
                yield built


@contextmanager
def default_dtype(config: AnyConfig) -> Iterator[None]:
    """Compute in the config's dtype on the CPU, whatever defaults and precision the caller has set."""
    dtype = torch.float64 if getattr(config, "precision", "") == "float64" else torch.float32
    with ONE_AT_A_TIME, use_full_float32("cpu"):
        previous_dtype = torch.get_default_dtype()
        torch.set_default_dtype(dtype)
        try:
            yield
        finally:
            torch.set_default_dtype(previous_dtype)


@contextmanager
def neural_agents(
    config: Config, task: Task, use: Use = "new run", envs: RuledBatch | None = None
) -> Iterator[tuple[Config, NeuralAgents]]:
    """The agents, and the config with its automatic choices made. Torch's globals are restored after."""
    device = checked_device(config.device)
    if config.precision == "auto":
        narrow = task.has_picture and _has_bfloat16(device)
        config = config.model_copy(update={"precision": "bfloat16" if narrow else "float32"})
    with default_dtype(config), while_preparing(device):
        outline = outline_of(config, task)
        if use != "playback":
            check_memory(outline, config, task, device)
        config = config.model_copy(update={"device": device, "threads": _tune_torch(outline, config, device)})
        if use == "new run":
            check_parts(outline, config, task)
        agents = NeuralAgents(config, task, rings=use != "playback")
        execution = prepare_fastest(agents, config, task, _execution(outline, config, task), envs)
        yield config.model_copy(update={"execution": execution}), agents


@contextmanager
def while_preparing(device: str) -> Iterator[None]:
    """Within it, torch's globals may be changed and its compiler used. They are restored after."""
    with ONE_AT_A_TIME, _restoring_globals(), _restoring_environment(), _use_device(device):
        gc.set_threshold(RARE_COLLECTIONS)
        # Once glibc has freed a block this large, it stops returning each update's buffers to the system.
        torch.empty(31 * 2**20, dtype=torch.uint8)
        yield


def check_parts(outline: Agent, config: Config, task: Task) -> None:
    """Refuse a part or a setting that would not do what it says. `outline` may be on the meta device."""
    refuse_unused_options(outline)
    if has_users_code(outline):
        check_users_code(config, task)


def _tune_torch(outline: Agent, config: Config, device: str) -> int:
    """Set torch's globals for this size of update, and return the number of threads."""
    # Only the controller counts: the choice alters the last bits, and a watcher must change no action.
    weights = sum(weight.numel() for weight in outline.controller.parameters())
    work = weights * outline.controller.samples * len(config.seeds)
    threads = config.threads or (torch.get_num_threads() if work >= THREADS_FROM else 1)
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments underflow, and denormal arithmetic is slow.
    if device == "cpu":
        torch.backends.mkldnn.matmul.fp32_precision = select_cpu_matmul_precision(work)  # type: ignore[attr-defined]
    # Sums of scattered gradients race only in parallel, and the ordered kernels are slower.
    set_determinism(threads > 1 or device != "cpu")
    return threads


def _execution(outline: Agent, config: Config, task: Task) -> Execution:
    if config.execution != "auto":
        return config.execution
    updates = outline.controller.schedule["learn"].times(0, config.steps)
    samples = outline.controller.samples
    calls = config.steps // task.copies + updates * (1 + len(config.seeds) * samples // SAMPLES_PER_CALL)
    return "compiled" if calls >= COMPILE_FROM else "traced"


@contextmanager
def _use_device(device: str) -> Iterator[None]:
    """Make `device` the current one, and compute in full float32 on it."""
    with ExitStack() as settings:
        settings.enter_context(use_full_float32(torch.device(device).type))
        if device != "cpu":
            settings.enter_context(torch.cuda.device(device))
            # Algorithms that are chosen by timing differ between processes, and so would the results.
            settings.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
            torch.backends.cudnn.benchmark = False
        yield


def _has_bfloat16(device: str) -> bool:
    if device == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cuda.get_device_capability(device)[0] >= 8


def flushes_denormals() -> bool:
    """Torch has no getter. The setting is the processor's, so it holds for Python's floats too."""
    return sys.float_info.min / 2 == 0


@contextmanager
def _restoring_globals() -> Iterator[None]:
    threads, thresholds, depth = torch.get_num_threads(), gc.get_threshold(), sys.getrecursionlimit()
    determinism = (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    flushing = flushes_denormals()
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setrecursionlimit(depth)  # The compiler raises it.
        torch.set_num_threads(threads)
        set_determinism(*determinism)
        torch.set_flush_denormal(flushing)


@contextmanager
def _restoring_environment() -> Iterator[None]:
    """Torch's compiler sets variables as it loads, which the user's later processes would inherit."""

    def torch_variables() -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if name.startswith(_TORCH_VARIABLES)}

    before = torch_variables()
    try:
        yield
    finally:
        for name in torch_variables().keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def checked_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    gpus = torch.cuda.device_count()
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if name != "cpu" and not (match and int(match[1] or 0) < gpus):
        raise ConfigError("device", f"there is no {name!r} here ({gpus} GPUs). Use auto, cpu or cuda:N.")
    return name
