"""Evaluation leaves a circle that gains nothing, and is otherwise greedy."""

from itertools import cycle, islice

import numpy as np
import pytest

from deepcurio.training.circles import Circles


def bars(observations, reward=0.0, steps=100):
    """The steps at which an episode that always takes action 1 finds it barred."""
    circles, found = Circles(2, 8, 3), []
    for step, obs in enumerate(islice(cycle(observations), steps)):
        barred = circles.barred(np.array([obs, 1000 + step]), np.full(2, reward))
        assert not barred[1].any()
        assert not barred[0, [0, 2]].any()
        found += [step] * int(barred[0, 1])
        circles.taken(np.array([1, 1]))
    return found


@pytest.mark.parametrize(("period", "first"), [(1, 12), (4, 12), (5, 12), (7, 14), (32, 64)])
@pytest.mark.parametrize("reward", [0.0, -1.0])
def test_a_circle_is_two_laps_and_twelve_steps(period, first, reward):
    assert bars(range(period), reward)[:period] == list(range(first, first + period))


def test_a_circle_that_pays_or_is_too_long_is_left_alone():
    assert bars([5], reward=0.1) == bars(range(33)) == []


def test_when_every_action_has_circled_all_are_free_again():
    circles, taken = Circles(1, 8, 2), []
    for _ in range(30):
        taken.append(circles.barred(np.array([7]), np.zeros(1)).argmin())
        circles.taken(np.array(taken[-1:]))
    assert taken == [0] * 12 + [1] * 12 + [0] * 6


@pytest.mark.parametrize("agent", ["neural", "tabular"])
def test_evaluation_and_playback_get_out_of_a_corner(train, agent):
    """The table prefers to walk into the left wall when it stands there, and else goes right."""
    config = {"env": {"id": "toys:Corridor-v0", "time_limit": 60}, "steps": 4, "agent": agent}
    config |= {"controller": {"hidden": [], "bias": False}} if agent == "neural" else {}
    run, greedy = (train(config, f"evaluation.policy={policy}") for policy in ("no_circles", "greedy"))
    for each in (run, greedy):
        (table,) = (
            x
            for name, x in each.weights.items()
            if name in ("controller", "controller.domain.network.0.weight")
        )
        table[0] = [[1, 0], [0, 1], [0, 1], [0, 1]]
    assert set(greedy.evaluate()["length"]) == {1, 2, 60}
    assert set(run.evaluate()["length"]) == {1, 2, 12 + 3}

    policy = run.policy()
    assert {policy(0) for _ in range(20)} == {5}
    assert [policy(0, reward=-0.1) for _ in range(13)] == [5] * 12 + [6]
