"""An environment that breaks Gymnasium's contract is refused, and one that only bends it trains."""

import random
import re
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
import torch
from minigrid.core.mission import MissionSpace
from minigrid.envs import EmptyEnv

import deepcurio
from deepcurio import ConfigError
from deepcurio.environments.batch import EnvBatch
from deepcurio.environments.domain import Domain
from deepcurio.environments.options import EnvOptions
from deepcurio.networks.features import RawFeatures

BRIEF = {"steps": 16, "execution": "eager", "evaluation": {"episodes": 1, "max_steps": 2}}
TABULAR = {"agent": "tabular", "steps": 20, "seeds": 2, "log": {"trace": True}, "evaluation": {"episodes": 0}}


def toy(name, **kwargs):
    return {"env": {"id": f"env_toys:{name}-v0", "kwargs": kwargs}}


def rollout(actions, **options):
    with closing(EnvBatch(Domain(EnvOptions(**options)), [0], 1)) as batch:
        batch.reset("test")
        return [batch.step(np.full((1, 1), action))[0] for action in actions]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_bad_code_late_in_a_run_stops_it(train, workers):
    with pytest.raises(ConfigError, match=r"holds -1, which does not fit its space, Discrete\(7\)"):
        train(TABULAR | toy("Scripted", at=300), "steps=400", f"env.workers={workers}")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("OldSignature", "does not take `seed` and `options`"),
        ("OldReset", r"`reset` returned 0\. Return `\(obs, info\)`"),
        ("OldStep", r"`step` returned \(0, 0.0, False, {}\)\. Return `\(obs, reward, terminated, trunc"),
    ],
)
def test_the_old_gyms_interface_is_refused_before_anything_is_written(tmp_path, name, message):
    with pytest.raises(ConfigError, match=message):
        deepcurio.train(TABULAR | toy(name, max_episode_steps=5), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("repeat", "paid"), [(1, 0.5), (2, 1)])
def test_a_reward_in_an_array_trains(train, repeat, paid):
    run = train(TABULAR | toy("Scripted", reward=[0.5]), f"env.action_repeat={repeat}")
    assert run.metrics["train/reward"].tolist() == [paid] * 2


def test_a_reward_of_two_numbers_is_refused(train):
    with pytest.raises(ConfigError, match=r"the reward array\(\[1, 2\]\)"):
        train(TABULAR | toy("Scripted", reward=[1, 2]))


@pytest.mark.usefixtures("warnings_logged")
def test_a_nan_inside_a_dict_is_named_at_once(train):
    run = train(BRIEF | toy("Scripted", script="nan", at=3), "env.frame_stack=2")
    assert run.info["failed_seeds"] == {"0": {"step": 12, "metric": "observation 'arm'"}}


def global_states():
    return np.random.get_state(), random.getstate(), torch.get_rng_state().numpy()


@pytest.mark.parametrize(
    ("source", "first"),
    [("normal", 9), ("python", 1), ("torch", 1), pytest.param("numpy", 1, marks=pytest.mark.slow)],
)
def test_global_generators_give_independent_seeds_that_repeat(train, source, first):
    config = TABULAR | toy("Lottery", source=source, first=first)
    np.random.seed(0)
    np.random.randn()  # It keeps a second number for the next call.
    before = global_states()
    rewards = train(config).trace["train/reward"]
    np.testing.assert_equal(global_states(), before)
    assert len(np.unique(rewards[:, first - 1 :])) == rewards[:, first - 1 :].size
    for changed in (train(config, "env.workers=2"), train(config, "evaluation={every: 3, episodes: 2}")):
        np.testing.assert_array_equal(changed.trace["train/reward"], rewards)
    np.testing.assert_array_equal(train(config, "seeds=[1]").trace["train/reward"], rewards[1:])


@pytest.mark.parametrize("stop", [4, 12])
def test_resuming_is_exact_with_a_global_generator(train, tmp_path, stop):
    config = TABULAR | toy("Lottery", source="python", first=9)
    for steps in (stop, 20):
        run = deepcurio.train(config, tmp_path / "broken", [f"steps={steps}"], progress=False)
    assert run.info["resumes"][0]["environments"] == "restored"
    np.testing.assert_equal(run.trace, train(config).trace)


def test_generators_are_swapped_only_for_environments_that_draw():
    with closing(EnvBatch(Domain(EnvOptions(id="FrozenLake-v1")), [0], 2)) as batch:
        batch.reset("test")
        for _ in range(5):
            np.random.randn(), random.gauss(0, 1), torch.rand(())
            batch.step(np.zeros((1, 2), int))
        assert not batch.envs.isolated


