"""A constant added to a module's reward changes nothing, and ending an episode gains nothing."""

import math

import numpy as np
import pytest
import torch
from toys import task, transition

import deepcurio
from deepcurio.rewards.centering import RewardFloor, ValueOffset

TABLE = {"hidden": [], "bias": False, "optimiser": "sgd", "learning_rate": 1.0}
CONTROLLERS = {
    "dqn": TABLE | {"name": "dqn", "warmup": 0, "target_every": 16, "train_every": 8, "batch_size": 32},
    "pqn": TABLE | {"name": "pqn", "rollout": 4, "minibatches": 1},
}
CORRIDOR = {"env": {"id": "fixtures.tasks:ExitCorridor-v0", "copies": 8}, "domain_weight": 0}
CORRIDOR |= {"evaluation": {"episodes": 0}}


def compute_floor(rewards):
    floor = RewardFloor(task(copies=len(rewards)))
    floor.update(transition(len(rewards)), torch.tensor(rewards))
    return floor.value.item()


def test_floor_is_the_minimum_unless_that_is_an_outlier():
    assert compute_floor([0.0, 1.0, 0.0, 3.0]) == 0
    assert compute_floor([0.1] * 50) == np.float32(0.1)
    # One −10 and nine zeros have the mean −1 and the standard deviation 3, up to the decay of 0.999.
    assert compute_floor([-10.0] + [0.0] * 9) == pytest.approx(-1 - 2 * 3, rel=0.01)


def test_value_offset_by_hand():
    """With r̄ = 3, p = ½ and γ = ½, the offset is 3 / (1 − ¼) = 4."""
    offset, terminated = ValueOffset(task(copies=2)), torch.tensor([False, True])
    offset.update(transition(2, terminated=terminated), torch.tensor([2.0, 4.0]))
    assert offset(terminated, 0.5, episodic=True).tolist() == pytest.approx([-2, -4], rel=1e-3)
    assert offset(terminated, 0.5, episodic=False).tolist() == pytest.approx([-3, -3], rel=1e-3)


def test_value_offset_is_finite_without_discount_or_termination():
    offset = ValueOffset(task())
    offset.update(transition(), torch.ones(1))
    assert offset(torch.tensor([False, True]), 1.0, episodic=True).tolist() == pytest.approx(
        [0, -1000], rel=1e-4
    )


@pytest.mark.parametrize(
    ("curiosity", "expected"),
    [
        ("count", [True]),
        ({"name": "count", "scale": "none"}, [False]),
        ({"name": "count", "scale": "none", "center": True}, [True]),
        ({"name": "count", "center": False}, [False]),
        ({"name": "count", "times": "episodic_count"}, [True, False]),
    ],
)
def test_default_of_center(curiosity, expected):
    config = deepcurio.load_config({"env": {"id": "CartPole-v1"}, "steps": 1, "curiosity": curiosity})
    assert [term.center for term in config.curiosity] == expected


@pytest.mark.parametrize("controller", CONTROLLERS)
def test_shifted_reward_gives_the_same_actions(train, controller):
    """The rewards are integers, so the shift is exact in floating point."""
    config = CORRIDOR | {"steps": 160, "precision": "float64", "execution": "eager", "log": {"trace": True}}
    config |= {"controller": CONTROLLERS[controller] | {"epsilon": 0.5}}

    def collect_actions(shift, center=None):
        term = {"name": "fixtures.components:ShiftedObservation", "shift": shift, "center": center}
        return train(config | {"curiosity": term}).trace["action"]

    expected = collect_actions(0)
    np.testing.assert_array_equal(collect_actions(-16), expected)
    assert (collect_actions(-16, center=False) != expected).any()


@pytest.mark.thorough
@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_curiosity_alone_does_not_learn_to_terminate(train, controller, shift):
    """A policy that terminates only by ε-exploration does so with the chance q = ε/3 per step."""
    config = CORRIDOR | {
        "steps": 16_000,
        "seeds": 4,
        "controller": CONTROLLERS[controller] | {"epsilon": 0.05},
    }
    run = train(config | {"curiosity": {"name": "fixtures.components:ShiftedCount", "shift": shift}})
    chance = 0.05 / 3
    expected = (1 - math.pow(1 - chance, 50)) / chance
    assert run.episodes.query("step > 8000")["length"].mean() == pytest.approx(expected, rel=0.1)


def test_centered_constant_is_zero(train):
    run = train(CORRIDOR | {"steps": 80, "curiosity": "constant", "controller": CONTROLLERS["dqn"]})
    assert not run.metrics["curiosity/constant/scaled"].any()
    assert not run.weights["controller.curiosity.network.0.weight"].any()
