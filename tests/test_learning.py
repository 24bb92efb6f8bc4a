"""Long runs: the shipped configs reach the figures of docs/results.md."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "target"), [("cartpole", 475), ("acrobot", -90), ("mountain_car", -115)])
def test_plain_dqn_matches_the_published_return(train, name, target):
    final = train(f"{name}/dqn").evaluations.query("step == step.max()")
    assert final.groupby("seed")["return"].mean().median() >= target


@pytest.mark.parametrize(("name", "target"), [("cartpole", 495), ("acrobot", -96)])
def test_q_lambda_matches_the_published_training_return(train, name, target):
    late = train(f"{name}/pqn").episodes.groupby("seed").tail(100)
    assert late.groupby("seed")["return"].mean().median() >= target


def test_a_recurrent_curious_agent_solves_unseen_key_corridors(train):
    assert train("minigrid/explore", "seeds=3").evaluations.groupby("seed")["return"].mean().median() >= 0.85


def test_curiosity_leads_every_seed_to_the_goal(train):
    run = train("mountain_car/curious")
    assert (run.episodes.groupby("seed")["length"].min() < 200).all()