def test_an_environment_in_a_worker_can_start_and_end_a_process():
    with closing(EnvBatch(Domain(EnvOptions(id="env_toys:Parent-v0", workers=1)), [0], 1)) as batch:
        batch.reset("test")
        assert batch.step(np.zeros((1, 1), int))[0].reward == 1
    assert batch.envs.processes[0].exitcode == 0


def test_atari_takes_no_more_threads_than_torch(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    batch = EnvBatch(Domain(EnvOptions(id="PongNoFrameskip-v4")), [0], 4)
    monkeypatch.setattr("ale_py.AtariVectorEnv", dict)
    assert (batch.make().envs["num_threads"], batch.make().envs["frameskip"]) == (1, 4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PongNoFrameskip-v4", "Pong-v4"])
def test_the_older_ids_of_atari_need_no_import(name):
    program = f"import deepcurio.environments.domain as d; d.Domain(d.EnvOptions(id={name!r}))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("names", "declared", "peak"),
    [
        (["OneHotPartialObsWrapper"], False, 1),
        (["OneHotPartialObsWrapper", "ImgObsWrapper"], False, 1),
        (["OneHotPartialObsWrapper", "FlatObsWrapper"], False, 1),
        (["FlatObsWrapper"], False, 1),
        (["RGBImgPartialObsWrapper"], False, 1),
        (["OneHotPartialObsWrapper"], True, 1 / 255),
    ],
)
def test_minigrids_bits_and_flat_codes_are_of_ordinary_size(names, declared, peak):
    wrappers = [f"minigrid.wrappers:{name}" for name in names]
    domain = Domain(EnvOptions(id="MiniGrid-Empty-5x5-v0", wrappers=wrappers, exact_inputs=not declared))
    obs = torch.from_numpy(domain.make().reset(seed=0)[0][None])
    assert RawFeatures(domain.task)(obs).max() == pytest.approx(peak)


def test_the_direction_of_the_goal_is_finite():
    """From (1, 1), two steps to the right reach the column of the goal at (3, 3)."""
    options = {"id": "MiniGrid-Empty-5x5-v0", "wrappers": "minigrid.wrappers:DirectionObsWrapper"}
    task = Domain(EnvOptions(**options)).task
    seen = [task.unpack(torch.from_numpy(each.obs[0])) for each in rollout([2, 2], **options)]
    assert set(task.parts) == {"image", "direction", "goal_direction"}
    assert [each["goal_direction"].item() for each in seen] == [2, 5]


class Zoo(EmptyEnv):
    def __init__(self, animal):
        super().__init__(size=5)
        self.animal = animal
        self.observation_space["mission"] = MissionSpace(lambda x: f"feed the {x}", [["yak", "emu"]])

    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.mission = f"feed the {self.animal}"


gymnasium.register("Zoo-v0", Zoo)


def test_a_missions_own_words_become_codes_and_an_undeclared_one_is_named():
    yak, emu = (rollout([0], id="Zoo-v0", kwargs={"animal": animal})[0].obs for animal in ("yak", "emu"))
    assert np.count_nonzero(yak != emu) == 1
    with pytest.raises(ConfigError, match=r"Unknown word: gnu.*MissionSpace"):
        rollout([0], id="Zoo-v0", kwargs={"animal": "gnu"})


@pytest.mark.parametrize(("name", "actions"), [("Pendulum-v1", 5), ("env_toys:Switches-v0", 6)])
def test_other_actions_train_with_the_wrapper_that_the_message_names(train, name, actions):
    config = BRIEF | {"env": {"id": name}, "controller": {"warmup": 8}}
    with pytest.raises(ConfigError) as refusal:
        train(config)
    run = train(config, re.search(r"env\.wrappers=({.*}|[\w:]+)", str(refusal.value))[0])
    assert (run.info["status"], len(run.metrics.filter(like="actions/").columns)) == ("finished", actions)
    assert np.isfinite(run.metrics["loss/domain"]).all()


def test_flattened_actions_are_every_combination():
    outcomes = rollout(range(6), id="env_toys:Switches-v0", wrappers="deepcurio_envs:FlattenAction")
    assert [each.reward.item() for each in outcomes] == [10, 11, 12, 20, 21, 22]


@pytest.mark.parametrize("seeds", [np.arange(2), np.int64(2), [*np.arange(2)]])
def test_seeds_may_be_numpys(train, seeds):
    assert train(TABULAR | toy("Scripted") | {"seeds": seeds}).config["seeds"] == [0, 1]
