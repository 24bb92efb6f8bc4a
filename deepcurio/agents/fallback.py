"""Prepares the agents in the fastest execution mode that passes its check: compiled, traced or eager."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from deepcurio.agents.all_seeds import NeuralAgents
from deepcurio.agents.part_checks import check_runs
from deepcurio.agents.self_check import Arguments, prepare_checked
from deepcurio.agents.synthetic_steps import synthetic_steps
from deepcurio.agents.world import World
from deepcurio.environments.ruled import RuledBatch
from deepcurio.errors import ConfigError
from deepcurio.settings.config import Config
from deepcurio.stacking.cache_directory import redirect_compiler_caches
from deepcurio.stacking.graphs import CompilerUnavailable
from deepcurio.stacking.seed_stack import Execution
from deepcurio.transition import Task

_LOG = logging.getLogger("deepcurio")


def prepare_fastest(
    agents: NeuralAgents, config: Config, task: Task, execution: Execution, envs: RuledBatch | None = None
) -> Execution:
    """Return the mode that works. The agents must not have taken a step, and are left as they were.

    `envs` are compiled with them if they can be. Uncompiled, NumPy steps them more quickly than torch would.
    """

    def prepare(execution: Execution) -> None:
        reason = ""
        if envs and execution == "compiled":
            attempt = partial(_prepare_agents, agents, config, task, execution, envs)
            if not (reason := _get_failure_reason("Compiling the environment's rules", attempt)):
                return
        _prepare_agents(agents, config, task, execution)
        if reason:
            _LOG.warning(f"{reason}, so this run is slower: they step in NumPy.")

    if execution == "compiled":
        _LOG.info("Compiling the agent. The first time, this takes about half a minute.")
    return prepare_with_fallback(execution, prepare, partial(check_runs, config, task))


def prepare_with_fallback(
    execution: Execution, prepare: Callable[[Execution], object], dry_run: Callable[[], object]
) -> Execution:
    """Try `execution`, then each slower mode. `dry_run` lets a component's bug raise as plain Python."""
    reason = ""
    if execution == "compiled":
        with redirect_compiler_caches():
            if reason := _get_failure_reason("Compiling", partial(prepare, "compiled")):
                execution = "traced"
    if execution == "traced" and (failure := _get_failure_reason("Tracing", partial(prepare, "traced"))):
        dry_run()
        reason, execution = failure, "eager"
    if execution == "eager":
        prepare("eager")
    if reason:
        _LOG.warning(f"{reason}, so this run is slower: it has `execution: {execution}`.")
    return execution


def _get_failure_reason(activity: str, attempt: Callable[[], object]) -> str:
    """Call `attempt`, and return why it failed, or "" if it succeeded."""
    try:
        attempt()
    except ConfigError:
        raise
    except CompilerUnavailable:
        return "No working C++ compiler with Python's headers was found"
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        return f"{activity} failed on torch {torch.__version__} ({type(error).__name__}: {cause:.200})"
    return ""


def _prepare_agents(
    agents: NeuralAgents, config: Config, task: Task, execution: Execution, envs: RuledBatch | None = None
) -> None:
    def generate_steps(varied: bool) -> Iterator[Arguments]:
        turn, env_indices = agents.create_blank_turn(), np.arange(agents.episodes) % task.copies
        turn = turn._replace(ties=np.random.default_rng(0).random(turn.ties.shape))
        for step in synthetic_steps(task, agents.seeds, varied):
            yield {"observe": step, "greedy": turn._replace(obs=step.obs[:, env_indices])}

    agents.stack.put_beside({})  # An earlier attempt may have left the environments' tensors there.
    agents.world = World(envs, agents.stack) if envs else None
    prepare_checked(agents.stack, agents.prepare, execution, generate_steps, config.precision, task.frames)
