"""RIDE, RE3 and NGU's episodic reward, against numbers worked by hand or a direct computation."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from toys import task, transition

from deepcurio import ConfigError, Curiosity
from deepcurio.curiosity.ngu import NGU
from deepcurio.curiosity.ride import RIDE
from deepcurio.transition import Task


def walk(kind, *episodes, **options):
    """The rewards along each episode's states, where φ(s) = (3s, 4s)."""
    module, rewards = kind(kind.Options(**options), task(spaces.Discrete(9)), 2), []
    for states in episodes:
        for at in range(1, len(states)):
            step = transition(obs=[states[at - 1]], next_obs=[states[at]], truncated=[at == len(states) - 1])
            before, after = (torch.tensor([[3.0 * s, 4.0 * s]]) for s in states[at - 1 : at + 1])
            signals = {"features_before": before, "features": after}
            rewards.append(module(step, signals, module.note(step, signals)).item())
    return rewards


def test_ride_is_the_length_of_the_change_over_the_root_of_the_episode_s_visits():
    assert walk(RIDE, [0, 1, 1, 3, 1], [0, 1]) == pytest.approx([5, 0, 10, 10 / 3**0.5, 5])


def test_ngu_by_hand():
    """In units of 25, the two nearest d² are (4), (1, 1), (0, 1), and in the next episode (4)."""
    kernels = [[1 / (1 - 0.25 + 1)], [1 / (1 / 2 - 0.25 + 1)] * 2, [1, 1 / (5 / 7 - 0.25 + 1)]]
    kernels.append([1 / (24 / 11 - 0.25 + 1)])
    rewards = walk(NGU, [0, 2, 1, 1], [1, 3], neighbours=2, kernel_width=1, cluster_distance=0.25)
    assert rewards == pytest.approx([1 / (sum(each) ** 0.5 + 0.001) for each in kernels])


def test_ngu_counts_exact_returns_and_forgets_its_oldest():
    assert walk(NGU, [0, 0, 0, 0], memory=2) == pytest.approx([1 / (n**0.5 + 0.001) for n in (1, 2, 2)])


def test_re3_measures_the_k_th_neighbour_among_the_latest_observations():
    term = {"name": "re3", "scale": "none", "weight": 1, "predictor": {"neighbour": 2, "capacity": 7}}
    curiosity = Curiosity(term, task(spaces.Box(-1, 1, (3,)), copies=2))
    network, seen = curiosity.sources[0].predictor.features.network, np.zeros((0, 32))
    for obs in torch.rand(9, 2, 3, generator=torch.Generator().manual_seed(0)):
        seen = np.concatenate([seen, network(obs).numpy()])
        distances = np.sort(np.linalg.norm(seen[-2:, None] - seen[-7:], axis=-1))[:, :3].max(1)
        paid = curiosity.observe(transition(2, obs=obs, next_obs=obs)).reward
        np.testing.assert_allclose(paid, np.log1p(distances / seen.var(0).mean() ** 0.5), rtol=1e-3)


def test_a_memory_too_small_for_its_neighbours_is_refused():
    with pytest.raises(ConfigError, match="capacity: it holds too few neighbours"):
        Curiosity({"name": "re3", "predictor": {"capacity": 3}}, task())


@pytest.mark.thorough
@pytest.mark.parametrize("limit", [["env.time_limit=2200"], []])
def test_default_memory_counts_two_laps_of_a_long_ring_exactly(train, warnings_logged, limit):
    """All of the 1,100 states but the initial one have one first visit."""
    term = {"name": "episodic_count", "first_visit": True, "weight": 0}
    config = {"env": {"id": "fixtures.tasks:Ring-v0", "copies": 1}, "steps": 2200, "curiosity": term}
    config |= {"controller": {"warmup": 10**6, "hidden": []}, "evaluation": {"episodes": 0}}
    run = train(config, "log.trace=true", *limit)
    assert (run.trace["curiosity/episodic_count/reward"].sum(), warnings_logged) == (1099, [])


@pytest.mark.parametrize(("limit", "expected"), [(1500, 1501), (None, 10_000)])
def test_ngu_memory_fits_the_episode_limit(limit, expected):
    module = NGU(NGU.Options(), Task(spaces.Discrete(9), 2, 1, episode_limit=limit), 2)
    assert module.memory.shape == (1, expected, 2)


def test_ngu_logs_the_used_fraction_of_its_memory():
    curiosity = Curiosity({"name": "ngu", "memory": 4}, task())
    fractions = [curiosity.observe(transition()).logs["curiosity/ngu/memory_used"].item() for _ in range(5)]
    assert fractions == [0.25, 0.5, 0.75, 1, 1]
