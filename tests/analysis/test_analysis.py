import numpy as np
import pytest
from matplotlib.image import imread
from scipy import stats

from deepcurio.analysis.bandit_claims import CONSTANT, RANDOM, SINE, fold, judge
from deepcurio.analysis.bandit_figures import recent_shares
from deepcurio.analysis.statistics import mean_interval
from deepcurio.cli import main

DEGREES = np.degrees(0.001 * np.arange(20_000)) % 360


def near(*centres, reach=30):
    return np.any([abs((DEGREES - centre + 180) % 360 - 180) < reach for centre in centres], axis=0)


def verdicts(method, actions):
    jitter = np.random.default_rng(0).random((5, len(actions))) < 0.001
    return judge(method, fold(np.where(jitter, RANDOM, actions), 0.001))


def test_interval_agrees_with_scipy():
    scores = np.array([1.0, 4.0, 2.0, 9.0])
    mean, half = mean_interval(scores)
    assert (mean - half, mean + half) == pytest.approx(
        tuple(stats.ttest_1samp(scores, 0).confidence_interval())
    )


def test_recent_shares_cover_up_to_400_steps():
    shares = recent_shares(np.arange(600)[None] < 100)[0]
    assert shares[[0, 199, 399, 449, 499]].tolist() == [1, 0.5, 0.25, 0.125, 0]


@pytest.mark.parametrize(
    ("method", "actions", "margins"),
    [
        ("absolute_error", np.where(near(90, 270), SINE, RANDOM), [1 / 3, 1, 1]),
        ("absolute_error", np.where(near(0, 180), SINE, CONSTANT), [-2 / 3, -1, -1]),
        ("td_error", np.where(near(90), SINE, CONSTANT), [1, 1]),
        ("ude", np.select([near(45, 135), near(225, 315)], [SINE, CONSTANT], RANDOM), [1, 1]),
        ("ude", np.select([near(90, reach=75), near(270, reach=75)], [SINE, CONSTANT], RANDOM), [0, 0]),
    ],
)
def test_claims_on_behaviour_built_to_meet_or_miss_them(method, actions, margins):
    judged = verdicts(method, actions)
    assert [verdict.margin for verdict in judged] == pytest.approx(margins, abs=0.01)
    assert [verdict.holds for verdict in judged] == [margin > 0 for margin in margins]


def test_one_command_draws_the_figures_and_confirms_figure_3a(train, tmp_path, capsys):
    run = train("bandit/absolute_error_tabular", "seeds=20", "steps=9000")
    assert main(["bandit-figures", str(run.path), "--out", str(tmp_path / "figures")]) == 0
    assert capsys.readouterr().out.count("| yes |") == 3
    assert all(
        imread(tmp_path / "figures" / f"{name}.png").std() > 0 for name in ("one_seed", "mean", "folded")
    )
