"""Whatever path an environment takes into the batch, the agent must see that environment."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from deepcurio import ConfigError
from deepcurio.environments.atari import NativeAtari
from deepcurio.environments.batch import EnvBatch
from deepcurio.environments.domain import Domain
from deepcurio.environments.options import EnvOptions
from deepcurio.observations import converter
from deepcurio.seeding import derive


def heavy_cartpole():
    env = CartPoleEnv()
    env.gravity = 100
    return env


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


gymnasium.register("HeavyCartPole-v0", heavy_cartpole)
gymnasium.register("DoubledCartPole-v0", lambda: Doubled(CartPoleEnv()))
gymnasium.register("DoubledBandit-v0", lambda: Doubled(gymnasium.make("deepcurio/CuriosityBandit-v0")))


@pytest.mark.parametrize(
    ("name", "kwargs"),
    [
        ("CartPole-v1", {"max_episode_steps": 5}),
        ("CartPole-v1", {"sutton_barto_reward": True}),
        ("HeavyCartPole-v0", {}),
        ("DoubledCartPole-v0", {}),
        ("DoubledBandit-v0", {}),
        ("deepcurio/ContextualBandit-v0", {"states": 2, "max_episode_steps": 5}),
        ("Blackjack-v1", {}),
        ("deepcurio/DeepSea-v0", {"size": 3, "stochastic": True}),
        ("deepcurio/NoisyRoomsPixels-v0", {"room_size": 3, "max_episode_steps": 9}),
        ("MinAtar/Breakout-v1", {}),
    ],
)
def test_a_copy_in_the_batch_repeats_gymnasium_make(name, kwargs):
    batch = EnvBatch(Domain(EnvOptions(id=name, kwargs=kwargs)), seeds=[3, 8], copies=2)
    single = gymnasium.make(name, **kwargs)

    def assert_same(ours, theirs):
        np.testing.assert_allclose(ours[1, 0], converter(single.observation_space)(theirs))

    assert_same(batch.reset("test"), single.reset(seed=derive(8, "test/0", size=4))[0])
    for actions in np.random.default_rng(0).integers(2, size=(60, 2, 2)):
        outcome, _ = batch.step(actions)
        seen, reward, terminated, truncated, _ = single.step(actions[1, 0])
        assert outcome.reward[1, 0] == reward
        assert (outcome.terminated[1, 0], outcome.truncated[1, 0]) == (terminated, truncated)
        assert_same(outcome.next_obs, seen)
        assert_same(outcome.obs, single.reset()[0] if terminated or truncated else seen)


def rollout(steps, seeds=(0,), copies=1, **options):
    """The first observation, and each step's outcome and report, under random actions."""
    domain = Domain(EnvOptions(**options))
    actions = np.stack(
        [np.random.default_rng(s).integers(domain.task.actions, size=(steps, copies)) for s in seeds], 1
    )
    with closing(EnvBatch(domain, seeds, copies)) as batch:
        return batch.reset("test"), *zip(*map(batch.step, actions), strict=True)


def test_repeat_stack_time_limit_wrappers_and_clipping_together():
    wrapper = {"name": "gymnasium.wrappers:ClipReward", "kwargs": {"max_reward": 2.5}}
    settings = {
        "action_repeat": 2,
        "frame_stack": 3,
        "time_limit": 2,
        "clip_rewards": True,
        "wrappers": wrapper,
    }
    first, outcomes, reports = rollout(3, id="toys:Counter-v0", kwargs={"reward": 1.5}, **settings)
    assert first.ravel().tolist() == [0, 0, 0]
    assert [each.next_obs.ravel().tolist() for each in outcomes] == [[0, 0, 2], [0, 2, 4], [0, 0, 2]]
    assert [each.truncated.item() for each in outcomes] == [False, True, False]
    assert (outcomes[0].reward.item(), reports[0].score.item()) == (1, 2.5)


def test_a_time_limit_can_exceed_the_registered_one():
    _, outcomes, _ = rollout(250, id="MountainCar-v0", time_limit=230)
    assert [at for at, each in enumerate(outcomes) if each.truncated] == [229]


