"""Refuses a run that cannot fit, before anything large is allocated."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any

import psutil
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from deepcurio.agents.self_check import SNAPSHOT_COUNT
from deepcurio.agents.single_seed import Agent
from deepcurio.errors import ConfigError
from deepcurio.options import Options
from deepcurio.settings.config import Config
from deepcurio.state import kinds_of, state_of
from deepcurio.transition import Task


class _Unfilled(TorchFunctionMode):
    """On the meta device these fill in nothing either, but take most of a second to import SymPy."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.randint and not kwargs:
            return torch.empty(args[-1], dtype=torch.int64)
        if function is torch.eye and not kwargs:
            return torch.empty(args[0], args[-1])
        if function in (torch.nn.init.kaiming_uniform_, torch.nn.init.uniform_):
            return kwargs["tensor"]
        if function is torch.Tensor.uniform_:
            return args[0]
        return function(*args, **kwargs or {})


def outline_of(config: Config, task: Task) -> Agent:
    """One seed's agent on the meta device, where its tensors have shapes and take no memory."""
    with torch.device("meta"), _Unfilled():
        return Agent(config, task, seed=0)


def estimate_seed_bytes(outline: Agent, task: Task, on_gpu: bool) -> int:
    """The peak memory of one seed. `outline` is its agent on the meta device."""
    kinds, state = kinds_of(outline), state_of(outline)
    ring_bytes = sum(tensor.nbytes for name, tensor in state.items() if kinds[name] == "ring")
    state_bytes = sum(tensor.nbytes for tensor in state.values()) - ring_bytes
    working_bytes = state_bytes + _bytes_per_update(outline, task)  # An update copies what it replaces.
    if not on_gpu:
        return ring_bytes + state_bytes + working_bytes
    # The CUDA graphs' pool holds a second working set, and the self-check takes snapshots of the state.
    return ring_bytes + (1 + SNAPSHOT_COUNT) * state_bytes + 2 * working_bytes


def check_memory(outline: Agent, config: Config, task: Task, device: str) -> None:
    required = len(config.seeds) * estimate_seed_bytes(outline, task, on_gpu=device != "cpu")
    available = psutil.virtual_memory().available if device == "cpu" else torch.cuda.mem_get_info(device)[0]
    if required > available:
        cause = f"the run needs {required / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB are free."
        shrink = "shrink the images with env.resize, " * task.has_picture
        raise ConfigError(
            find_memory_key(config, task), f"{cause} Lower it, {shrink}or run fewer seeds at once."
        )


def find_memory_key(config: Config, task: Task) -> str:
    """The dotted key that saves the most memory when it is halved or reset to its default.

    Each candidate is built on the meta device, so this works for any controller, module or predictor.
    """
    candidates = [
        (key, _replace_option(config, section, name, value), task)
        for key, section, name in _list_size_options(config)
        for value in _list_smaller_values(section, name)
    ]
    for env_count in (max(1, task.copies // 2), config.controller.part.copies):
        candidates.append(("env.copies", config, replace(task, copies=env_count)))
    estimates = []
    for key, smaller_config, smaller_task in candidates:
        with suppress(Exception):  # Candidates bypass validation, so a component may reject one in any way.
            outline = outline_of(smaller_config, smaller_task)
            estimates.append((key, estimate_seed_bytes(outline, smaller_task, on_gpu=False)))
    return min(estimates, key=itemgetter(1))[0]


def _list_size_options(config: Config) -> Iterator[tuple[str, Options, str]]:
    """The dotted key, section and name of each of the agent's options that holds integers."""
    sections: list[tuple[str, Any]] = [("controller", config.controller), ("shaping", config.shaping)]
    for index, term in enumerate(config.curiosity):
        sections.append((f"curiosity.{index}" if len(config.curiosity) > 1 else "curiosity", term))
    for prefix, section in sections:
        for name, value in section or ():
            if isinstance(value, Options):
                sections.append((f"{prefix}.{name}", value))
            elif _halve(value) != value:
                yield f"{prefix}.{name}", section, name


def _list_smaller_values(section: Options, name: str) -> list[Any]:
    field = type(section).model_fields[name]
    defaults = [] if field.is_required() or field.default_factory else [field.default]
    return [_halve(getattr(section, name)), *defaults]


def _halve(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_halve, value))
    return (value + 1) // 2 if type(value) is int else value


def _replace_option(node: Any, section: Options, name: str, value: Any) -> Any:
    """Set `name` in every section equal to `section`, so that terms that share a predictor still share it."""
    if type(node) is tuple:
        return tuple(_replace_option(child, section, name, value) for child in node)
    if not isinstance(node, Options):
        return node
    if node == section:
        return node.model_copy(update={name: value})
    return node.model_copy(update={key: _replace_option(child, section, name, value) for key, child in node})


def _bytes_per_update(outline: Agent, task: Task) -> int:
    """Its observations, and the layers' outputs. A rollout is also scored as a whole."""
    layers = [layer for layer in outline.modules() if isinstance(getattr(layer, "weight", None), Tensor)]
    outputs = sum(
        layer.out_features if isinstance(layer, nn.Linear) else math.prod(getattr(layer, "size", ()))
        for layer in layers
    )
    controller = outline.controller
    scored = controller.scored_at_once if outline.curiosity.terms else 0
    samples, steps = max(controller.samples, scored), max(math.prod(controller.batch_shape), scored)
    return 4 * (samples * outputs + 2 * steps * math.prod(task.obs_shape))
