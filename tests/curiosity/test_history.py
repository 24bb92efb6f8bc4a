"""Several copies at once give what a plain loop over the values gives."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import task

from deepcurio.curiosity.history import MovingAverage, Window

cases = given(
    st.integers(0, 999), st.integers(1, 6), st.integers(1, 5), st.sampled_from(["shared", "action"])
)


def steps(seed, copies, context):
    """Each step's actions and values, and for each copy all values of its context up to its own."""
    rng, seen = np.random.default_rng(seed), {}
    for _ in range(6):
        actions, values, pasts = rng.integers(3, size=copies), rng.normal(size=copies).astype("f"), []
        for action, value in zip(actions, values, strict=True):
            key = action if context == "action" else 0
            seen[key] = [*seen.get(key, []), value]
            pasts.append(seen[key])
        yield torch.tensor(actions), torch.tensor(values), pasts


@cases
def test_window(seed, copies, length, context):
    window = Window(task(actions=3), context, length)
    for actions, values, pasts in steps(seed, copies, context):
        windows, counts = window.push(actions, values)
        assert windows.tolist() == [([0] * length + past)[-length:] for past in pasts]
        assert counts.tolist() == [len(past) for past in pasts]


@cases
def test_moving_average(seed, copies, horizon, context):
    average = MovingAverage(task(actions=3), context, horizon, 1)
    for actions, values, pasts in steps(seed, copies, context):
        expected = [
            np.average(past[::-1], weights=(1 - 1 / horizon) ** np.arange(len(past))) for past in pasts
        ]
        assert average.push(actions, values[:, None])[:, 0].tolist() == pytest.approx(expected, abs=1e-5)
