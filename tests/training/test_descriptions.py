"""The kernel cache's key changes, or is withheld, whenever a program patches code that a trace could run."""

import functools
import time
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from deepcurio.controllers import dqn
from deepcurio.stacking.descriptions import Unknown, our_code


@pytest.fixture(autouse=True)
def process_started_now(monkeypatch):
    monkeypatch.setattr("psutil.Process.create_time", lambda _: time.time())


def user_function(*args):
    return 5


@pytest.mark.parametrize(
    ("owner", "name", "replacement"),
    [
        (dqn, "patched", functools.cache(user_function)),
        (dqn, "patched", torch.no_grad()(user_function)),
        (dqn, "patched", Mock(return_value=5)),
        (dqn.DQN, "patched", functools.cached_property(user_function)),
        (torch.nn.functional, "relu", user_function),
        (torch.nn.Linear, "forward", user_function),
        (torch.Tensor, "square", user_function),
    ],
)
def test_patched_in_user_code_disables_the_cache(monkeypatch, owner, name, replacement):
    monkeypatch.setattr(owner, name, replacement, raising=False)
    with pytest.raises(Unknown, match=name):
        our_code()


@pytest.mark.thorough
def test_patched_data_and_library_functions_change_the_key(monkeypatch):
    values = [
        "a",
        "b",
        (1, 2),
        (1, 3),
        {"a": 1},
        {"a": 2},
        np.zeros(2),
        np.ones(2),
        torch.tanh,
        torch.sigmoid,
    ]
    values += [functools.partial(torch.clamp, min=bound) for bound in (0, 1)]
    keys = set()
    for value in [*values, values[0]]:
        monkeypatch.setattr(dqn, "patched", value, raising=False)
        keys.add(our_code())
    assert len(keys) == len(values)
