import logging
import sys
from itertools import count

import pytest
import torch
from hypothesis import settings

import deepcurio

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def train(tmp_path):
    """Train a config, after overrides, into a fresh folder."""
    folders = (tmp_path / f"run{number}" for number in count())
    return lambda config, *overrides: deepcurio.train(config, next(folders), overrides, progress=False)


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.fixture
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture
def warnings_logged(monkeypatch):
    messages = []
    monkeypatch.setattr(logging.getLogger("deepcurio"), "warning", messages.append)
    return messages
