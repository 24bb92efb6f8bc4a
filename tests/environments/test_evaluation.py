"""Evaluation plays the task that was trained, and the logs tell that task's own figures."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from PIL import Image
from toys import transition

import deepcurio
from deepcurio import ConfigError
from deepcurio.environments.batch import EnvBatch
from deepcurio.environments.domain import Domain
from deepcurio.environments.options import EnvOptions
from deepcurio.environments.wrapper_statistics import saved_statistics
from deepcurio.training.evaluation import longest_episode

LATE = {"env": {"id": "env_toys:Late-v0"}, "agent": "tabular", "steps": 8, "evaluation": {"episodes": 1}}
NORMALISED = "gymnasium.wrappers:NormalizeObservation"
NAMING = {
    "env": {"id": "env_toys:Naming-v0", "wrappers": [NORMALISED], "copies": 2},
    "steps": 300,
    "seeds": [3, 1],
    "controller": {"warmup": 40, "epsilon": 1, "learning_rate": 0.02, "hidden": [8], "train_every": 2},
    "evaluation": {"episodes": 20},
}
BRIEF = "steps=12", "execution=eager", "evaluation.episodes=0"


def first_episode(action=0, **options):
    """The agent's reward and the logged one, at each step of an episode of one action."""
    with closing(EnvBatch(Domain(EnvOptions(**options)), [0], 1)) as batch:
        batch.reset("test")
        steps, ended = [], False
        while not ended:
            outcome, report = batch.step(np.full((1, 1), action))
            steps.append((outcome.reward.item(), report.score.item()))
            ended = (outcome.terminated | outcome.truncated).item()
    return np.array(steps).T


@pytest.mark.parametrize("limit", ["env.kwargs.max_episode_steps=3000", "env.kwargs.cut=3000"])
def test_a_long_episode_is_evaluated_whole(train, limit):
    run = train(LATE, limit)
    assert run.metrics[["eval/return", "eval/length", "eval/cut"]].to_numpy().tolist() == [[1, 3000, 0]]
    assert run.evaluate(1)[["return", "length"]].to_numpy().tolist() == [[1, 3000]]


@pytest.mark.parametrize(
    ("settings", "length"),
    [pytest.param([], 10_000, marks=pytest.mark.slow), (["env.time_limit=30", "evaluation.max_steps=7"], 7)],
)
def test_cut_episodes_are_counted(train, warnings_logged, settings, length):
    run = train(LATE, *settings)
    assert run.metrics[["eval/length", "eval/cut"]].to_numpy().tolist() == [[length, 1]]
    run.evaluate(2, max_steps=3)
    assert warnings_logged == ["2 of 2 episodes were cut at 3 steps (--max-steps)."]


@pytest.mark.parametrize(
    ("env", "steps"),
    [
        ({"id": "CartPole-v1", "time_limit": 50_000}, 50_000),
        ({"id": "MiniGrid-Empty-5x5-v0", "kwargs": {"max_steps": 20_000}}, 20_000),
        pytest.param({"id": "ALE/Pong-v5"}, 108_000, marks=pytest.mark.slow),
        ({"id": "CliffWalking-v1"}, 10_000),
        ({"id": "deepcurio/CuriosityBandit-v0"}, 1000),
    ],
)
def test_evaluation_outlasts_a_limit_wherever_it_is_kept(env, steps):
    config = deepcurio.load_config({"env": env, "steps": 1})
    assert longest_episode(config, Domain(config.env)) == steps


@pytest.mark.slow
def test_a_video_outlasts_a_thousand_steps(train):
    with Image.open(train(LATE, "env.time_limit=1010").record()) as video:
        assert video.n_frames == 1011


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("MiniGrid-Empty-5x5-v0", 130),  # Its own is 100.
        ("MiniGrid-Empty-5x5-v0", 30),
        ("BabyAI-GoToRedBallGrey-v0", 90),  # 64, set at each reset.
        ("env_toys:Nested-v0", 9),
    ],
)
def test_a_time_limit_replaces_an_inner_one(name, limit):
    assert first_episode(6 * ("toys" not in name), id=name, time_limit=limit).shape[1] == limit


@pytest.mark.slow
def test_a_time_limit_replaces_that_of_atari():
    options = {"kwargs": {"max_num_frames_per_episode": 20}, "wrappers": "gymnasium:Wrapper"}
    assert first_episode(id="ALE/Pong-v5", time_limit=9, **options).shape[1] == 9


def test_a_time_limit_that_cannot_apply_is_refused():
    with pytest.raises(ConfigError, match=r"env\.time_limit: .* cuts its episodes after 20 steps"):
        Domain(EnvOptions(id="env_toys:Late-v0", kwargs={"cut": 20}, time_limit=50))


def test_atari_starts_with_the_same_stack_in_training_and_alone():
    domain = Domain(EnvOptions(id="ALE/Breakout-v5"))
    with closing(EnvBatch(domain, [0], 1)) as batch, domain.make() as env:
        trained, alone = batch.reset("test")[0, 0], env.reset(seed=0)[0]
    assert [frame.any() for frame in trained] == [frame.any() for frame in alone] == [0, 0, 0, 1]
    assert np.abs(trained.astype(int) - alone).mean() < 0.1


@pytest.fixture(scope="module")
def naming(tmp_path_factory):
    return deepcurio.train(NAMING, tmp_path_factory.mktemp("naming"), progress=False)


def test_evaluation_sees_through_the_trained_statistics(naming):
    assert naming.evaluations["return"].tolist() == [1] * 40
    assert deepcurio.load_run(naming.path).evaluate()["return"].tolist() == [1] * 40


