"""The exploration baselines against numbers worked by hand, or a direct computation."""

from collections import Counter

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from toys import task, transition

from deepcurio import ConfigError, load_config
from deepcurio.curiosity.count import EpisodicCount, LifelongCount
from deepcurio.curiosity.e3b import E3B
from deepcurio.curiosity.noveld import NovelD
from deepcurio.predictors.counter import PairCounter, StateCounter
from deepcurio.predictors.distillation import PairDistillation, StateDistillation
from deepcurio.predictors.ensemble import Ensemble
from deepcurio.rewards.signal_source import SignalSource
from deepcurio.seeding import initialising

STATES = spaces.Discrete(9)


def build(kind, *components, space=STATES, copies=1, **options):
    with initialising(0, "test"):
        return kind(kind.Options(**options), task(space, copies=copies), *components)


def walk(module, *episodes, **signals):
    """The rewards along each episode's states."""
    rewards, signals = [], {name: torch.tensor([x]) for name, x in signals.items()}
    for states in episodes:
        for at in range(1, len(states)):
            step = transition(obs=[states[at - 1]], next_obs=[states[at]], truncated=[at == len(states) - 1])
            rewards.append(module(step, signals, module.note(step, signals)).item())
    return rewards


def test_an_episodic_count_includes_the_start_and_forgets_at_the_end():
    rewards = walk(build(EpisodicCount, 1), [0, 1, 0, 0, 0], [2, 0, 1])
    assert rewards == pytest.approx([1, 2**-0.5, 3**-0.5, 0.5, 1, 1])
    assert walk(build(EpisodicCount, 1, first_visit=True), [0, 1, 0, 2]) == [1, 0, 1]


def test_a_full_episodic_memory_forgets_its_oldest():
    assert walk(build(EpisodicCount, 1, first_visit=True, memory=2), [0, 1, 2, 0, 2]) == [1, 1, 1, 0]


def test_real_numbers_are_counted_in_bins():
    module = build(EpisodicCount, 1, space=spaces.Box(-5, 5, (1,)), first_visit=True, resolution=0.5)
    assert walk(module, [[0.0], [0.2], [0.3], [-0.3], [0.7]]) == [0, 1, 1, 0]


def test_a_lifelong_count_pays_one_over_the_root():
    signals = {"count": torch.tensor([0.0, 1, 4])}
    assert build(LifelongCount, 1)(transition(3), signals, None).tolist() == [2, 1, 0.5]


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 1)), min_size=3, max_size=3), min_size=1)
)
def test_counters_agree_with_a_dictionary_even_when_copies_meet(steps):
    states, pairs, seen = build(StateCounter, copies=3), build(PairCounter, copies=3), Counter()
    for copies in steps:
        obs, action = zip(*copies, strict=True)
        step = transition(3, obs=obs, action=action, next_obs=obs)
        seen.update([*copies, *obs])
        states.note(step), pairs.note(step)
        assert states(step)["count"].tolist() == [seen[state] for state in obs]
        assert pairs(step)["count"].tolist() == [seen[pair] for pair in copies]


def test_noveld_pays_the_gain_in_novelty_once_per_episode():
    module = build(NovelD, 2)
    assert walk(module, [0, 1, 0, 1], [0, 1], error=[3.0, 4.0], error_before=[0.0, 2.0]) == [4, 0, 0, 4]
    assert walk(module, [0, 1], error=[0.0, 1.0], error_before=[3.0, 4.0]) == [0]


def test_e3b_matches_the_inverse_of_the_episodes_matrix():
    module, features = build(E3B, 3), torch.randn(2, 6, 3, generator=torch.Generator().manual_seed(0))
    for episode in features:
        for at in range(1, 6):
            signals = {"features_before": episode[at - 1, None], "features": episode[at, None]}
            earlier, reached = episode[:at].double().numpy(), episode[at].double().numpy()
            direct = reached @ np.linalg.solve(0.1 * np.eye(3) + earlier.T @ earlier, reached)
            assert module.note(transition(terminated=[at == 5]), signals).item() == pytest.approx(direct)


