"""Reports on single runs, whose scores are known."""

import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from toys import Tripwire

import deepcurio
from deepcurio import ConfigError
from deepcurio.analysis import behaviour
from deepcurio.analysis.comparison import load_comparison
from deepcurio.cli import main

pytestmark = pytest.mark.usefixtures("in_empty_folder")
ROOMS = {
    "env": {"id": "deepcurio/DeepSea-v0", "kwargs": {"size": 4}, "wrappers": "toys:Tripwire"},
    "agent": "tabular",
    "steps": 200,
    "seeds": 4,
    "checkpoint_every": 50,
    "evaluation": {"episodes": 1},
    "log": {"every": 20, "trace": True},
}
WATCHERS = "curiosity=[{name: absolute_error, label: '<i>a $x$'}, {name: td_error, weight: 0}]"


def run_in(path, *overrides):
    return deepcurio.train(ROOMS, path, overrides, progress=False)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_runs_become_one_page_that_needs_nothing_and_hides_nothing(capsys):
    plain, curious = run_in("runs/plain"), run_in("runs/curious", WATCHERS, "controller.gamma=0.5")
    Tripwire.arm(500, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        run_in("runs/cut", "curiosity=ude")
    assert main(["report", "runs/plain", "runs/curious", "runs/cut", "--score", "env/coverage"]) == 0
    assert "UNFINISHED: ude on deepcurio/DeepSea-v0, seeds 0-3: at step" in capsys.readouterr().out

    page = Page("runs/report.html")
    assert "<i>a $x$" in page.text
    assert not page.tags & {"i", "script"}
    files = [link for link in page.links if not re.match("data:|#", link)]
    assert {Path("runs", link) for link in files} == set(Path("runs/report").iterdir())
    assert {Path(link).suffix for link in files} == {".csv", ".pdf", ".png", ".tex"}

    tables = deepcurio.report("runs", score="env/coverage").tables
    scores = tables["scores"].groupby("method")["score"].agg(list)
    assert scores["no curiosity"] == plain.metrics.query("step == 200")["env/coverage"].tolist()
    assert np.isnan(scores["ude"]).sum() == 4
    gammas = tables["differences"].query("key == 'controller.gamma'").set_index("method")["value"]
    assert gammas.to_dict() == {"<i>a $x$": "0.5", "no curiosity": "0.9", "ude": "0.9"}
    assert "steps" not in set(tables["differences"]["key"])
    np.testing.assert_allclose(tables["actions"].groupby(["method", "step"])["mean"].sum(), 1, rtol=1e-5)
    rewards = (curious.trace[f"curiosity/{label}/reward"][..., 0] for label in ("<i>a $x$", "td_error"))
    rho = np.mean([stats.spearmanr(*pair).statistic for pair in zip(*rewards, strict=True)])
    assert tables["agreement"]["spearman"].tolist() == pytest.approx([rho] * 2)


def test_two_runs_of_one_method_are_never_pooled():
    first, _ = run_in("one"), run_in("two", "seeds=[7, 8]")
    entries = load_comparison([Path("one"), Path("two"), Path("one").resolve()]).entries
    assert {e.method: len(e.seeds) for e in entries} == {"no curiosity (one)": 4, "no curiosity (two)": 2}
    np.testing.assert_allclose(behaviour.visit_map(entries[0]), first.maps[200]["visits"].sum(0) / 800)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folders": "nowhere"}, "nowhere: this is no run or study"),
        ({"folders": "run", "score": "env/coverag"}, "Did you mean 'env/coverage'"),
        ({"folders": "run", "out": "."}, "not ours to replace"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(arguments, message):
    run_in("run")
    Path("report.html").write_text("mine")
    with pytest.raises(ConfigError, match=message):
        deepcurio.report(**arguments)
    assert Path("report.html").read_text() == "mine"