def test_each_seeds_environment_has_its_statistics_frozen(naming):
    saved = saved_statistics(naming.path)
    assert saved["3/NormalizeObservation.0/obs_rms/mean"] != saved["1/NormalizeObservation.0/obs_rms/mean"]
    for seed in (3, 1):
        mean, var, count = (
            saved[f"{seed}/NormalizeObservation.0/obs_rms/{x}"] for x in ("mean", "var", "count")
        )
        assert count == pytest.approx(301, abs=0.01)  # 150 steps and 151 resets of one copy.
        env = naming.make_env(seed)
        shown = np.array([env.reset(options={"answer": answer})[0] for answer in (0, 1, 1, 1)])
        np.testing.assert_allclose(shown, ([[100], [101], [101], [101]] - mean) / np.sqrt(var), rtol=1e-5)
        assert naming.policy(seed)(shown).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_wrapper_of_ones_own_takes_what_it_learned_into_evaluation(workers):
    domain = Domain(EnvOptions(id="env_toys:Naming-v0", wrappers="env_toys:Centred", workers=workers))
    with closing(EnvBatch(domain, [0, 1], 2)) as training, closing(EnvBatch(domain, [0, 1], 3)) as evaluation:
        training.reset("training")
        for _ in range(200):
            training.step(np.zeros((2, 2), int))
        learned = training.statistics()
        shown = evaluation.reset("evaluation", learned, frozen=True)
        np.testing.assert_equal(training.statistics(), learned)
    assert set(learned) == {f"{seed}/Centred.0/sums/{name}" for seed in (0, 1) for name in ("total", "count")}
    np.testing.assert_allclose(abs(shown), 1, atol=0.2)  # A new wrapper would show 0.


def test_init_from_takes_the_statistics_and_resuming_keeps_them(naming, train, tmp_path):
    start = *BRIEF, "seeds=[1]", f"init_from={naming.path}"
    unbroken = train(NAMING, *start, "steps=20")
    deepcurio.train(NAMING, tmp_path / "broken", start, progress=False)
    run = deepcurio.train(NAMING, tmp_path / "broken", [*start, "steps=20"], progress=False)
    assert run.info["resumes"][0]["environments"] == "restored"
    np.testing.assert_equal(saved := saved_statistics(run.path), saved_statistics(unbroken.path))
    assert saved["1/NormalizeObservation.0/obs_rms/count"] == pytest.approx(301 + 21, abs=0.01)


@pytest.mark.usefixtures("warnings_logged")
def test_statistics_outlive_environments_that_cannot_be_restored(tmp_path):
    for steps in (12, 20):
        settings = [*BRIEF, "env.id=toys:Unseeded-v0", f"steps={steps}"]
        run = deepcurio.train(NAMING, tmp_path, settings, progress=False)
    assert run.info["resumes"][0]["environments"] == "restarted"
    count = saved_statistics(run.path)["1/NormalizeObservation.0/obs_rms/count"]
    assert count == pytest.approx(10 + 2, abs=0.01)  # The steps of one copy, and two resets.


def test_the_survey_passes_through_each_seeds_statistics(train):
    term = "curiosity={name: model_error, predictor: {features: raw, learning_rate: 1e-30}}"
    run = train(NAMING, *BRIEF, "steps=40", term)
    domain = Domain(deepcurio.load_config(NAMING).env)
    for seed, error in run.metrics[["seed", "curiosity/model_error/survey_error"]].itertuples(index=False):
        env = run.make_env(seed)
        obs = np.array([env.reset(options=start)[0] for start in domain.metadata["survey"]]).repeat(2, 0)
        step = transition(4, obs=obs, action=[0, 1, 0, 1], next_obs=obs, terminated=[True] * 4)
        assert error == pytest.approx(run.predictor(seed)(step)["error"].square().mean().item(), rel=1e-4)


def test_the_log_has_the_reward_from_before_a_normaliser():
    clip = {"name": "gymnasium.wrappers:ClipReward", "kwargs": {"max_reward": 10}}
    paid, logged = first_episode(
        id="CartPole-v1", time_limit=5, wrappers=["gymnasium.wrappers:NormalizeReward", clip]
    )
    theirs = gymnasium.wrappers.NormalizeReward(gymnasium.make("CartPole-v1"))
    theirs.reset(seed=0)
    assert paid.tolist() == [min(10, theirs.step(0)[1].item()) for _ in range(5)]
    assert logged.sum() == 5


@pytest.mark.parametrize(("part_of_task", "logged"), [(True, 4), (False, 2)])
def test_a_fixed_wrapper_is_part_of_the_task_unless_it_says_otherwise(part_of_task, logged):
    doubled = {"name": "env_toys:Doubled", "kwargs": {"part_of_task": part_of_task}}
    repeat = {"name": "gymnasium.wrappers:RepeatAction", "kwargs": {"num_repeats": 2}}
    assert first_episode(id="CartPole-v1", time_limit=2, wrappers=[doubled, repeat]).tolist() == [
        [4],
        [logged],
    ]


def test_minigrids_bonus_is_paid_and_not_logged():
    bonus = "minigrid.wrappers:PositionBonus"
    paid, logged = first_episode(id="MiniGrid-Empty-5x5-v0", time_limit=4, wrappers=bonus)
    assert (paid[[0, 3]].tolist(), logged.sum()) == ([1, 0.5], 0)


def test_an_episodes_last_values_are_logged_per_episode(train):
    row = train(LATE, "env.kwargs.cut=4", "steps=10").metrics.iloc[0]
    per_step = {"env/odd": 0.5, "env/arm/reach": 2.3}
    per_episode = {"env/is_success": 1, "episode/is_success": 1, "episode/odd": 0, "episode/arm/reach": 4}
    assert row.filter(regex="^(env|episode)/").to_dict() == per_step | per_episode
