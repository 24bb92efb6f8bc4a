"""What makes a report's figures and its LaTeX table fit for a paper."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.misc.psCharStrings import T2CharString
from matplotlib import font_manager
from PIL import Image

import deepcurio
from deepcurio import ConfigError
from deepcurio.analysis import heat_maps
from deepcurio.analysis.canvas import Canvas, styled
from deepcurio.analysis.drawings import IMPROVEMENT
from deepcurio.analysis.figure_options import figure_options
from deepcurio.analysis.figures import Painter
from deepcurio.analysis.fonts import Fonts
from deepcurio.analysis.labels import Labels
from deepcurio.analysis.latex import summary_table
from deepcurio.analysis.sweeps import sweeps
from deepcurio.cli import main

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def summary(*rows):
    """From (task, method, IQM), with an interval of ±0.1."""
    table = pd.DataFrame(rows, columns=["task", "method", "iqm"])
    ends = {"low": table.iqm - 0.1, "high": table.iqm + 0.1, "min": table.iqm - 0.2, "max": table.iqm + 0.2}
    return table.assign(metric="eval/return", policy="greedy, no bonus", seeds=4, scored=4, **ends)


def painter(table, **environments):
    return Painter(Canvas(table["method"].unique(), 7, Labels({})), environments, set())


def test_a_study_sets_the_words_the_order_the_width_and_the_style():
    Path("red.mplstyle").write_text("figure.facecolor: ff0000\nsavefig.facecolor: auto")
    study = {
        "base": {"env": {"id": "deepcurio/DeepSea-v0"}, "agent": "tabular", "steps": 100},
        "seeds": 2,
        "variants": {"plain": {}, "error": {"curiosity": "absolute_error"}},
        "grid": {"curiosity.weight": [0.1, 10]},
        "figures": {
            "labels": {"error": "|δ| & co", "curiosity.weight": "w", "eror": "?"},
            "order": "error",
            "width": "5.08cm",
            "style": "red.mplstyle",
        },
    }
    report = deepcurio.study(study, "study", workers=1, progress=False)
    assert report.tables["scores"]["method"].iloc[-1] == "plain"
    assert [text for text in report.cautions if "'eror'" in text and "error" in text]
    assert r"\textbar{}\ensuremath{\delta}\textbar{} \& co" in Path("study/report/summary.tex").read_text()
    assert Path("study/report/grid-1-curiosity-weight.pdf").is_file()
    assert {Image.open(file).width for file in Path("study/report").glob("*.png")} == {2 * 160}
    assert b"/Type3" not in Path("study/report/scores.pdf").read_bytes()

    Path("red.mplstyle").unlink()
    Path("wide.yaml").write_text("width: 3")
    assert main(["report", "study", "--figures", "wide.yaml"]) == 0
    picture = Image.open("study/report/scores.png")
    assert (picture.width, picture.getpixel((0, 0))[:3]) == (3 * 160, (255, 0, 0))
    assert json.loads(Path("study/study.json").read_text())["figures"]["width"] == pytest.approx(2)


def test_a_metric_that_was_measured_once_has_no_curve():
    config = {"env": {"id": "deepcurio/DeepSea-v0"}, "agent": "tabular", "steps": 100, "log": {"every": 50}}
    deepcurio.train(config, "run", progress=False)
    assert main(["report", "run", "--out", "."]) == 0
    drawn = {file.stem for file in Path("report").glob("*.pdf")}
    assert drawn & {"scores", "train-return", "eval-return"} == {"scores", "train-return"}


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"width": 241}, "figures.width.*241pt"),
        ({"width": "wide"}, "figures.width.*8.5cm"),
        ({"style": "gplot"}, "figures.style.*ggplot"),
        ({"style": {"font.sise": 9}}, "font.sise.*font.size"),
        ({"style": {"font.size": "big"}}, "font.size.*refuses"),
        ({"lables": {}}, "lables.*labels"),
    ],
)
def test_a_bad_setting_is_refused_by_name(figures, message):
    with pytest.raises(ConfigError, match=message):
        figure_options(figures)


def test_axes_say_what_they_show_and_like_panels_share_a_scale():
    table = summary(("near", "a", 10), ("far", "a", 50), ("other", "a", -200))
    with styled():
        near, far, other = painter(table, near="Maze", far="Maze", other="Car").intervals(table).axes
    assert near.get_xlabel().replace("\n", " ") == "Evaluation return (greedy, no bonus)"
    assert near.get_xlim() == far.get_xlim()
    assert near.get_xlim()[0] < 10 < 50 < near.get_xlim()[1]
    assert other.get_xlim()[1] < 0


def test_a_grid_over_a_number_is_a_line_against_it_and_the_baseline_a_level():
    rows = [("t", f"RND, curiosity.weight={w}", score) for w, score in [(1, 0.9), (0.01, 0.2), (0.1, 0.5)]]
    (key, table), *others = sweeps(summary(*rows, ("t", "plain", 0.3))).items()
    with styled():
        (axes,) = painter(table).sweep(table, key).axes
    curious, plain = (line.get_xydata().tolist() for line in axes.lines)
    assert (key, others, axes.get_xscale()) == ("curiosity.weight", [], "log")
    assert (curious, plain) == ([[0.01, 0.2], [0.1, 0.5], [1, 0.9]], [[0.01, 0.3], [1, 0.3]])


def test_the_matrix_is_legible_on_dark_cells_and_has_intervals_and_a_legend():
    columns = ["row", "column", "probability", "low", "high"]
    pairs = pd.DataFrame([("a", "b", 0.99, 0.9, 1), ("b", "a", 0.5, 0.25, 0.75)], columns=columns)
    with styled():
        axes, legend = heat_maps.matrices(Canvas("ab", 7), {"task": pairs}, IMPROVEMENT).axes
    texts = {text.get_text(): (text.get_color(), text.get_weight()) for text in axes.texts}
    assert (texts[".99"], texts[".50"]) == (("white", "bold"), ("black", "normal"))
    assert {".90, 1", ".25, .75"} <= texts.keys()
    assert "row beats the column" in legend.get_xlabel()


def test_a_visit_map_frames_the_tv_and_the_goal(train):
    rooms = {"id": "deepcurio/NoisyRooms-v0", "kwargs": {"rooms": 1, "room_size": 4}}
    run = train({"env": rooms, "steps": 4, "execution": "eager", "evaluation": {"episodes": 0}})
    assert run.info["landmarks"] == {"TV": [9, 10, 15, 16], "goal": [28]}  # In a grid of 6 × 6.
    with styled():
        figure = heat_maps.visits(Canvas("a", 7), {"a": np.ones((6, 6))}, run.info["landmarks"], "")
    centres = [frame.get_center() for frame in figure.axes[0].patches]
    np.testing.assert_allclose(centres, [(3.5, 1.5), (4, 4)])
    assert [text.get_text() for text in figure.legends[0].texts][:2] == ["TV", "goal"]


def test_letters_that_no_font_has_are_spelt_out_and_not_drawn_as_boxes(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with styled():
        fonts = Fonts(["好奇", "λ любопытство"])
    assert (fonts.drawable("好奇"), fonts.drawable("λ любопытство")) == ("HaoQi", "λ любопытство")
    assert "Install one" in fonts.cautions[0]


def test_a_font_with_postscript_outlines_is_not_embedded_as_truetype(monkeypatch):
    font, glyphs = FontBuilder(1000, isTTF=False), [".notdef", "letter"]
    font.setupGlyphOrder(glyphs)
    font.setupCharacterMap({ord("好"): "letter"})
    font.setupCFF("Toy", {}, {name: T2CharString(program=["endchar"]) for name in glyphs}, {})
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Toy", "styleName": "Regular"})
    font.setupOS2(usWeightClass=400)
    font.save(file := str(Path("toy.otf").resolve()))
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [file])
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    with styled():
        assert Fonts(["好"]).settings == {"font.family": ["sans-serif", "Toy"], "pdf.fonttype": 3}
        assert Fonts(["λ"]).settings == {"font.family": ["sans-serif"]}


def test_the_latex_table_has_intervals_and_marks_the_best_and_the_missing():
    table = summary(("up", "a", 0.5), ("up", "b", 0.25), ("down", "a", 30), ("down", "b", 20))
    table.loc[1, "scored"] = 3
    rows = summary_table(table, str, 7, lower_is_better=["down"]).splitlines()
    assert (
        r"a & $\mathbf{0.50}$ {\scriptsize ($0.40$, $0.60$)} & $30.0$ {\scriptsize ($29.9$, $30.1$)} \\"
        in rows
    )
    assert re.fullmatch(r"b & \$0.25\$ .*3 of 4\} & \$\\mathbf\{20.0\}.*", rows[-4])


def test_without_an_interval_the_table_and_the_figures_show_the_seeds():
    table = summary(("task", "a", 0.5)).assign(low=np.nan, high=np.nan)
    latex = summary_table(table, str, 7, [])
    assert r"a & $0.50$ {\scriptsize [$0.30$, $0.70$]}" in latex
    assert r"{\scriptsize IQM [range of seeds]}" in latex
    with styled():
        scores = painter(table).intervals(table.assign(seed_scores=[np.array([0.7, 0.3, 0.5])]))
        curve = painter(table).curves(pd.concat([table.assign(step=1), table.assign(step=2)]), "task", "iqm")
    assert [0.7, 0.3, 0.5] in [np.ravel(line.get_xdata()).tolist() for line in scores.axes[0].lines]
    assert [text.get_text() for text in scores.legends[0].texts] == ["one seed"]
    assert [text.get_text() for text in curve.legends[0].texts] == ["a", "range of seeds"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_table_compiles_within_its_column_whatever_the_names():
    methods = [
        "[a]",
        "*b_c & 5% #1",
        r"\input{x} $ ~ ^ <",
        "λ-return with a name that is far too long for a line",
    ]
    table = summary(*((f"task_{n}", method, -123.4 * n) for n in range(1, 4) for method in methods))
    Path("summary.tex").write_text(summary_table(table, str, 229.5 / 72.27, []))
    page = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}\noindent\input{summary}"
    Path("page.tex").write_text(page + r"\end{document}")
    result = subprocess.run(["pdflatex", "-halt-on-error", "page"], capture_output=True, text=True, input="")
    assert (result.returncode, "Overfull" in result.stdout) == (0, False), result.stdout
