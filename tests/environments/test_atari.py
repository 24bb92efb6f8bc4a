"""Atari's episode limits count agent steps or emulator frames, as they do in `gymnasium.make`."""

from contextlib import closing

import numpy as np
import pytest

from deepcurio.environments.batch import EnvBatch
from deepcurio.environments.domain import Domain
from deepcurio.environments.options import EnvOptions

MAX_FRAMES = "max_num_frames_per_episode"


def mark_thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


@pytest.mark.parametrize("wrappers", [[], mark_thorough(["gymnasium:Wrapper"])], ids=["native", "wrapped"])
@pytest.mark.parametrize(
    ("kwargs", "time_limit", "expected_ends"),
    [
        ({"max_episode_steps": 20, MAX_FRAMES: 0}, None, [20, 40]),
        mark_thorough({"max_episode_steps": 20}, None, [20, 40]),
        mark_thorough({"max_episode_steps": 20, "frameskip": 2}, None, [20, 40]),
        mark_thorough({"max_episode_steps": 20, MAX_FRAMES: 60}, None, [15, 30, 45]),
        mark_thorough({MAX_FRAMES: 0}, None, []),
        mark_thorough({"frameskip": (2, 5)}, 20, [20, 40]),
        mark_thorough({"frameskip": [2, 5]}, 20, [20, 40]),
    ],
    ids=str,
)
def test_episodes_end_at_the_expected_steps(kwargs, time_limit, expected_ends, wrappers):
    options = EnvOptions(id="ALE/Pong-v5", kwargs=kwargs, time_limit=time_limit, wrappers=wrappers)
    with closing(EnvBatch(Domain(options), [0], 1)) as batch:
        batch.reset("test")
        ends = [step for step in range(1, 46) if batch.step(np.zeros((1, 1), int))[0].truncated.item()]
    assert ends == expected_ends


@pytest.mark.thorough
def test_frameskip_range_skips_a_random_number_of_frames():
    with Domain(EnvOptions(id="ALE/Pong-v5", kwargs={"frameskip": (2, 5)})).make() as env:
        env.reset(seed=0)
        frame_numbers = [env.step(0)[-1]["episode_frame_number"] for _ in range(40)]
    assert set(np.diff(frame_numbers)) == {2, 3, 4}


@pytest.mark.thorough
def test_frame_limit_is_converted_to_steps_where_the_emulator_skips_frames():
    assert Domain(EnvOptions(id="ALE/Pong-v5", kwargs={"obs_type": "ram"})).limits == [108_000 // 4]
