"""What can be done with a run afterwards: play it, predict with it, and start another from it."""

import numpy as np
import pytest
import torch
from PIL import Image
from toys import transition

import deepcurio
from deepcurio import ConfigError
from deepcurio.cli import main

CORRIDOR = {
    "env": {"id": "toys:Corridor-v0"},
    "steps": 800,
    "seeds": [5, 2],
    "curiosity": "model_error",
    "controller": {
        "warmup": 20,
        "hidden": [16],
        "learning_rate": 0.01,
        "target_every": 40,
        "replay_size": 400,
    },
    "evaluation": {"episodes": 0},
}
UNTRAINED = "steps=4", "execution=eager"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return deepcurio.train(CORRIDOR, tmp_path_factory.mktemp("corridor"), progress=False)


def test_the_policy_takes_the_environments_own_actions(run):
    env, policy = run.make_env(), run.policy(seed=2)
    assert [policy(cell) for cell in range(3)] == [6, 6, 6]
    for seed in range(5):
        start, _ = env.reset(seed=seed)
        assert env.step(policy(start))[:3] == (start + 1, float(start == 2), start == 2)


def test_the_policy_takes_a_batch_and_refuses_other_shapes(run):
    assert run.policy(seed=2)(np.arange(3)).tolist() == [6, 6, 6]
    with pytest.raises(ConfigError, match=r"the shape \(3, 2\).*make_env"):
        run.policy()(np.zeros((3, 2)))


def test_the_predictor_is_the_trained_one(run):
    step = transition(3, obs=[0, 1, 2], action=[1, 1, 0], next_obs=[1, 2, 1])
    assert run.predictor(2, "model_error")(step)["error"].abs().max() < 0.1
    assert torch.equal(
        run.predictor(2).model.layers[0].weight,
        torch.tensor(run.weights["curiosity.sources.0.learner.network.model.layers.0.weight"][1]),
    )


def test_evaluation_names_its_policy_and_gives_ranges(run, capsys):
    assert main(["evaluate", str(run.path), "--episodes", "6"]) == 0
    out = capsys.readouterr().out
    assert "seed 2: mean 1 over 6 episodes (range 1 to 1)" in out
    assert "bonus excluded): 1 (IQM over 2 seeds; range 1 to 1)" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--video", "renders no frames"),
        ("--episodes 0", "--episodes"),
        ("--episodes -3", "episodes: should be"),
    ],
)
def test_bad_requests(run, capsys, arguments, message):
    assert main(["evaluate", str(run.path), *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_video_shows_a_whole_episode(train):
    run = train(
        {"env": {"id": "deepcurio/DeepSea-v0", "kwargs": {"size": 3}}, "steps": 900, "agent": "tabular"},
        "controller.epsilon=1",
    )
    assert main(["evaluate", str(run.path), "--video"]) == 0
    assert run.evaluate(1)["return"].item() == pytest.approx(0.99)
    with Image.open(run.path / "seed_0.gif") as video:
        video.seek(3)
        assert (video.n_frames, video.convert("RGB").getpixel((299, 399))) == (4, (255, 255, 255))


@pytest.mark.parametrize(
    ("parts", "taken"),
    [
        ("[]", ("controller.", "curiosity.sources.")),
        ("[predictors]", ("curiosity.sources.",)),
        ("[domain_value]", ("controller.domain",)),
    ],
)
def test_a_new_run_starts_from_the_chosen_parts_of_its_seed(run, train, parts, taken):
    new = train(CORRIDOR, *UNTRAINED, "seeds=[2]", f"init_from={{run: '{run.path}', parts: {parts}}}")
    for name in (name for name in new.weights if name.endswith("weight")):
        assert np.array_equal(new.weights[name][0], run.weights[name][1]) == name.startswith(taken), name


def test_a_task_is_learned_from_the_replay_of_an_explorer(run, train):
    start = f"init_from={{run: '{run.path}', parts: [replay]}}"
    new = train(
        CORRIDOR,
        start,
        "curiosity=null",
        "seeds=[2]",
        "steps=120",
        "controller.train_every=1",
        "controller.warmup=0",
    )
    stored = np.fromfile(run.path / "checkpoint/b/replay.frames.bin", np.int64).reshape(2, 4, -1)[1]
    taken = np.fromfile(new.path / "checkpoint/a/replay.frames.bin", np.int64).reshape(4, -1)
    np.testing.assert_array_equal(taken, stored)
    assert [new.policy()(cell) for cell in range(3)] == [6, 6, 6]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("seeds=[3]", "has no seed 3"),
        ("controller.hidden=[8]", "domain_value does not fit"),
        ("controller.layer_norm=false", 'controller.layer_norm: the weights in .* trained with "auto"'),
        ("curiosity.predictor.layer_norm=false", "curiosity.0.predictor.layer_norm: the weights"),
        ("curiosity=td_error", "predictors are"),
        ("curiosity=null init_from.parts=[predictors]", "only one of the two runs has predictors"),
        ("controller.replay_size=8 init_from.parts=[replay]", "controller.replay_size"),
        ("curiosity=ude init_from.parts=[replay]", "only the same terms"),
    ],
)
def test_parts_that_do_not_fit_are_refused(run, tmp_path, changes, message):
    overrides = [*UNTRAINED, f"init_from.run={run.path}", *changes.split()]
    with pytest.raises(ConfigError, match=message):
        deepcurio.train(CORRIDOR, tmp_path / "new", overrides)
    assert not (tmp_path / "new").exists()
