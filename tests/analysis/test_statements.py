"""What a report and a training run's summary state, against values known by hand."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import deepcurio
from deepcurio.analysis import behaviour, scores
from deepcurio.analysis.comparison import load_comparison
from deepcurio.analysis.differences import differences, flattened
from deepcurio.analysis.drawings import Gallery
from deepcurio.analysis.entry import Entry
from deepcurio.analysis.summary import report_summary, summary
from deepcurio.settings.config_file import load_config

pytestmark = pytest.mark.usefixtures("in_empty_folder")
RISING = {"env": {"id": "study_toys:Rising-v0"}, "agent": "tabular", "steps": 200, "log": {"every": 100}}
RISING |= {"evaluation": {"episodes": 0}}


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr(Gallery, "drawings", lambda _: ())


def run_in(path, *overrides):
    return deepcurio.train(RISING, path, overrides, progress=False)


def recorded(path, **facts):
    file = Path(path, "run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | facts))
    return deepcurio.load_run(path)


def told(report):
    """The printed summary and the page."""
    return report_summary(report), report.page.read_text(encoding="utf-8")


def listed(table, key):
    return table[table["key"] == key].set_index("method")["value"].to_dict()


@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize(("steps", "every", "score"), [(2000, 1000, 1900.5), (250, 70, 238)])
def test_train_and_report_give_one_score(steps, every, score):
    """The means of 1,801 to 2,000, and of 226 to 250. No row of metrics starts there."""
    run = run_in("run", f"steps={steps}", f"log.every={every}")
    assert deepcurio.report("run").tables["scores"]["score"].tolist() == [score]
    assert f"Training return, last tenth: {score:.4g} " in summary(run)


@pytest.mark.usefixtures("without_figures")
def test_train_and_report_give_one_greedy_return_and_one_iqm():
    """Seed n is paid n² times the step. The last row holds ten evaluations, and the last tenth two."""
    rows = run_in("run", "seeds=4", "evaluation={episodes: 1, every: 10}").evaluations
    rows.assign(**{"return": rows["seed"] ** 2 * rows["step"]}).to_csv("run/evaluations.csv", index=False)
    report = deepcurio.report("run")
    assert report.tables["scores"]["score"].tolist() == [0, 195, 780, 1755]
    assert "  487.5 (range 0 to 1755)" in report_summary(report)
    expected = "no bonus), last tenth: 487.5 (IQM over 4 seeds; range 0 to 1755); mean 682.5"
    assert expected in summary(deepcurio.load_run("run"))


@pytest.mark.usefixtures("without_figures")
def test_a_row_counts_by_its_steps_in_the_last_tenth_and_an_earlier_start_is_named():
    run_in("run", "steps=210")  # Rows end at 100, 200 and 210, and the last tenth starts after 189.
    report = deepcurio.report("run", score="train/reward")
    assert report.tables["scores"]["score"].item() == pytest.approx((11 * 150.5 + 10 * 205.5) / 21)
    assert all("begins after step 100" in text for text in told(report))


def test_pure_curiosity_prints_its_coverage_and_no_empty_interval():
    config = {"env": {"id": "deepcurio/NoisyRooms-v0"}, "steps": 20, "seeds": 2, "execution": "eager"}
    config |= {"curiosity": "rnd", "domain_weight": 0, "evaluation": {"episodes": 1, "max_steps": 5}}
    run = deepcurio.train(config, "run", progress=False)
    assert f"Coverage, last tenth: {run.metrics['env/coverage'].mean():.4g} (IQM" in summary(run)
    assert "Reward, last tenth: 0 for every seed" in summary(run)
    assert "return" not in summary(run)
    assert "CUT: 2 of 2 evaluation episodes" in summary(run)


@pytest.mark.usefixtures("without_figures")
def test_cut_evaluation_episodes_are_counted():
    run = run_in("run", "evaluation={episodes: 4, every: 50}")
    assert "CUT" not in summary(run) + report_summary(deepcurio.report("run"))
    run.metrics.assign(**{"eval/cut": [0.5, 0.25]}).to_csv("run/metrics.csv", index=False)
    printed, page = told(deepcurio.report("run"))
    for text in (printed, page, summary(deepcurio.load_run("run"))):
        assert "6 of 16" in text  # Each row stands for two evaluations of four episodes.
        assert "25%" in text


def test_a_terms_weight_is_listed_beside_several_terms_and_beside_a_schedule():
    ramp = {"start": 1, "end": 0, "steps": 9}
    methods = {
        "none": [],
        "rnd": "rnd",
        "two": [{"name": "rnd", "weight": ramp}, {"name": "ude", "weight": 3}],
    }
    base = {"env": {"id": "CartPole-v1"}, "steps": 1}
    configs = {name: load_config(base | {"curiosity": terms}) for name, terms in methods.items()}
    table = differences([Entry(name, "", each.model_dump(mode="json"), []) for name, each in configs.items()])
    schedule = "{end: 0.0, start: 1.0, steps: 9}"
    assert listed(table, "curiosity.0.weight") == {"none": "—", "rnd": "0.1", "two": schedule}
    assert listed(table, "curiosity.1.weight") == {"none": "—", "rnd": "—", "two": "3.0"}
    assert "curiosity.0.scale" not in set(table["key"])


def test_values_that_differ_read_differently():
    values = [1, "1", None, "null", [0, 2], (0, 2), "(0, 2)", "plain"]
    texts = [each["goal"] for each in flattened([{"goal": value} for value in values])]
    assert texts == ["1", '"1"', "null", '"null"', "[0, 2]", "(0, 2)", '"(0, 2)"', "plain"]


@pytest.mark.usefixtures("without_figures")
def test_code_is_listed_and_flagged_where_its_versions_differ():
    run_in("a")
    for name in "bc":
        shutil.copytree("a", name)
    recorded("a", code={"mine": "aaa", "shared": "sss"}, revisions={"ude": 1})
    recorded("b", code={"shared": "sss"}, revisions={"ude": 1, "rnd": 2})
    assert not (report := deepcurio.report(["a", "b"])).cautions
    assert 'class="flagged"' not in told(report)[1]

    recorded("b", code={"mine": "bbb", "shared": "sss"}, revisions={"ude": 2})
    recorded("c", code=None, revisions={})
    report = deepcurio.report(["a", "b", "c"])
    assert [*listed(report.tables["differences"], "code.mine").values()] == ["aaa", "bbb", "not recorded"]
    assert [*listed(report.tables["differences"], "revisions.ude").values()] == ["1", "2", "not recorded"]
    for text in told(report):
        assert "code.mine ran in 2 different versions: aaa (no curiosity (a)" in text
        assert "revisions.ude ran in 2 different versions" in text
        assert "code.shared ran" not in text
        assert "is not recorded, so it may differ" in text


@pytest.mark.usefixtures("without_figures")
def test_a_part_of_ours_is_flagged_if_it_was_revised_or_edited_between_two_runs():
    run_in("a", "curiosity=ude")
    shutil.copytree("a", "b")
    run_in("plain")
    recorded("a", revisions={}, library_code={"deepcurio.curiosity.x": "aaa"})
    recorded("b", revisions={"ude": 2}, library_code={"deepcurio.curiosity.x": "bbb"})
    edited, revised = deepcurio.report(["a", "b", "plain"]).cautions
    assert edited.startswith("code.deepcurio.curiosity.x ran in 2 different versions")
    assert revised.startswith("revisions.ude ran in 2 different versions: 1 (ude (a) on")
    assert "no curiosity" not in revised


@pytest.mark.usefixtures("without_figures")
def test_a_run_that_a_later_release_continued_is_flagged_even_alone():
    run_in("run")
    run = run_in("run", "steps=300")
    assert "CAUTION" not in summary(run)
    run = recorded("run", versions=run.info["versions"] | {"deepcurio": "0.0.1"})
    for text in (summary(run), *told(deepcurio.report("run"))):
        assert "deepcurio 0.0.1 up to step 200, and continued by" in text


@pytest.mark.usefixtures("without_figures")
def test_no_name_reaches_a_spreadsheet_as_a_formula():
    run_in("a", "curiosity={name: ude, label: '=cmd()'}", "env.kwargs.slope=-1")
    run_in("b", "curiosity={name: ude, label: '@x'}")
    report = deepcurio.report(["a", "b"])
    assert report.tables["scores"]["method"].tolist() == ["=cmd()", "@x"]
    assert pd.read_csv("runs/report/scores.csv")["method"].tolist() == ["'=cmd()", "'@x"]
    cells = {cell for file in Path("runs/report").iterdir() for cell in file.read_text().split(",")}
    assert not {"=cmd()", "@x", "'-1", "'-190.5"} & cells


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_report_whose_figures_fail_loses_no_table(monkeypatch, error):
    run_in("run")
    with monkeypatch.context() as patch:
        patch.setattr(Gallery, "drawings", lambda _: ())
        deepcurio.report("run")
    Path("run/report/notes.txt").write_text("mine")
    run_in("run", "steps=400")
    with monkeypatch.context() as patch:
        patch.setattr(Figure, "savefig", raising(error))
        for _ in range(2):
            if error is KeyboardInterrupt:
                with pytest.raises(error):
                    deepcurio.report("run")
            else:
                assert "scores.png could not be made: MemoryError" in report_summary(deepcurio.report("run"))
    assert pd.read_csv("run/report/scores.csv")["score"].item() == 380.5
    assert pd.read_csv("run/report/earlier/report/scores.csv")["score"].item() == 190.5
    assert "This report is not complete" in Path("run/report.html").read_text(encoding="utf-8")

    monkeypatch.setattr(Gallery, "drawings", lambda _: ())
    assert not deepcurio.report("run").failures
    others = {file.name for file in Path("run/report").iterdir() if file.suffix != ".csv"}
    assert others == {"notes.txt", "summary.tex"}


@pytest.mark.usefixtures("without_figures")
def test_a_damaged_run_and_a_failed_table_take_nothing_else_along(monkeypatch):
    run_in("runs/a"), run_in("runs/b"), run_in("runs/c")
    deepcurio.report("runs")
    Path("runs/c/run.json").write_text("")
    Path("runs/a/metrics.csv").write_text("")
    monkeypatch.setattr(behaviour, "curves", raising(MemoryError))
    report = deepcurio.report("runs")
    assert report.tables["scores"]["status"].tolist() == ["failed", "finished"]
    assert "runs/a cannot be read" in report_summary(report)
    assert pd.read_csv("runs/report/earlier/report/scores.csv")["score"].tolist() == [190.5] * 3
    assert "A run is left out. runs/c: its run.json is damaged" in report_summary(report)
    assert Path("runs/report/earlier/report/curves.csv").exists()


def test_many_methods_meet_the_baseline_and_only_the_best_are_drawn(monkeypatch):
    for slope in range(1, 7):
        run_in(f"runs/{slope}", "steps=10", f"env.kwargs.slope={slope}")
    entries = load_comparison([Path("runs")]).entries
    for slope, entry in enumerate(entries, 1):
        entry.task, entry.method = "one task", f"slope {slope}"
    monkeypatch.setattr(scores, "MOST_PAIRED", 3)
    monkeypatch.setattr("deepcurio.analysis.drawings.MOST_METHODS", 3)
    wins = scores.improvements(entries).query("probability == 1")
    pairs = {(int(row.method[-1]), int(row.over[-1])) for row in wins.itertuples()}
    assert pairs == {(6, 5), (6, 1), (5, 1), (4, 1), (3, 1), (2, 1)}
    gallery = Gallery(entries, {"summary": scores.score_summary(entries)}, 7, str)
    (axes,) = next(gallery.drawings()).draw().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["slope 1", "slope 5", "slope 6"]


@pytest.mark.parametrize("slope", [0, 1])
def test_each_variants_best_is_drawn_among_21_configs(slope):
    """With slope 0 all scores tie. With slope 1 they rise with the weight, and `c` is far behind."""
    run_in("run", "steps=10")
    (template,) = load_comparison([Path("run")]).entries
    entries = []
    for variant, offset in {"a": 20, "b": 10, "c": 0}.items():
        for weight in range(7):
            entries.append(replace(template, method=f"{variant}, curiosity.weight={weight}"))
            entries[-1].merits = np.array([slope * (offset + weight)], float)
    (methods,) = Gallery(entries, {"summary": scores.score_summary(entries)}, 7, str).methods.values()
    assert len(methods) == 12
    assert {f"{variant}, curiosity.weight={6 * slope}" for variant in "abc"} <= set(methods)
