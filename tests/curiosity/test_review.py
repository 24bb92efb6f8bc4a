"""The motivations of Siddique et al. 2017 against numbers worked by hand."""

import math

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import solve_ivp
from toys import task, transition

from deepcurio.curiosity.competence_progress import CompetenceProgress
from deepcurio.curiosity.compression_progress import CompressionProgress
from deepcurio.curiosity.distributional import Familiarity, InformationGain, Surprise, Uncertainty
from deepcurio.curiosity.habituation import Habituation
from deepcurio.curiosity.learning_progress import WindowedProgress
from deepcurio.curiosity.novelty import Novelty, Wundt
from deepcurio.curiosity.regions import variance_explained
from deepcurio.predictors.event_model import CountedEvents, LearnedEvents
from deepcurio.predictors.goal_values import GoalValues
from deepcurio.predictors.reward import Reward
from deepcurio.rewards.signal_source import SignalSource
from deepcurio.seeding import initialising

pytestmark = pytest.mark.usefixtures("float64")
TABLE = {"hidden": [], "bias": False, "optimiser": "sgd", "learning_rate": 0.5}
THREE = spaces.Discrete(3)


def build(kind, *components, space=THREE, copies=1, **options):
    with initialising(0, "test"):
        return kind(kind.Options(**options), task(space, copies=copies), *components)


def source(kind, needs=(), **options):
    return SignalSource(build(kind, **options), kind.Options(**options), frozenset(needs))


def pays(module, signals, step=None):
    step, signals = step or transition(), {name: torch.as_tensor(x) for name, x in signals.items()}
    return module(step, signals, module.note(step, signals)).tolist()


def test_novelty_is_the_score_or_whether_it_passes_the_threshold():
    assert pays(build(Novelty, 1), {"novelty": [0.5, 3.0]}) == [0.5, 3]
    assert pays(build(Novelty, 1, threshold=1), {"novelty": [0.5, 3.0]}) == [0, 1]


def test_wundt_peaks_between_its_two_sigmoids():
    slopes = {"reward_slope": math.log(3), "punishment_slope": math.log(4)}
    curve = build(Wundt, 1, reward=2, reward_from=1, punishment=3, punishment_from=2, **slopes)
    assert pays(curve, {"novelty": [1.0, 2.0, 99.0]}) == pytest.approx([1 - 3 / 5, 1.5 - 1.5, 2 - 3])


def test_the_four_rewards_of_an_events_probability():
    """With one imagined sighting of each, 0, 0, 1 make the counts 3, 2, 1. Then comes the first 2."""
    model = source(CountedEvents, prior=3)
    for event in (0, 0, 1, 2):
        signals = model.observe(transition(next_obs=[event]))
    gain = stats.entropy([3, 2, 1]) - stats.entropy([3, 2, 2])
    paid = [
        pays(build(kind, 3), signals)[0] for kind in (Familiarity, Uncertainty, Surprise, InformationGain)
    ]
    assert paid == pytest.approx([1 / 6, 5 / 6, 5, gain])


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 1)] * 2, st.integers(0, 2)), min_size=3, max_size=3)))
def test_conditional_counts_agree_with_a_table_even_when_copies_meet(steps):
    model, table = source(CountedEvents, given="state_action"), np.full((2, 2, 3), 1 / 3)
    for copies in steps:
        obs, action, event = zip(*copies, strict=True)
        np.add.at(table, (obs, action, event), 1)
        signals = model.observe(transition(3, obs=obs, action=action, next_obs=event))
        before = table[obs, action] - np.eye(3)[[*event]]
        np.testing.assert_allclose(
            signals["probability"], before[range(3), event] / before.sum(-1), rtol=1e-6
        )
        np.testing.assert_allclose(signals["entropy"], stats.entropy(table[obs, action], axis=-1))
        np.testing.assert_allclose(signals["previous_entropy"], stats.entropy(before, axis=-1))


@torch.no_grad()
@pytest.mark.parametrize("given", ["nothing", "state_action"])
def test_a_softmax_model_gains_information_and_compresses_by_a_learning_step(given):
    model = source(LearnedEvents, InformationGain.needs | CompressionProgress.needs, given=given, **TABLE)
    model.learn(step := transition(next_obs=[1]), 1)  # The logits move by ½·(−⅓, ⅔, −⅓).
    chances = np.exp([0, 0.5, 0]) / (2 + math.exp(0.5))
    assert pays(build(InformationGain, 1), model(step)) == pytest.approx(
        [math.log(3) - stats.entropy(chances)]
    )
    assert pays(build(CompressionProgress, 1), model(step)) == pytest.approx([math.log(3 * chances[1])])