@torch.no_grad()
def test_an_ensemble_supplies_its_variance_and_trains_each_member_on_its_own_error():
    model = build(Ensemble, space=spaces.Box(-9, 9, (1,)), members=2, hidden=[])
    for member, guesses in zip(model.model, ([0.0, 1.0], [0.0, 5.0]), strict=True):
        member.layers[-1].bias.copy_(torch.tensor(guesses))
    step = transition(obs=[[0.0]], action=[1], next_obs=[[2.0]])
    signals = model(step)
    assert (signals["error"].item(), signals["spread"].item()) == (2 - 3, 4)
    assert model.loss(signals).item() == (1**2 + 3**2) / 2 / 2
    assert model.foresee(step.obs)["spread"].tolist() == [[0, 4]]


@torch.no_grad()
@pytest.mark.parametrize("kind", [StateDistillation, PairDistillation])
def test_distillation_errs_only_where_it_has_not_been(kind):
    source = SignalSource(build(kind), kind.Options(learning_rate=0.01), frozenset())
    seen, unseen = (transition(4, obs=at, next_obs=at) for at in (torch.arange(4), torch.arange(4, 8)))
    source.observe(seen)
    for _ in range(100):
        source.learn(seen, 1)
    familiar, novel = (source(step)["error"].square().mean(-1) for step in (seen, unseen))
    assert 100 * familiar.max() < novel.min()
    if kind is PairDistillation:
        taken, untried = source.foresee(seen.obs)["error"].square().mean(-1).T
        torch.testing.assert_close(taken, familiar)
        assert 100 * taken.max() < untried.min()


def terms(curiosity):
    return load_config({"env": {"id": "any"}, "steps": 1, "curiosity": curiosity}).curiosity


def test_a_preset_is_a_pairing_whose_options_can_be_set():
    rnd, icm = terms([{"name": "rnd", "look_ahead": True}, {"name": "icm", "predictor": {"hidden": [3]}}])
    assert (rnd.label, rnd.name, rnd.predictor.part) == ("rnd", "model_error", PairDistillation)
    assert (icm.label, icm.predictor.features, icm.predictor.hidden) == ("icm", "inverse", (3,))
    assert terms([term.model_dump() for term in (rnd, icm)]) == (rnd, icm)


def test_a_modules_predictor_settings_pass_by_a_predictor_that_lacks_them():
    (term,) = terms({"name": "weight_change", "predictor": "distillation"})
    assert (term.predictor.part, term.predictor.optimiser) == (StateDistillation, "autostep")


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ({"name": "icm", "look_ahead": True}, "look_ahead: model_error on forward_model cannot score"),
        ({"name": "rnd", "look_ahead": True, "shuffle": True}, "look_ahead: it rules out"),
        ({"name": "disagreement", "predictor": "value"}, "needs spread.*It runs on: ensemble"),
        ({"name": "rnd", "predictor": "forward_model"}, "predictor.name: .* would not be rnd"),
        ({"name": "icm", "predictor": {"features": "raw"}}, "predictor.features: .* would not be icm"),
        ({"name": "rnd", "times": "rnd"}, "times: 'rnd' must be one other term"),
        ({"name": "rnd", "weight": {"start": 1, "end": 0}}, "weight.steps"),
        ({"name": "competence_progress", "delay": 1}, "delay: competence_progress steers by goals"),
        ({"name": "wundt", "reward_from": 5}, "punishment_from: the curve has no peak"),
        ({"name": "compression_progress", "predictor": "gwr"}, "needs loss, previous_loss"),
    ],
)
def test_a_term_that_cannot_work_is_refused(term, message):
    with pytest.raises(ConfigError, match=message):
        terms(term)
