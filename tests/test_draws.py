import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from deepcurio import Draws
from deepcurio.draws import KEYS, next_step, next_update, uniforms_in_numpy


@given(st.integers(0, 2**62 - 1), st.integers(0, 20), st.integers(0, 3))
def test_a_step_s_numbers_are_numpy_s_however_many_updates_came_before(key, step, updates):
    draws = Draws(key)
    for _ in range(step):
        for _ in range(updates):
            next_update(draws)
        next_step(draws)
    expected = uniforms_in_numpy(np.array([key % KEYS]), range(step, step + 1), 5)[0, 0]
    assert draws.uniform(5, dtype=torch.float64).tolist() == expected.tolist()


@pytest.mark.parametrize("axis", ["steps", "keys", "places"])
def test_numbers_are_uniform_and_independent_along_every_axis(axis):
    sizes = {"steps": 1, "keys": 1, "places": 1} | {axis: 100_000}
    keys = [12_345 + 2**32 * at for at in range(sizes["keys"])]
    numbers = uniforms_in_numpy(np.array(keys), range(sizes["steps"]), sizes["places"]).ravel()
    pairs, *_ = np.histogram2d(numbers[::2], numbers[1::2], 16, [[0, 1], [0, 1]])
    assert stats.kstest(numbers, "uniform").pvalue > 0.001
    assert stats.chisquare(pairs.ravel()).pvalue > 0.001


def test_normal_samples_are_independent_across_calls_updates_and_steps():
    draws = Draws(0)
    seen = [draws.normal(20_000) for _ in range(3)]
    for move in (next_update, next_update, next_step):
        move(draws)
        seen.append(draws.normal(20_000))
    assert stats.kstest(torch.cat(seen), "norm").pvalue > 0.001
    assert (torch.corrcoef(torch.stack(seen)) - torch.eye(6)).abs().max() < 0.03


def test_repeated_calls_are_independent_and_equal_when_eager_and_traced(train):
    """The module's reward is the difference of two N(0, 1) samples, which has the variance 2."""
    term = {"name": "fixtures.components:SampleDifference", "weight": 0}
    config = {"env": {"id": "toys:Still-v0", "copies": 100}, "steps": 2000, "curiosity": term}
    config |= {"controller": {"warmup": 10**6}, "evaluation": {"episodes": 0}, "log": {"trace": True}}
    eager, traced = (
        train(config, f"execution={mode}").trace[f"curiosity/{term['name']}/reward"]
        for mode in ("eager", "traced")
    )
    assert eager.var() == pytest.approx(2, rel=0.1)
    np.testing.assert_allclose(eager, traced, atol=1e-6)
