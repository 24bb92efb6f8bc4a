import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from deepcurio import ConfigError
from deepcurio.observations import agent_space, converter, is_picture, picture_size
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.transition import Task

NESTED = spaces.Dict(
    {
        "camera": spaces.Box(0, 255, (5, 7, 3), np.uint8),
        "arm": spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(-5, 5, (2,), np.float64)]),
        "lights": spaces.MultiBinary(3),
        "speed": spaces.Box(-1, 1, ()),
    }
)


@given(st.integers(0, 999))
def test_a_dict_survives_packing_and_its_image_stays_bytes(seed):
    NESTED.seed(seed)
    obs, task = NESTED.sample(), Task(agent_space(NESTED), 2, 1)
    frame = torch.from_numpy(converter(NESTED)(obs))
    assert frame.shape == task.obs_shape
    assert frame.nbytes <= 105 + 8 + 16 + 3 + 4 + 8  # The parts, and padding.
    parts = SeedStack([torch.nn.Identity()]).call(lambda _, x: task.unpack(x), frame[None, None])
    expected = {"arm.0": obs["arm"][0] + 1, "arm.1": obs["arm"][1], "speed": [obs["speed"]]}
    expected |= {"camera": obs["camera"], "lights": obs["lights"]}
    np.testing.assert_equal({name: part[0, 0, 0].numpy() for name, part in parts.items()}, expected)


@pytest.mark.parametrize(
    ("shape", "dtype", "size"),
    [
        ((84, 64), np.uint8, (84, 64, 1)),
        ((4, 84, 64), np.uint8, (84, 64, 4)),
        ((84, 64, 3), np.float32, (84, 64, 3)),
        ((10, 10, 10), np.uint8, (10, 10, 10)),
        ((7, 7, 20), np.float32, (7, 7, 20)),
        ((20, 7, 7), np.float32, (7, 7, 20)),
        ((2, 20, 30, 3), np.uint8, (20, 30, 6)),
        ((5, 5), np.float32, None),
        ((128,), np.uint8, None),
    ],
)
def test_what_counts_as_a_picture(shape, dtype, size):
    space = spaces.Box(0, 1, shape, dtype)
    assert (picture_size(shape) if is_picture(space) else None) == size


def test_a_grid_of_few_whole_numbers_holds_codes():
    space = spaces.Box(-1, 3, (6, 6), np.int64)
    assert agent_space(space) == spaces.MultiDiscrete(np.full((6, 6), 5), np.uint8)
    assert (converter(space)(np.full((6, 6), -1)) == 0).all()


def test_an_observation_of_no_fixed_shape_is_refused():
    with pytest.raises(ConfigError, match=r"holds a Sequence.*env\.wrappers"):
        agent_space(spaces.Dict({"words": spaces.Sequence(spaces.Discrete(3))}))


BYTES, GRID = spaces.Box(0, 255, (2,), np.uint8), spaces.Box(-1, 3, (6, 6), np.int64)


@pytest.mark.parametrize(
    ("space", "obs", "message"),
    [
        (BYTES, np.array([0.3, 0.9]), r"holds 0.3 at \[0\]"),
        (BYTES, np.array([3, 300]), r"holds 300 at \[1\]"),
        (BYTES, [3, np.nan], r"holds nan at \[1\]"),
        (spaces.Box(0, 255, (6, 8, 3), np.uint8), np.zeros((3, 6, 8), np.uint8), r"shape \(3, 6, 8\)"),
        (spaces.Box(0, 1, (1,)), None, "is None"),
        (spaces.Discrete(7), -1, "holds -1,"),
        (spaces.Discrete(7, start=1), np.int32(0), "holds 0,"),
        (spaces.Discrete(7), 7, "holds 7,"),
        (spaces.Discrete(7), 2.5, "holds 2.5,"),
        (spaces.MultiDiscrete([6, 7]), np.array([6, 0]), r"holds 6 at \[0\]"),
        (spaces.MultiDiscrete([6, 7]), np.array([0, 256]), r"holds 256 at \[1\]"),
        (spaces.MultiDiscrete([6, 700]), np.array([0, -1]), r"holds -1 at \[1\]"),
        (GRID, np.full((6, 6), 4), r"holds 4 at \[0, 0\]"),
        (spaces.Text(3, charset="ab"), "abc", "is 'abc'"),
        (spaces.Dict({"arm": spaces.Tuple([BYTES])}), {"arm": (1,)}, r"part 'arm.0' has the shape \(\)"),
        (spaces.Dict({"arm": BYTES}), {"leg": 1}, "lacks its space's part 'arm'"),
    ],
)
def test_an_observation_that_its_frame_would_misrepresent_is_refused(space, obs, message):
    with pytest.raises(ConfigError, match=message):
        converter(space)(obs)


@pytest.mark.parametrize(
    ("space", "obs", "frame"),
    [
        (BYTES, [[3.0], [255.0]], [3, 255]),
        (spaces.Box(0, 1, (1,)), 7, [7]),
        (spaces.Discrete(7, start=-1), np.array([5]), 6),
        (spaces.Text(3, charset="a"), "aa", [0, 0, 1]),
    ],
)
def test_an_observation_that_loses_nothing_is_taken(space, obs, frame):
    assert converter(space)(obs).tolist() == frame
