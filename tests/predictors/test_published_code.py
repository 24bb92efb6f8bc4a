"""What the baselines' code does beyond their papers' equations."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from toys import transition

from deepcurio import ConfigError, load_config
from deepcurio.draws import next_update
from deepcurio.networks.whitening import Whitening
from deepcurio.observations import agent_space, converter
from deepcurio.seeding import initialising
from deepcurio.transition import Task

VECTOR = spaces.Box(-9, 9, (2,))


def predictor(term, space=VECTOR, frames=1, **settings):
    """The term's default predictor."""
    curiosity = {"name": term, "predictor": settings}
    options = load_config({"env": {"id": "any"}, "steps": 1, "curiosity": curiosity}).curiosity[0].predictor
    with initialising(0, "test"):
        return options.part(options, Task(space, 2, 1, frames))


def moves(*shape):
    obs, next_obs = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    return transition(shape[0], obs=obs, next_obs=next_obs)


def test_whitening_is_by_each_entry_s_own_history_and_clipped():
    whitening = Whitening(Task(spaces.Box(0, 1e4, (3,)), 2, 1))
    for batch in ([[1, 100, 0.1]], [[3, 300, 0.1], [1, 100, 0.1], [3, 300, 0.1]]):
        whitening.note(torch.tensor(batch))
    seen = whitening(torch.tensor([[4, 50, 0.1], [9, -900, 0.2]]))
    torch.testing.assert_close(seen, torch.tensor([[2, -1.5, 0], [5, -5, 5]]), atol=0.02, rtol=0)


def test_rnd_sees_only_the_newest_frame_and_no_units():
    def error(step, **settings):
        model = predictor("rnd", frames=3, **settings)
        model.note(step)
        return model(step)["error"]

    step = moves(8, 3, 2)
    older_changed = step._replace(next_obs=step.next_obs * torch.tensor([0, 0, 1])[:, None])
    rescaled = step._replace(obs=step.obs * 30 + 100, next_obs=step.next_obs * 30 + 100)
    for other in (older_changed, rescaled):
        torch.testing.assert_close(error(other), error(step), atol=1e-3, rtol=0)
        assert not torch.allclose(error(other, whiten=False), error(step, whiten=False), atol=0.01)


def test_whitening_keeps_a_dict_s_codes_and_its_small_picture():
    space = spaces.Dict(code=spaces.Discrete(3), picture=spaces.Box(0, 255, (6, 6), np.uint8), seed=0)
    frames = [{"code": code, "picture": np.full((6, 6), shade)} for code, shade in ((2, 10), (1, 30))]
    obs = torch.as_tensor(np.stack([converter(space)(frame) for frame in frames]))
    model = predictor("rnd", agent_space(space))
    model.note(step := transition(2, obs=obs, next_obs=obs))
    seen = model.inputs(obs)
    assert seen["code"].tolist() == [2, 1]
    assert seen["picture"].mean((1, 2, 3)).tolist() == [-1, 1]
    assert model.inputs.task.has_picture
    assert model(step)["error"].square().mean().item() == pytest.approx(1, abs=1e-3)


def test_icm_sums_its_forward_loss_over_the_features():
    signals = {"error": torch.tensor([[1.0, 2, 3], [0, 0, 2]]), "inverse_loss": torch.tensor([1.0, 3])}
    summed, averaged = (predictor("icm", feature_size=3, **x) for x in ({}, {"forward_loss": "mean"}))
    assert summed.loss(signals).item() == pytest.approx(0.8 * 2 + 0.2 * (14 + 4) / 2 / 2)
    assert averaged.loss(signals).item() == pytest.approx(0.8 * 2 + 0.2 * (14 + 4) / 6 / 2)


def test_e3b_s_features_end_in_a_layer_norm():
    features = predictor("e3b")(moves(8, 2))["features"]
    torch.testing.assert_close(features.mean(-1), torch.zeros(8), atol=1e-5, rtol=0)
    torch.testing.assert_close(features.square().mean(-1), torch.ones(8), atol=1e-3, rtol=0)
    with pytest.raises(ConfigError, match="feature_size: a layer norm leaves nothing"):
        predictor("e3b", feature_size=1)


def test_each_member_drops_its_own_fifth_of_the_samples_and_scores_them_all():
    """With a row of weights for each sample, a row's gradient tells whether its sample was kept."""
    states = torch.arange(400)
    step = transition(400, obs=states, next_obs=states)

    def gradients(model):
        next_update(model)
        signals = model(step)
        rows = [member.layers[0].weight for member in model.model]
        return signals["spread"], torch.stack(torch.autograd.grad(model.loss(signals), rows)).norm(dim=-1)

    dropping, full = (
        predictor("disagreement", spaces.Discrete(400), hidden=[], **x) for x in ({}, {"drop": 0})
    )
    (spread, first), (_, second), (full_spread, whole) = map(gradients, (dropping, dropping, full))
    assert torch.equal(spread, full_spread)
    torch.testing.assert_close(first / whole, (first > 0) / 0.8)
    assert (first == 0).float().mean().item() == pytest.approx(0.2, abs=0.03)
    for one, other in ((first[:-1], first[1:]), (first, second)):
        assert ((one == 0) & (other == 0)).float().mean().item() == pytest.approx(0.2**2, abs=0.02)


def test_a_run_drops_samples(train):
    config = {
        "env": {"id": "CartPole-v1", "copies": 2},
        "steps": 6,
        "execution": "traced",
        "curiosity": {"name": "disagreement", "weight": 0, "predictor": {"hidden": [], "members": 2}},
        "controller": {"warmup": 0, "batch_size": 8, "hidden": [], "n_step": 1},
        "evaluation": {"episodes": 0},
    }
    name = "curiosity.sources.0.learner.network.model.0.layers.1.weight"
    half, none = (
        train(config, "curiosity.predictor.optimiser=sgd", f"curiosity.predictor.drop={drop}").weights[name]
        for drop in (0.5, 0)
    )
    assert not np.allclose(half, none, atol=1e-7, rtol=0)


@pytest.mark.parametrize("term", ["learning_progress", "ude"])
def test_the_default_predictor_has_something_to_learn_without_reward(term):
    step = moves(8, 2)
    torch.testing.assert_close(predictor(term)(step)["error"], step.next_obs - step.obs)
    tabular = load_config({"env": {"id": "any"}, "steps": 1, "agent": "tabular", "curiosity": term})
    assert tabular.curiosity[0].predictor.name == "value"