@pytest.mark.parametrize("name", ["CartPole-v1", "MinAtar/Breakout-v1", "MiniGrid-Empty-5x5-v0"])
def test_rendered_frames_are_resized_and_grey(name):
    first, outcomes, _ = rollout(8, id=name, pixels=True, resize=[20, 30], greyscale=True)
    assert (first.shape, first.dtype) == ((1, 1, 20, 30), np.uint8)
    assert np.ptp(first) > 50
    assert any((each.next_obs != first).any() for each in outcomes)


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ({}, {"obs": ("MultiDiscrete", (7, 7, 3))}),
        ({"wrappers": "minigrid.wrappers:FullyObsWrapper"}, {"obs": ("MultiDiscrete", (5, 5, 3))}),
        ({"wrappers": "minigrid.wrappers:RGBImgPartialObsWrapper"}, {"obs": ("Box", (56, 56, 3))}),
        (
            {"id": "BabyAI-GoToLocal-v0"},
            {
                "direction": ("Discrete", ()),
                "image": ("MultiDiscrete", (7, 7, 3)),
                "mission": ("MultiDiscrete", (80,)),
            },
        ),
    ],
)
def test_minigrid_gives_codes_or_colours_and_a_mission_that_varies(options, parts):
    task = Domain(EnvOptions(**{"id": "MiniGrid-DoorKey-5x5-v0"} | options)).task
    assert {name: (type(part).__name__, part.shape) for name, part in task.parts.items()} == parts


def test_the_mission_can_be_dropped_only_where_there_is_one():
    assert Domain(EnvOptions(id="MiniGrid-KeyCorridorS3R1-v0", mission=False)).task.obs_shape == (7, 7, 3)
    with pytest.raises(ConfigError, match=r"env\.mission.*only MiniGrid"):
        Domain(EnvOptions(id="CartPole-v1", mission=False))


def test_atari_is_native_sticky_and_keeps_the_frames_that_replay_expects():
    domain = Domain(EnvOptions(id="ALE/SpaceInvaders-v5", time_limit=120))
    assert (domain.task.obs_shape, domain.spec.kwargs["repeat_action_probability"]) == ((4, 84, 84), 0.25)
    assert EnvBatch(domain, [0], 1).make.func is NativeAtari
    obs, outcomes, reports = rollout(130, seeds=(5, 6), id="ALE/SpaceInvaders-v5", time_limit=120, workers=2)
    for outcome in outcomes:
        np.testing.assert_array_equal(outcome.next_obs[:, :, :-1], obs[:, :, 1:])
        obs = outcome.obs
    assert [at for at, each in enumerate(outcomes) if each.truncated.all()] == [119]
    assert max(each.reward.max() for each in outcomes) == 1 < max(each.score.max() for each in reports)
    alone = rollout(130, seeds=(6,), id="ALE/SpaceInvaders-v5", time_limit=120)[1]
    np.testing.assert_array_equal(alone[-1].obs[0], obs[1])


def test_atari_with_a_wrapper_is_the_same_game():
    settings = {"id": "ALE/Breakout-v5", "kwargs": {"repeat_action_probability": 0}}
    native, wrapped = (rollout(30, **settings, wrappers=each)[1] for each in ([], "gymnasium:Wrapper"))
    assert np.abs(native[-1].obs.astype(int) - wrapped[-1].obs).mean() < 0.1


def test_workers_see_what_the_script_has_set(monkeypatch):
    monkeypatch.setattr(CartPoleEnv, "step", lambda *_: (np.zeros(4, np.float32), 7.0, False, False, {}))
    with closing(EnvBatch(Domain(EnvOptions(id="CartPole-v1", frame_stack=2, workers=1)), [0], 1)) as batch:
        batch.reset("training")
        assert batch.step(np.zeros((1, 1), int))[0].reward == 7


def test_workers_change_nothing():
    np.testing.assert_equal(*(rollout(9, (1, 2), 2, id="toys:Cue-v0", workers=count) for count in (0, 3)))


def test_a_failure_in_a_worker_keeps_its_traceback():
    with pytest.raises(RuntimeError, match=r"(?s)toys\.py.*ZeroDivisionError"):
        rollout(3, id="toys:Still-v0", kwargs={"breaks": 2, "fault": "bug"}, workers=1)
