"""Transitions that a user supplies as plain arrays, checked against a run's task."""

from typing import Any

import numpy as np
import torch

from deepcurio.errors import ConfigError
from deepcurio.observations import converter, frame_type
from deepcurio.transition import Task, Transition


def given_steps(task: Task, first_action: int, **fields: Any) -> Transition:
    """`fields` are those of a `Transition`. But for the observations, one value may stand for all steps."""
    obs, next_obs = (_observations(task, name, fields[name]) for name in ("obs", "next_obs"))
    if len(obs) != len(next_obs):
        raise ConfigError(
            "next_obs", f"there are {len(next_obs)}, and {len(obs)} of `obs`. Give one for each."
        )
    columns = {"obs": obs, "next_obs": next_obs}
    for name in [name for name in fields if name not in columns]:
        array = np.asarray(fields[name])
        if array.dtype.kind not in "biuf" or array.shape not in ((), (len(obs),), (len(obs), 1)):
            cause = f"it has the shape {array.shape} and the type {array.dtype}."
            raise ConfigError(name, f"{cause} Give one number for each of the {len(obs)} steps.")
        columns[name] = _column(task, first_action, name, np.broadcast_to(array.ravel(), len(obs)))
    steps = Transition(**{name: torch.tensor(column) for name, column in columns.items()})
    return steps._replace(reward=steps.reward.to(torch.get_default_dtype()))


def _observations(task: Task, name: str, given: Any) -> np.ndarray:
    array, shape = np.asarray(None if isinstance(given, dict) else given), task.obs_shape
    remedy = (
        f"Give a batch of what run.make_env() gives, of the shape [steps{''.join(f', {n}' for n in shape)}]."
    )
    if packed := list(task.parts) != ["obs"]:
        remedy += " deepcurio.observations.converter(space) packs a dict or a tuple so."
    if array.dtype.kind not in "biuf" or not array.ndim or array.shape[1:] != shape or not len(array):
        raise ConfigError(name, f"it has the shape {array.shape} and the type {array.dtype}. {remedy}")
    if packed:
        return array.astype(frame_type(task.observations)[1])
    batch = array.shape[: 1 + (task.frames > 1)]
    try:
        return converter(task.observations, batch=batch)(array)
    except ConfigError as error:
        raise ConfigError(name, f"{error.problem.rpartition('. Make')[0]}. {remedy}") from None


def _column(task: Task, first_action: int, name: str, values: np.ndarray) -> np.ndarray:
    if name in ("terminated", "truncated"):
        return values.astype(bool)
    if name == "reward":
        return values.astype(float)
    actions = range(first_action, first_action + task.actions)
    if len(wrong := np.setdiff1d(values, actions)):
        raise ConfigError(
            name, f"it holds {wrong[0]}. Give whole numbers from {actions[0]} to {actions[-1]}."
        )
    return values.astype(np.int64) - first_action
