import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from scipy import ndimage

from deepcurio_envs import NoisyTV
from deepcurio_envs.noisy_rooms import floor_plan

UP, RIGHT, DOWN, LEFT = range(4)
ROOMS, PIXELS = "deepcurio/NoisyRooms-v0", "deepcurio/NoisyRoomsPixels-v0"


def walk(env, actions):
    env.reset(seed=0)
    return [env.step(action) for action in actions]


@pytest.mark.parametrize(("rooms", "size"), [(1, 3), (2, 7), (3, 4)])
def test_the_rooms_are_joined_by_one_door_per_wall(rooms, size):
    free = floor_plan(rooms, size)
    assert free.sum() == (rooms * size) ** 2 + 2 * rooms * (rooms - 1)
    assert ndimage.label(free)[1] == 1


def test_only_the_far_corner_pays_and_ends():
    route = [UP, DOWN, *[RIGHT] * 5, *[DOWN] * 5, RIGHT]
    _, rewards, ends, _, infos = zip(*walk(gymnasium.make(ROOMS, room_size=3), route), strict=True)
    assert rewards == ends == (*[0] * 12, 1)
    assert [divmod(infos[at]["cell"], 9) for at in (0, 6, 12)] == [(1, 1), (2, 6), (7, 7)]


@pytest.mark.parametrize("name", [ROOMS, PIXELS])
@pytest.mark.parametrize("tv", [True, False])
def test_standing_still_shows_noise_only_at_a_tv_that_is_on(name, tv):
    steps = walk(gymnasium.make(name, room_size=3, tv=tv), [UP, UP, RIGHT, UP])
    assert [step[4]["at_tv"] for step in steps] == [False, False, True, True]
    assert (steps[0][0] == steps[1][0]).all()
    assert (steps[2][0] != steps[3][0]).any() == tv


def test_the_noise_cannot_be_learned():
    env = gymnasium.make(ROOMS, room_size=3, max_episode_steps=5000)
    screens = np.array([step[0][-8:] for step in walk(env, [RIGHT, *[UP] * 3000])])
    pairs = np.hstack([screens[:-1], screens[1:]])
    np.testing.assert_allclose(pairs.T @ pairs / len(pairs), np.eye(16) / 3, atol=0.025)


@pytest.mark.parametrize("name", [ROOMS, PIXELS, "deepcurio/DeepSea-v0"])
def test_gymnasium_accepts_it_and_the_picture_follows_the_agent(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    check_env(env.unwrapped, skip_close_check=True, skip_render_check=True)
    cell = walk(env, [1, 1])[-1][4]["cell"]
    (rows, columns), frame = env.metadata["grid"].shape, env.render()
    tiles = frame[:: frame.shape[1] // columns, :: frame.shape[1] // columns][:rows]
    assert np.flatnonzero((tiles == 255).all(-1)).tolist() == [cell]


@pytest.mark.parametrize("name", ["CartPole-v1", PIXELS, "FrozenLake-v1"])
def test_a_tv_adds_seeded_noise_and_changes_nothing_else(name):
    env, plain = NoisyTV(gymnasium.make(name), size=3), gymnasium.make(name)
    watch = plain.action_space.n
    steps = walk(env, [1, watch, watch])
    assert data_equivalence(steps, walk(env, [1, watch, watch]))
    screens = []
    for (obs, reward, *_), (true, true_reward, *_) in zip(steps, walk(plain, [1, 0, 0]), strict=True):
        assert obs in env.observation_space
        seen, screen = obs.values() if isinstance(obs, dict) else np.split(obs, [-3], min(1, obs.ndim - 1))
        np.testing.assert_equal((seen, reward), (true, true_reward))
        screens.append(screen)
    assert not screens[0].any()
    assert (screens[1] != screens[2]).mean() > 0.9
    assert [step[4]["at_tv"] for step in steps] == [False, True, True]


def after(actions, **kwargs):
    env = gymnasium.make("deepcurio/NoisyRooms-v0", room_size=5, **kwargs)
    env.reset(seed=0)
    return [env.step(action) for action in actions]


def test_stimuli_show_noise_of_their_own_loudness():
    for at, (way, loudness) in enumerate([([1] * 4, 0.1), ([2] * 4, 0.5), ([1, 2] * 4, 1)]):
        obs, *_, info = after(way, stimuli=[0.1, 0.5, 1])[-1]
        assert 0.5 * loudness < abs(obs[-8:]).max() <= loudness
        assert [info[f"at_stimulus_{each}"] for each in range(3)] == [each == at for each in range(3)]


def test_a_room_changes_once_and_a_locked_one_cannot_be_entered():
    down = [1, 1, *[2] * 14]  # Through the door, and then against the far wall.
    screens = [step[0][-8:].tolist() for step in after(down, changes_at=14) if step[4]["in_changing_room"]]
    assert screens[:-3] == [[0] * 8] * 6
    assert screens[-3] == screens[-1] != [0] * 8
    assert after(down, locked=True)[-1][4]["cell"] == 5 * 13 + 3
