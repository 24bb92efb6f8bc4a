"""Each module against numbers worked by hand."""

import math

import pytest
import torch
from toys import task, transition

from deepcurio.curiosity.absolute_error import AbsoluteError
from deepcurio.curiosity.learning_progress import ExpectedProgress, LaggedProgress, WindowedProgress
from deepcurio.curiosity.model_error import ModelError
from deepcurio.curiosity.td_error import TDError
from deepcurio.curiosity.ude import InstantUDE, LearnedUDE, WindowedUDE
from deepcurio.rewards.scaling import Scaler

pytestmark = pytest.mark.usefixtures("float64")


def build(kind, components=1, copies=1, **options):
    return kind(kind.Options(**options), task(copies=copies), components).requires_grad_(True)


def reward(module, action=0, **signals):
    step, signals = transition(action=[action]), {name: torch.tensor([x]) for name, x in signals.items()}
    return module(step, signals, module.note(step, signals)).item()


def stream(module, errors, actions=None):
    actions = actions or [0] * len(errors)
    return [reward(module, action, error=[float(e)]) for action, e in zip(actions, errors, strict=True)]


def test_absolute_error_is_the_length():
    assert reward(build(AbsoluteError), error=[-2.0]) == 2
    assert reward(build(AbsoluteError, 2), error=[3.0, -4.0]) == 5


def test_td_error_keeps_its_sign():
    assert reward(build(TDError), scalar_error=-2.0) == -2


def test_model_error_is_the_mean_square():
    assert reward(build(ModelError, 2), error=[3.0, -4.0]) == 12.5


def test_lagged_progress_is_old_minus_new_and_may_be_negative():
    assert reward(build(LaggedProgress, 2), lagged_error=[3.0, -1.0], error=[1.0, 1.0]) == 4
    assert reward(build(LaggedProgress), lagged_error=[1.0], error=[-2.0]) == -3


def test_windowed_progress():
    # Squares 16, 4, 1, 9, 25. Means of two, two apart: (16+4)/2 − (1+9)/2, then (4+1)/2 − (9+25)/2.
    assert stream(build(WindowedProgress, smoothing=1, offset=2), [4, -2, 1, 3, 5]) == [0, 0, 0, 5, -14.5]


@pytest.mark.parametrize(("context", "expected"), [("action", [0, 0, 3, -1]), ("shared", [0, 2, 1, -2])])
def test_windowed_progress_by_context(context, expected):
    module = build(WindowedProgress, smoothing=0, offset=1, error="absolute", context=context)
    assert stream(module, [4, -2, 1, 3], actions=[0, 1, 0, 1]) == expected


@pytest.mark.parametrize(
    ("options", "second"),
    [
        ({}, 2 / (math.sqrt(8 / 3) + 0.5)),
        ({"signed": True}, -2 / (math.sqrt(8 / 3) + 0.5)),
        ({"spread": "variance"}, 2 / (8 / 3 + 0.5)),
    ],
)
def test_windowed_ude(options, second):
    # Errors 2, −4 weigh 1:2, so the mean goes from 2 to −2. Squared deviations 0, 4 give the variance 8/3.
    module = build(WindowedUDE, mean_horizon=2, variance_horizon=2, floor=0.5, **options)
    assert stream(module, [2, -4]) == pytest.approx([2 / 0.5, second])


def test_ude_averages_the_ratios_of_a_vector():
    assert reward(build(WindowedUDE, 2, floor=0.5), error=[1.0, -3.0]) == pytest.approx((2 + 6) / 2)


def test_learned_ude_finds_mean_over_deviation():
    # Action 0 has errors −1 and −5 (mean −3, deviation 2); action 1 has ±4 (mean 0).
    estimator = {"hidden": [], "optimiser": "sgd", "learning_rate": 2.0, "bias": False}
    module = build(LearnedUDE, copies=4, estimator=estimator, floor=1e-6)
    step, signals = transition(4, action=[0, 0, 1, 1]), {"error": torch.tensor([[-1.0], [-5], [4], [-4]])}
    with torch.no_grad():
        for _ in range(200):
            note = module.note(step, signals)
    assert module(step, signals, note).tolist() == pytest.approx([1.5, 1.5, 0, 0], abs=1e-4)


def taught(kind, size=1.0, **options):
    """Action 0 has had errors of ±3 and ±4, action 1 of ±4 and 0, and action 2 none. So the unit is 4."""
    estimator = {"hidden": [], "optimiser": "sgd", "learning_rate": 2.0, "bias": False}
    module = kind(kind.Options(estimator=estimator, **options), task(actions=3, copies=4), 2)
    errors = size * torch.tensor([[3.0, -4], [-3, 4], [4, 0], [-4, 0]])
    with torch.no_grad():
        for _ in range(60):
            module.note(transition(4, action=[0, 0, 1, 1]), {"error": errors})
    return lambda action, error: module(
        transition(action=[action]), {"error": size * torch.tensor([error])}, None
    ).item()


@pytest.mark.parametrize("size", [1e-4, 1, 100])
def test_expected_progress_pays_for_what_exceeds_the_usual_error(size):
    paid = taught(ExpectedProgress, size, margin=2, noise_cost=0.1)
    assert paid(0, [3.0, 4.0]) / size**2 == pytest.approx(-0.1 * (9 + 16) / 2)
    assert paid(0, [-9.0, 8.0]) / size**2 == pytest.approx(3**2 / 2 - 0.1 * (9 + 16) / 2)
    assert paid(1, [3.0, 4.0]) / size**2 == pytest.approx(4**2 / 2 - 0.1 * 16 / 2)
    assert paid(2, [3.0, 4.0]) / size**2 == pytest.approx((9 + 16) / 2)


@pytest.mark.parametrize("size", [1e-4, 1, 100])
def test_instant_ude_is_the_error_in_spreads_whatever_its_scale(size):
    paid = taught(InstantUDE, size, margin=2, relative_floor=0.25, noise_cost=0.1)
    assert paid(0, [3.0, 4.0]) == pytest.approx(-0.1 * (0.75**2 + 1) / 2)
    # In units, action 1 has the usual errors 1 and 0, whose root mean square is √½.
    assert paid(1, [4.0, -12.0]) == pytest.approx((3 / (math.sqrt(0.5) + 0.25) - 2 - 0.1) / 2)
    assert paid(2, [3.0, 4.0]) == pytest.approx((0.75 / 0.25 - 2 + 1 / 0.25 - 2) / 2)


@pytest.mark.parametrize("kind", [ExpectedProgress, InstantUDE])
def test_a_perfect_predictor_earns_nothing(kind):
    assert taught(kind, size=0.0)(0, [1.0, 1.0]) == 0


@pytest.mark.parametrize(
    ("scale", "size"), [("none", 1), ("peak", 4), ("running", math.sqrt((0.999 * 16 + 1) / 1.999))]
)
def test_scaling_keeps_signs_and_peak_lets_a_bonus_fade(scale, size):
    scaler = Scaler(scale, False, task())
    for paid in (4.0, 1.0):
        scaler.observe(transition(), torch.tensor([paid]))
    assert scaler(torch.tensor([-2.0])).item() == pytest.approx(-2 / size)


def test_scaling_pays_nothing_before_it_has_a_size():
    assert Scaler("peak", False, task())(torch.tensor([3.0])).item() == 0
