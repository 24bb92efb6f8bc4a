"""The manual's examples run, and its reference is current."""

import inspect
import pkgutil
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import deepcurio
from deepcurio import load_run
from deepcurio.cli import main
from deepcurio.environments.in_torch import check_same_in_torch
from deepcurio.settings.config_file import located
from deepcurio.stacking import graphs
from deepcurio.studies.cells import cells
from deepcurio.studies.study_file import load_study

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
BRIEF = ["steps=16", "seeds=2", "controller.warmup=12", "execution=eager", "evaluation.max_steps=2"]
pytestmark = pytest.mark.usefixtures("in_empty_folder")


def example(page, language, place=0):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)[place]


def examples(page):
    return "\n\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S))


def train_example(page, *overrides, place=0):
    Path("config.yaml").write_text(example(page, "yaml", place))
    assert main(["train", "--config", "config.yaml", "--out", "run", *overrides]) == 0
    return load_run("run")


def run_commands(page):
    """Run the page's `deepcurio` lines for a few steps each. Returns the runs that they made."""
    text = (DOCS / page).read_text(encoding="utf-8")
    for name, content in re.findall(r"`(\w+\.yaml)`[^`]*```yaml\n(.*?)```", text, re.S):
        Path(name).write_text(content)
    for line in re.findall(r"^deepcurio (.*)", text.replace("\\\n", ""), re.M):
        brief = {"train": BRIEF, "study": [*(f"base.{each}" for each in BRIEF), "seeds=2", "--workers=1"]}
        assert main([*(words := shlex.split(line)), *brief.get(words[0], [])]) == 0, line
    return [load_run(file.parent) for file in sorted(Path("runs").rglob("run.json"))]


def test_getting_started():
    runs = run_commands("start.md")
    terms = {(term["name"], term["shuffle"]) for run in runs for term in run.config["curiosity"]}
    assert (len(runs), terms) == (5, {("model_error", False), ("model_error", True), ("count", False)})
    assert "env/coverage" in Path("runs/report.html").read_text(encoding="utf-8")
    assert Path("runs/compare/report/scores.pdf").is_file()


@pytest.mark.parametrize(("page", "count"), [("config.md", 1), ("environments.md", 2), ("runs.md", 2)])
def test_a_page_s_commands_run(page, count):
    assert [run.info["status"] for run in run_commands(page)] == ["finished"] * count


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_a_page_names_exists(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", text):
        target = page.parent / (path or page.name)
        assert target.is_file(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for path in re.findall(r"\b(?:benchmarks|docs|experiments|scripts|tests)/[\w/]+\.py", text):
        assert (ROOT / path).is_file(), path
    for name in re.findall(r"--config (\w+/\w+)[ `]", text):
        assert located(Path(name), studies=name.startswith("studies/")).is_file(), name


def test_the_config_reference_is_current():
    generated = runpy.run_path(DOCS / "make_config_reference.py")["page"]()
    assert (DOCS / "config.md").read_text(encoding="utf-8") == generated


def test_the_example_config_runs_and_every_metric_is_explained():
    brief = [
        "env.id=deepcurio/NoisyRooms-v0",
        "steps=800",
        "seeds=1",
        "controller.warmup=780",
        "evaluation.max_steps=5",
    ]
    run = train_example("config.md", *brief)
    page = (DOCS / "metrics.md").read_text(encoding="utf-8")
    names = {re.sub(r"/.*/", "/LABEL/", name) for name in run.metrics.columns[2:]}
    names = {re.sub(r"^episode/.*", "episode/NAME", name) for name in names}
    assert {name for name in names if f"`{name}`" not in page} == {"actions/2", "actions/3"}


def test_an_environment_an_encoder_a_predictor_and_a_module_of_your_own():
    Path("my_file.py").write_text(examples("extending.md"))
    run = train_example("extending.md", "steps=200", "controller.warmup=40")
    assert run.metrics["curiosity/mine/reward"].between(1e-6, 0.25).all()
    assert run.metrics["env/height"].between(0, 4).all()
    assert run.weights["controller.domain.network.0.frequencies"].shape == (4, 2, 8)
    assert run.maps[200]["visits"].sum((1, 2)).tolist() == [200] * 4
    slippery = ["env.id=my_file:SlipperyClimb-v0", "steps=8", "execution=eager", "evaluation.episodes=0"]
    assert train_example("extending.md", *slippery, "--fresh").metrics["env/height"].between(0, 2).all()
    check_same_in_torch(sys.modules["my_file"].SlipperyClimb())


def test_the_wrappers_example():
    brief = [
        "steps=8",
        "controller.replay_size=8",
        "execution=eager",
        "evaluation={episodes: 1, max_steps: 2}",
    ]
    assert train_example("environments.md", *brief).make_env().action_space.n == 5
    assert train_example("environments.md", *brief, "--fresh", place=1).make_env().reset()[0].shape == (
        2,
        40,
        60,
    )


def test_the_study_example_spells_out_its_runs():
    Path("study.yaml").write_text(example("studies.md", "yaml"))
    found = cells(load_study("study.yaml"))
    assert [cell.method for cell in found] == [
        "no curiosity",
        *(f"RND, curiosity.weight={w}" for w in (0.1, 1)),
    ] * 2


def test_reading_a_run(capsys):
    exec(examples("runs.md"))
    assert "(2, 100, 4) finished" in capsys.readouterr().out


def test_the_python_reference_has_every_public_name_with_its_arguments():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    assert [name for name in deepcurio.__all__ if not re.search(rf"`{name}[`(]", page)] == []
    calls = re.findall(r"`(deepcurio[\w.]+|\w+(?=\())(\([^`]*\))?`", page)
    assert len(calls) > 35
    for name, arguments in calls:
        if name.startswith("deepcurio") and ".sb3." not in name:
            found = pkgutil.resolve_name(name)
        else:
            found = getattr(deepcurio, name, None) or getattr(deepcurio.TrainedRun, name, None)
        if found and arguments:
            listed = re.findall(r"[(, *](\w+)(?=[=,)])", arguments)
            real = [key for key in inspect.signature(found).parameters if key != "self"]
            assert listed == real[: len(listed)], name


@pytest.mark.thorough
def test_the_python_reference_s_example():
    exec(examples("python.md"), names := {})
    assert set(names["report"].tables["summary"]["method"]) == {"no curiosity", "learning_progress"}


def test_the_wrappers_page(monkeypatch):
    monkeypatch.setattr(graphs.Recording, "compile", lambda recording, key: recording)
    exec(examples("wrappers.md"), names := {})
    assert names["evaluation"].frozen
    assert 0 < names["bonus"].item() < 0.25  # It has faded from 0.5.


@pytest.mark.compiled
@pytest.mark.parametrize("name", ["Record", "VariationalModel", "SlipperyClimb"])
def test_the_manual_s_parts_pass_their_check(name, capsys):
    Path("my_file.py").write_text(examples("extending.md"))
    sys.modules.pop("my_file", None)
    assert main(["check", f"my_file:{name}"]) == 0, capsys.readouterr().out


@pytest.mark.slow
def test_the_example_solves_mountain_car(capsys):
    runpy.run_path(ROOT / "examples/ppo_mountain_car.py")
    assert float(capsys.readouterr().out.split()[-1]) >= 90
