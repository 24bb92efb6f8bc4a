"""What the three wrappers pay."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from toys import every_part
from wrapper_toys import Pushed, bonuses, line, lines, moves, started

from deepcurio import ConfigError
from deepcurio.rewards.term_options import TermOptions
from deepcurio.wrappers import CuriosityBonus, vector
from deepcurio.wrappers.sb3 import VecCuriosityBonus

COUNTS = [
    {"name": "count", "scale": "none", "weight": 1},
    {"name": "episodic_count", "scale": "none", "weight": 10},
]
VECTORS = [spaces.Box(-2, 6, (2, 1)), spaces.MultiDiscrete([2, 3], start=[1, -1]), spaces.MultiBinary(5)]


class Tally:
    """`COUNTS`, with dicts."""

    def __init__(self, copies):
        self.ever, self.episodes = Counter(), [Counter([(0, 0)]) for _ in range(copies)]

    def pay(self, reached):
        """`reached` has each moving copy's true next observation, and whether its episode ended."""
        self.ever.update(tuple(obs) for obs, _ in reached.values())
        paid = np.zeros(len(self.episodes))
        for copy, (obs, ended) in reached.items():
            self.episodes[copy][tuple(obs)] += 1
            paid[copy] = self.ever[tuple(obs)] ** -0.5 + 10 * self.episodes[copy][tuple(obs)] ** -0.5
            if ended:
                self.restart(copy)
        return paid

    def restart(self, copy):
        self.episodes[copy] = Counter([(0, 0)])


def as_watcher(term):
    """The term as a wrapper runs it, for a run of ours."""
    predictor = TermOptions.parse(term).predictor
    changes = {"learn_from": "stream"} if predictor.part.trained else {}
    changes |= {"bootstrap": "expected"} if predictor.name == "value" else {}
    return term | {"weight": 0, "predictor": term.get("predictor", {}) | changes}


@pytest.mark.parametrize("execution", ["eager", pytest.param("traced", marks=pytest.mark.thorough)])
def test_every_module_pays_what_it_logs_as_a_watcher_in_a_run(train, execution):
    terms = [term | {"label": f"t{at}", "weight": 0.5} for at, term in enumerate(every_part())]
    terms.append({"name": "rnd", "label": "product", "times": "episodic_count", "weight": 0.5})
    terms.append({"name": "learning_progress", "label": "short", "smoothing": 1, "offset": 2, "weight": 0.5})
    config = {"env": {"id": "wrapper_toys:Line-v0", "copies": 3}, "steps": 36, "seeds": [7]}
    config |= {
        "curiosity": [as_watcher(term) | {"center": False} for term in terms],
        "controller": {"epsilon": 1},
    }
    trace = train(config, "log.trace=true", "evaluation.episodes=0", "execution=eager").trace
    for term in terms:
        env = started(vector.CuriosityBonus(lines(3), term, seed=7, execution=execution))
        logged = trace[f"curiosity/{term['label']}/scaled"][0]
        np.testing.assert_allclose(
            bonuses(env, trace["action"][0] - 1), 0.5 * logged, atol=1e-4, err_msg=str(term)
        )


@pytest.mark.parametrize("execution", ["eager", pytest.param("compiled", marks=pytest.mark.compiled)])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_counts_true_last_observations_and_no_reset(mode, execution, warnings_logged):
    env = started(vector.CuriosityBonus(lines(3, mode), COUNTS, domain_weight=2, execution=execution))
    tally, ended, sizes = Tally(3), np.zeros(3, bool), set()
    for action in moves(40, 3):
        moving = ~ended if mode is AutoresetMode.NEXT_STEP else np.ones(3, bool)
        obs, paid, terminated, truncated, info = env.step(action)
        ended, last = terminated | truncated, info.get("final_obs", [None] * 3)
        reached = {
            at: (obs[at] if last[at] is None else last[at], ended[at]) for at in np.flatnonzero(moving)
        }
        np.testing.assert_allclose(info["curiosity_reward"], tally.pay(reached), rtol=1e-5)
        np.testing.assert_allclose(paid, 2 * info["domain_reward"] + info["curiosity_reward"])
        assert info["domain_reward"].tolist() == [at in reached and reached[at][0][0] == 3 for at in range(3)]
        sizes.add(len(reached))
        if mode is AutoresetMode.DISABLED and ended.any():
            env.reset(options={"reset_mask": ended})
    assert sizes >= ({1, 2, 3} if mode is AutoresetMode.NEXT_STEP else {3})
    assert not warnings_logged


def test_a_reset_of_one_copy_in_mid_episode_leaves_the_others_their_memory():
    env = started(vector.CuriosityBonus(lines(2), COUNTS[1], execution="eager"))
    env.step(np.array([0, 0]))
    env.reset(options={"reset_mask": np.array([True, False])})
    np.testing.assert_allclose(bonuses(env, np.zeros((1, 2), int))[0], 10 / np.sqrt([2, 3]), rtol=1e-6)


def test_the_wrapper_for_stable_baselines():
    env, tally = VecCuriosityBonus(DummyVecEnv([line] * 3), COUNTS, execution="eager"), Tally(3)
    env.reset()
    for action in moves(30, 3):
        obs, paid, done, infos = env.step(action)
        reached = {at: (infos[at].get("terminal_observation", obs[at]), done[at]) for at in range(3)}
        np.testing.assert_allclose(
            [info["curiosity_reward"] for info in infos], tally.pay(reached), rtol=1e-5
        )
        np.testing.assert_allclose(
            paid, [x["domain_reward"] + x["curiosity_reward"] for x in infos], rtol=1e-6
        )