@torch.no_grad()
def test_compression_progress_is_that_of_the_latest_update_alone():
    model, step = source(Reward, CompressionProgress.needs, **TABLE), transition(reward=[8.0])
    model.learn(step, 1), model.learn(step, 1)  # r − r̂ goes from 8 to 4 to 2.
    both = model(transition(2, reward=[8.0, 8.0], action=[0, 1]))
    assert both["scalar_error"].tolist() == [2, 8]
    assert pays(build(CompressionProgress, 1), both) == [(16 - 4) / 2, 0]


def stimulate(module, unit, activity=1.0, new=False):
    return pays(module, {"unit": [unit], "activity": [activity], "unit_is_new": [new]})[0]


def test_habituation_and_recovery_solve_equation_1():
    module = build(Habituation, 2, recovery=3.33)
    stimuli = [0.8] * 10 + [0] * 5
    responses = []
    for strength in stimuli:
        stimulate(module, 0 if strength else 1, strength)
        responses.append(module.h[0].item())

    def slope(time, h):
        return (1.05 * (1 - h) - 0.8 * (time < 10)) / 3.33

    solved = solve_ivp(slope, (0, 15), [1.0], t_eval=range(1, 16), rtol=1e-9, atol=1e-9).y[0]
    np.testing.assert_allclose(responses, solved, atol=1e-6)


def test_a_novel_stimulus_dishabituates_and_a_recycled_unit_starts_afresh():
    module = build(Habituation, 2, recovery=1e12, dishabituation=0.5)
    assert stimulate(module, 0) == 1
    lost = 20 / 21 * (1 - math.exp(-1.05 / 3.33))
    stimulate(module, 1, activity=0.2)
    assert stimulate(module, 0) == pytest.approx(1 - lost * (1 - 0.5 * 0.8))
    assert stimulate(module, 0, new=True) == 1


def test_variance_explained_is_the_fall_in_the_sum_of_squares():
    first, second = torch.tensor([[0.0 + 2, 2]]), torch.tensor([[7.0, 1]])
    assert variance_explained(first, second).item() == pytest.approx((9 + 1 + 16) - (1 + 1))


def test_a_region_splits_where_the_outcome_changes_and_each_half_keeps_its_own_progress():
    """The outcome depends on whether the second input is positive. Only there does the error fall."""
    settings = {
        "context": "region",
        "regions": {"capacity": 2},
        "smoothing": 0,
        "offset": 1,
        "error": "absolute",
    }
    module = build(WindowedProgress, 1, space=spaces.Box(-1, 1, (2,)), copies=5, **settings)
    generator, paid = torch.Generator().manual_seed(0), {True: [], False: []}
    for time in range(120):
        obs = torch.rand(5, 2, generator=generator) - 0.5 + torch.tensor([0, 1.0]) * (time % 2 * 2 - 1)
        step = transition(5, obs=obs, next_obs=obs[:, 1:].sign().expand(5, 2))
        error = torch.full((5, 1), 500.0 - time if time % 2 else 7.0)
        paid[bool(time % 2)] = pays(module, {"error": error}, step)
        assert (module.regions.low[1, 0] < math.inf) == (5 * (time + 1) > 250)
    assert abs(module.regions.low[1, 1]) < 0.5
    assert paid == {True: [2, 0, 0, 0, 0], False: [0] * 5}


@torch.no_grad()
def test_goal_values_are_the_discounted_chance_of_each_goal():
    """A ring of three states, in which action 1 goes on and action 0 stays."""
    model = source(GoalValues, **TABLE | {"learning_rate": 9}, gamma=0.5)
    obs, action = torch.arange(6) // 2, torch.arange(6) % 2
    for _ in range(60):
        model.learn(transition(6, obs=obs, action=action, next_obs=(obs + action) % 3), 1)
    values = model.foresee(torch.tensor([0]))["goal_values"][0]
    np.testing.assert_allclose(values, [[1, 0.5, 0.25], [0.25, 1, 0.5]], atol=1e-6)


def test_competence_progress_is_the_change_in_success_and_draws_the_next_goal():
    module = build(CompetenceProgress, 3, window=2, patience=2, random_goals=0)
    module.goal[:] = 1
    paid = [pays(module, {"reached": [[True, hit, False]]})[0] for hit in (True, False, False, True)]
    # Goal 1's window goes 0001, waits a step, and then goes 0010 and 0101.
    assert paid == [0.5, 0, 0.5, 0]
    module.successes.values[:3] = torch.tensor([[1.0, 1, 1, 1], [0, 0, 0, 0], [0, 0, 1, 1]])
    module.goal[:] = 0
    pays(module, {"reached": [[True, False, False]]})
    assert module.goal.item() == 2
    assert module.steer({"goal_values": torch.tensor([[[1.0, 2, 3], [4, 5, 6]]])}).tolist() == [[3, 6]]
