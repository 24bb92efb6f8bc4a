"""The manual's controller, and what a controller is told when it slips."""

import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from toys import Tripwire

import deepcurio
from deepcurio import ConfigError
from deepcurio.settings.yaml_text import parse

PAGE = (Path(__file__).parents[2] / "docs/controllers.md").read_text(encoding="utf-8")
CODE, CONFIG = (re.search(rf"```{language}\n(.*?)```", PAGE, re.S)[1] for language in ("python", "yaml"))
SLIPS = """
class Unscored(SoftSarsa):
    def learn(self, score):
        return {"loss/soft": self.q.learn(lambda q: q(self.replay.spread(2).obs).sum())}

class Valueless(SoftSarsa):
    def act(self, obs):
        return super().act(obs)[0]

class Verbose(SoftSarsa):
    def learn(self, score):
        return super().learn(score) | {"q": self.q.network(self.replay.spread(2).obs)}
"""


@pytest.fixture(autouse=True)
def soft(tmp_path, monkeypatch):
    (tmp_path / "soft.py").write_text(CODE + SLIPS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "soft", raising=False)


def test_it_is_short_and_runs_stacked_logged_and_resumed_exactly(train, tmp_path):
    assert len(CODE.splitlines()) <= 40
    brief = [
        "steps=200",
        "log={every: 40, trace: true}",
        "env.wrappers=toys:Tripwire",
        "evaluation.max_steps=3",
    ]
    unbroken = train(parse(CONFIG, ""), *brief)
    assert (unbroken.trace["action"][0] != unbroken.trace["action"][1]).any()
    assert (unbroken.metrics[["loss/soft", "curiosity/rnd/predictor_loss"]] > 0).all(axis=None)

    Tripwire.arm(400, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        deepcurio.train(parse(CONFIG, ""), tmp_path / "run", brief, progress=False)
    run = deepcurio.train(parse(CONFIG, ""), tmp_path / "run", brief, progress=False)
    assert 0 < run.info["resumes"][0]["step"] < 200
    np.testing.assert_equal((run.weights, run.trace), (unbroken.weights, unbroken.trace))
    assert run.metrics.equals(unbroken.metrics)


def test_it_learns_the_value_of_the_weighted_rewards_and_hands_it_on(train):
    table = {"hidden": [], "bias": False, "optimiser": "sgd", "learning_rate": 1.0, "gamma": 0.5}
    config = {"env": {"id": "toys:Still-v0", "kwargs": {"reward": 1.0}}, "evaluation": {"episodes": 0}}
    config |= {"controller": {"name": "soft:SoftSarsa", **table, "temperature": 100}, "domain_weight": 2}
    config |= {"curiosity": {"name": "constant", "weight": 0.3, "center": False}}
    run = train(config, "steps=400")
    np.testing.assert_allclose(run.weights["controller.q.network.0.weight"], (2 + 0.3) / (1 - 0.5), rtol=1e-4)
    started = train(config, "steps=4", "execution=eager", f"init_from={run.path}")
    assert started.metrics["controller/q_mean"].item() == pytest.approx(4.6, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("controller.name=soft:Unscored", "Unscored.learn: it never calls `score`"),
        ("controller.name=soft:Valueless", "Valueless.act: it must return int64 actions and their values"),
        ("controller.name=soft:Verbose", "Verbose.learn: it must return a dict of tensors without axes"),
        ("controller.name=dqm", "controller.name: there is no 'dqm'. Did you mean 'dqn'"),
        ("controller.n_step=1", "controller.n_step: unknown key"),
        ("curiosity.look_ahead=true", "look_ahead needs a controller that is `guided`"),
    ],
)
def test_a_slip_is_named(train, change, message):
    with pytest.raises(ConfigError, match=message):
        train(parse(CONFIG, ""), "steps=4", change)
