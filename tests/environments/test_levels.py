"""`env.levels`: training keeps to a pool, and evaluation keeps out of it."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from minigrid.envs import DoorKeyEnv

from deepcurio import ConfigError
from deepcurio.environments.batch import EnvBatch
from deepcurio.environments.domain import Domain
from deepcurio.environments.options import EnvOptions
from deepcurio.storage.migration import fill_former_defaults

DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"
"""It has 48 layouts: 2 doors, 3 places for the agent with 4 directions, and 2 places left for the key."""


class Numbered(gymnasium.Env):
    """It shows the seed of its reset, and then a number drawn in the step. It pays 1 from seed 5 on."""

    observation_space = gymnasium.spaces.Box(0, 2**31, (1,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(self, render_mode=None, remembers=False):
        self.render_mode, self.remembers, self.level = render_mode, remembers, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = self.remembers * self.level + (seed or 0)
        return np.array([self.level], float), {}

    def step(self, action):
        return self.np_random.random(1), float(self.level >= 5), True, False, {}

    def render(self):
        assert self.level >= 5
        return np.zeros((4, 4, 3), np.uint8)


@pytest.fixture(autouse=True)
def numbered(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Numbered-v0", Numbered)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)


def outcomes(domain, steps, seeds=(0, 1)):
    with closing(EnvBatch(domain, seeds, 2)) as batch:
        batch.reset("test")
        return [batch.step(np.zeros(batch.shape, int))[0] for _ in range(steps)]


def test_every_copy_picks_from_one_pool_in_its_own_order_and_keeps_its_own_luck():
    steps = outcomes(Domain(EnvOptions(id="Numbered-v0", levels=5)), 50)
    orders = np.array([step.obs for step in steps]).reshape(50, 4).T
    assert [set(order) for order in orders] == [{0, 1, 2, 3, 4}] * 4
    assert len(np.unique(orders, axis=0)) == 4
    assert len(np.unique([step.next_obs for step in steps])) == 200


@pytest.mark.parametrize("name", ["CartPole-v1", DOOR_KEY])
def test_rules_and_the_host_path_meet_the_same_levels(name):
    domain = Domain(EnvOptions(id=name, levels=3, time_limit=1))
    assert domain.rules
    ruled, domain.rules = [step.obs for step in outcomes(domain, 30)], None
    assert np.array_equal(ruled, [step.obs for step in outcomes(domain, 30)])
    with gymnasium.make(name) as env:
        pool = [env.reset(seed=level)[0] for level in range(3)]
    expected = {(obs["image"] if name == DOOR_KEY else obs).tobytes() for obs in pool}
    assert {obs.tobytes() for step in ruled for seed in step for obs in seed} == expected


def test_a_run_trains_within_the_pool_and_is_evaluated_and_filmed_outside_it(train):
    config = {"env": {"id": "Numbered-v0", "levels": 5}, "steps": 40, "seeds": 1, "execution": "eager"}
    run = train(config, "evaluation.episodes=10")
    assert run.metrics["train/return"].max() == 0
    assert run.metrics["eval/return"].min() == run.evaluate(20)["return"].min() == 1
    with run.make_env() as env:
        assert min(env.reset(seed=seed)[0].item() for seed in (0, 1, None, None)) >= 5
    assert run.record().exists()


def test_on_minigrid_evaluation_meets_just_the_layouts_that_the_pool_lacks():
    def layouts(env, seeds):
        return {env.reset(seed=seed) and env.unwrapped.hash() for seed in seeds}

    with Domain(EnvOptions(id=DOOR_KEY, levels=60)).for_evaluation.make() as env:
        pool, unseen = layouts(gymnasium.make(DOOR_KEY), range(60)), layouts(env, [0] + [None] * 100)
    assert len(pool) + len(unseen) == len(pool | unseen) == 48


def test_taxi_is_evaluated_on_exactly_the_starts_outside_the_pool():
    """Taxi has 25 positions, 4 passenger locations and 3 destinations."""
    with gymnasium.make("Taxi-v4") as env:
        pool = {env.reset(seed=seed)[0] for seed in range(1000)}
    with Domain(EnvOptions(id="Taxi-v4", levels=1000)).for_evaluation.make() as env:
        unseen = {int(env.reset(seed=seed)[0]) for seed in [0] + [None] * 100}
    assert len(pool) + len(unseen) == len(pool | unseen) == 25 * 4 * 3


class HiddenLevelEnv(gymnasium.Env):
    """One of 8 levels. The first step reveals it, and the initial observation is always 8."""

    observation_space, action_space = gymnasium.spaces.Discrete(9), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = int(self.np_random.integers(8))
        return 8, {}

    def step(self, action):
        return self.level, 0.0, True, False, {}


def test_levels_with_one_initial_observation_are_compared_by_a_rollout(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("HiddenLevel-v0", HiddenLevelEnv)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    pool = {np.random.default_rng(seed).integers(8) for seed in range(6)}
    steps = outcomes(Domain(EnvOptions(id=spec.id, levels=6)).for_evaluation, 20)
    assert set(np.ravel([step.next_obs for step in steps])) == set(range(8)) - pool
    with pytest.raises(ConfigError, match=r"env\.levels.*none is unseen"):
        _ = Domain(EnvOptions(id=spec.id, levels=100)).for_evaluation


def test_layouts_of_a_minigrid_subclass_are_compared_too(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec(
        "Subclass-v0", type("Subclass", (DoorKeyEnv,), {}), kwargs={"size": 5}
    )
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    with pytest.raises(ConfigError, match=r"env\.levels.*none is unseen"):
        _ = Domain(EnvOptions(id=spec.id, levels=500)).for_evaluation


def test_a_pool_with_every_layout_is_refused_before_anything_is_written(train, tmp_path):
    with pytest.raises(ConfigError, match=r"env.levels.*all distinct levels of MiniGrid-DoorKey-5x5-v0"):
        train({"env": {"id": DOOR_KEY, "levels": 500}, "steps": 8, "evaluation": {"episodes": 1}})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"id": "deepcurio/CuriosityBandit-v0"}, "never ends"),
        ({"id": "deepcurio/NoisyRooms-v0"}, "always starts alike"),
        pytest.param({"id": "ALE/Pong-v5"}, "always starts alike", marks=pytest.mark.thorough),
        ({"id": "FrozenLake-v1"}, "changes nothing"),
        ({"id": "MiniGrid-Empty-5x5-v0", "kwargs": {"max_steps": 5}}, "changes nothing"),
        ({"id": "Numbered-v0", "kwargs": {"remembers": True}}, "two different starts"),
    ],
)
def test_levels_are_refused_where_a_seed_names_none(options, cause):
    with pytest.raises(ConfigError, match=f"env.levels.*{cause}"):
        Domain(EnvOptions(**options, levels=4))


def test_release_0_4_config_keeps_evaluation_seeds_that_repeat_the_pool():
    env = {"id": "Taxi-v4", "levels": 5000}
    settings = fill_former_defaults(EnvOptions(**env).model_dump(), "0.4", env)
    with Domain(EnvOptions(**settings)).for_evaluation.make() as evaluation_env:
        expected_seed = int(np.random.default_rng(0).integers(5000, 2**31))
        assert evaluation_env.reset(seed=0)[0] == gymnasium.make("Taxi-v4").reset(seed=expected_seed)[0]