def test_an_off_policy_trainer_stores_the_bonus_even_over_vecnormalize():
    envs = VecNormalize(DummyVecEnv([lambda: Pushed(spaces.Box(0, 1))]))
    curious = VecCuriosityBonus(envs, {"name": "constant", "weight": 3}, domain_weight=0, execution="eager")
    replay = SAC("MlpPolicy", curious, buffer_size=4, device="cpu").learn(4).replay_buffer
    assert replay.rewards.ravel().tolist() == pytest.approx([3] * 4)


def test_a_time_limit_is_no_termination_in_stable_baselines():
    term, actions = {"name": "td_error", "predictor": {"learning_rate": 0.03}}, moves(40, 2)
    env = VecCuriosityBonus(DummyVecEnv([line] * 2), term, execution="eager")
    env.reset()
    paid = [[info["curiosity_reward"] for info in env.step(action)[-1]] for action in actions]
    np.testing.assert_equal(
        paid, bonuses(started(vector.CuriosityBonus(lines(2), term, execution="eager")), actions)
    )


@pytest.mark.parametrize("automatic", [False, True])
def test_the_wrapper_for_one_environment(automatic):
    inner = gymnasium.wrappers.Autoreset(line()) if automatic else line()
    env, tally = started(CuriosityBonus(inner, COUNTS, execution="eager")), Tally(1)
    for at, (action,) in enumerate(moves(30, 1)):
        obs, paid, terminated, truncated, info = env.step(action)
        assert info["curiosity_reward"] == pytest.approx(tally.pay({0: (obs, terminated or truncated)})[0])
        assert paid == info["domain_reward"] + info["curiosity_reward"]
        if automatic and (terminated or truncated):
            assert env.step(0)[1] == 0
        elif terminated or truncated or at == 1:
            env.reset()
            tally.restart(0)


def test_dicts_and_codes_are_counted_in_a_batch():
    space = spaces.Dict(place=spaces.Discrete(7, start=-3), move=spaces.Box(-1, 1), name=spaces.Text(2))

    def described():
        def describe(obs):
            return {"place": int(obs[0]), "move": obs[1:], "name": "ab"}

        return gymnasium.wrappers.TransformObservation(line(), describe, space)

    dicts = SyncVectorEnv([described] * 2, autoreset_mode=AutoresetMode.SAME_STEP)
    got, wanted = (
        started(vector.CuriosityBonus(env, COUNTS, execution="eager")) for env in (dicts, lines(2))
    )
    np.testing.assert_equal(bonuses(got, moves(20, 2)), bonuses(wanted, moves(20, 2)))


def test_with_a_batch_size_predictors_learn_once_for_each_full_batch():
    """r − r̂ of a bias that moves by half of the error."""
    predictor = {"name": "reward", "hidden": [], "optimiser": "sgd", "learning_rate": 0.5}
    term = {"name": "td_error", "scale": "none", "weight": 1, "predictor": predictor}

    def constant():
        return gymnasium.wrappers.TransformReward(gymnasium.wrappers.TimeLimit(line(), 1), lambda _: 8.0)

    envs = SyncVectorEnv([constant] * 2, autoreset_mode=AutoresetMode.SAME_STEP)
    env = started(vector.CuriosityBonus(envs, term, batch_size=3, execution="eager"))
    assert bonuses(env, np.zeros((7, 2), int))[:, 0].tolist() == [8, 8, 4, 2, 2, 1, 0.5]


def test_a_shuffled_term_pays_the_rewards_of_other_steps():
    term, actions = COUNTS[0], moves(60, 1)
    plain, shuffled = (
        bonuses(
            started(vector.CuriosityBonus(lines(1), term | {"shuffle": shuffle}, execution="eager")), actions
        )
        for shuffle in (False, True)
    )
    assert all(paid in plain[: at + 1] for at, paid in enumerate(shuffled))
    assert (plain != shuffled).mean() > 0.7


def pushed(space, terms, copies=4, **options):
    env = vector.CuriosityBonus(SyncVectorEnv([lambda: Pushed(space)] * copies), terms, **options)
    env.action_space.seed(0)
    return started(env)


@pytest.mark.parametrize("space", VECTORS, ids=lambda space: type(space).__name__)
def test_every_part_takes_a_vector_of_actions_or_names_what_does(space):
    terms = [term | {"look_ahead": False} for term in every_part()]
    refused = [term for term in terms if TermOptions.parse(term).predictor.part.needs_discrete_actions]
    assert {term["predictor"]["name"] for term in refused} == {"counter", "distillation", "goal_values"}
    env = pushed(space, [term for term in terms if term not in refused], execution="eager")
    assert np.isfinite(bonuses(env, [env.action_space.sample() for _ in range(3)])).all()
    with pytest.raises(ConfigError, match=r"needs Discrete actions.*These modules work there: .*icm.*ude"):
        pushed(space, "competence_progress")
    with pytest.raises(ConfigError, match="Leave out `look_ahead`"):
        pushed(space, {"name": "rnd", "look_ahead": True})


@pytest.mark.parametrize("space", VECTORS, ids=lambda space: type(space).__name__)
def test_a_world_model_learns_what_a_vector_of_actions_does(space):
    """A model that ignored the action would be left with the outcome's variance, of 1/12 or more."""
    term = {
        "name": "model_error",
        "scale": "none",
        "weight": 1,
        "predictor": {"hidden": [32], "learning_rate": 0.01},
    }
    env = pushed(space, term, copies=8, execution="traced")
    assert bonuses(env, [env.action_space.sample() for _ in range(300)])[-20:].mean() < 0.005
