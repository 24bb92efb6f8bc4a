"""`env.resize`, `env.greyscale` and `env.mission`, and the messages about `env.id` and `env.kwargs`."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from deepcurio import ConfigError
from deepcurio.environments.domain import Domain
from deepcurio.environments.options import EnvOptions
from deepcurio.observations import record


class NestedImagesEnv(gymnasium.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        screen=spaces.Box(0, 255, (12, 16, 3), np.uint8),
        sensors=spaces.Tuple([spaces.Box(0, 255, (12, 16, 1), np.uint8), spaces.Box(0, 1, (6, 6))]),
        health=spaces.Box(0, 100, (1,)),
    )

    def reset(self, *, seed=None, options=None):
        screen, depth = np.zeros((12, 16, 3), np.uint8), np.full((12, 16, 1), 7, np.uint8)
        screen[:, 8:, 1] = 200
        sensors = depth, np.eye(6, dtype=np.float32)
        return {"screen": screen, "sensors": sensors, "health": np.float32([50])}, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


def test_images_inside_a_dict_or_tuple_are_resized_and_converted_to_grayscale(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("NestedImages-v0", NestedImagesEnv, disable_env_checker=True)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    domain = Domain(EnvOptions(id=spec.id, resize=[6, 8], greyscale=True))
    (obs,) = domain.make().reset()[0].view(record(domain.task.observations))
    assert obs["screen"].tolist() == [[0] * 4 + [int(0.7154 * 200)] * 4] * 6
    assert obs["sensors.0"].tolist() == [[[7]] * 8] * 6
    assert obs["sensors.1"].tolist() == np.eye(6).tolist()
    assert obs["health"] == 50


@pytest.mark.parametrize("options", [{"resize": 8}, {"greyscale": True}])
def test_image_option_is_rejected_for_a_tuple_without_an_image(options):
    with pytest.raises(ConfigError, match="no image of bytes"):
        Domain(EnvOptions(id="Blackjack-v1", **options))


@pytest.mark.parametrize(
    "options",
    [
        {"kwargs": {"agent_view_size": 6}},
        {"wrappers": {"name": "minigrid.wrappers:ViewSizeWrapper", "kwargs": {"agent_view_size": 6}}},
    ],
)
def test_bare_assertion_is_reported_with_its_condition(options):
    with pytest.raises(ConfigError, match="`assert agent_view_size % 2 == 1` failed"):
        Domain(EnvOptions(id="MiniGrid-Empty-5x5-v0", **options))


def test_deprecated_id_keeps_its_warning():
    with pytest.warns(DeprecationWarning, match="CartPole-v0 is out of date"):
        Domain(EnvOptions(id="CartPole-v0"))


@pytest.mark.parametrize(
    ("name", "mission", "expected"),
    [
        ("ObstructedMaze-1Dl", None, False),
        ("ObstructedMaze-1Dl", True, True),
        ("KeyCorridorS3R1", None, True),
    ],
)
def test_constant_mission_is_dropped_unless_requested(name, mission, expected):
    domain = Domain(EnvOptions(id=f"MiniGrid-{name}-v0", mission=mission))
    assert ("mission" in domain.task.parts) is expected
    assert domain.options.mission is expected
    assert domain.rules.observation_space.shape == domain.task.obs_shape
