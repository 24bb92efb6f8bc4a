"""Results of different code are never continued, reused or pooled."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
from script_runner import run_as_script

import deepcurio
from deepcurio import ConfigError
from deepcurio.cli import main
from deepcurio.records import revisions
from deepcurio.records.source_files import find_source_files

ENV = '''
import gymnasium

class Paying(gymnasium.Env):
    """Pays the same at every step."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        from pay.amounts import PAY
        return 0, PAY, True, False, {}

gymnasium.register("Paying-v0", Paying)
'''
CONFIG = {"env": {"id": "my_env:Paying-v0"}, "steps": 10, "agent": "tabular", "log": {"every": 5}}
MODULES = "my_env", "pay", "pay.amounts", "my_bonus"
pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


def edit(name, text):
    """Save a file, and forget its module as a new process would."""
    Path(name).write_text(text)
    for module in MODULES:
        sys.modules.pop(module, None)
    importlib.invalidate_caches()


def pay(amount):
    edit("pay/amounts.py", f"PAY = {amount}")


def run(out=None, *overrides, **flags):
    return deepcurio.train(CONFIG, out, overrides, progress=False, **flags)


def rewards(run):
    return run.metrics["train/reward"].tolist()


@pytest.fixture(autouse=True)
def own_files(in_empty_folder, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python misses an edit within the same second.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("pay").mkdir()
    edit("pay/__init__.py", "")
    edit("my_env.py", ENV)
    pay(1)


def test_a_run_keeps_a_copy_of_its_files_and_of_those_that_they_import():
    first = run()
    (folder,) = (first.path / "code").iterdir()
    copies = {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*.py")}
    assert copies == {"my_env.py": ENV, "pay/__init__.py": "", "pay/amounts.py": "PAY = 1"}
    assert list(first.info["code"]) == ["my_env", "pay", "pay.amounts"]


def test_edited_code_gets_a_new_default_folder_and_restored_code_its_old_one():
    first = run()
    pay(-5)
    second = run(None, "steps=15")
    pay(1)
    assert (rewards(second), rewards(deepcurio.load_run(first.path))) == ([-5] * 3, [1, 1])
    assert (run(None, "steps=15").path, len(list(Path("runs").iterdir()))) == (first.path, 2)


@pytest.mark.parametrize("steps", [10, 20])
def test_a_named_folder_is_refused_with_the_file_and_the_remedy(steps):
    run("out")
    pay(-5)
    with pytest.raises(ConfigError, match=r"pay/amounts\.py: changed since .*--fresh.*--same-code"):
        run("out", f"steps={steps}")
    assert rewards(run("out", fresh=True)) == [-5, -5]
    assert rewards(deepcurio.load_run("out.old1")) == [1, 1]


@pytest.mark.parametrize("out", ["out", None])
def test_the_user_can_say_once_that_an_edit_changes_nothing(out):
    first = run(out)
    pay("3 - 2")
    Path("config.yaml").write_text(json.dumps(CONFIG))
    assert main(["train", "--config", "config.yaml", "--same-code", *(["--out", out] if out else [])]) == 0
    longer = run(out, "steps=15")
    assert (longer.path, longer.info["same_as_code"]) == (first.path, [first.info["code"]])
    assert len(list((longer.path / "code").iterdir())) == 2


def test_comments_layout_and_the_main_block_are_no_edit():
    first = run("out")
    reworded = ENV.replace("the same", "alike").replace("PAY, True", "PAY,   True").replace("\n", "\r\n")
    edit("my_env.py", f"# Mine.\n{reworded}\nif __name__ == '__main__':\n    print(1)")
    assert run("out", "steps=15").info["code"] == first.info["code"]


def test_an_edit_that_this_process_has_not_imported_is_refused():
    run()
    Path("pay/amounts.py").write_text("PAY = -5")
    Path("my_env.py").write_text(f"{ENV}\nUNUSED = 1")
    with pytest.raises(ConfigError, match="edited after this process imported it"):
        run()
    for name in ("my_env", "pay.amounts"):
        importlib.reload(sys.modules[name])
    assert rewards(run()) == [-5, -5]


def test_retraining_the_origin_is_an_edit_and_deleting_it_is_none():
    run("origin")
    run("out", "init_from=origin")
    run("origin", "controller.learning_rate=0.5", fresh=True)
    with pytest.raises(ConfigError, match="the run that init_from names: changed since"):
        run("out", "init_from=origin", "steps=15")
    Path("origin").rename("elsewhere")
    assert run("out", "init_from=origin", "steps=15").info["steps"] == 15


def test_a_module_is_code_and_so_is_a_part_of_ours_in_a_checkout():
    edit("my_bonus.py", "from deepcurio.curiosity.constant import Constant\nclass Mine(Constant): pass")
    neural = "agent=neural", "curiosity=my_bonus:Mine", "execution=eager", "evaluation.episodes=0"
    info = run("out", *neural).info
    assert "my_bonus" in info["code"]
    info["library_code"]["deepcurio.curiosity.constant"] = "earlier"
    Path("out/run.json").write_text(json.dumps(info))
    with pytest.raises(ConfigError, match=r"constant\.py: changed since"):
        run("out", *neural)


def test_installed_packages_are_not_the_users_code():
    assert find_source_files(["minigrid", "json", "gymnasium.wrappers", "deepcurio", "nowhere"]) == {}


@pytest.mark.thorough
def test_a_study_pools_no_seeds_across_an_edit_or_a_revision(monkeypatch):
    def scores(seeds, **flags):
        report = deepcurio.study(
            {"base": CONFIG, "seeds": seeds}, "study", workers=1, progress=False, **flags
        )
        (cell,) = json.loads(Path("study/study.json").read_text())["cells"]
        return report.tables["scores"]["score"].tolist(), len(cell["runs"])

    assert scores(2) == ([1, 1], 1)
    pay(-5)
    assert scores(4) == ([-5] * 4, 1)
    pay("-10 / 2")
    assert scores(5, same_code=True) == ([-5] * 5, 2)
    monkeypatch.setitem(revisions.REVISIONS, "tabular agent", 2)
    assert scores(6) == ([-5] * 6, 1)


SCRIPT = """
import gymnasium, deepcurio
PAY = %s
class Paying(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(1)
    name: str = "annotated"
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, PAY, True, False, {}
gymnasium.register("Paying-v0", Paying)
base = {"env": {"id": "Paying-v0"}, "steps": 10, "agent": "tabular"}
print(deepcurio.study({"base": base, "seeds": %s}, "study", workers=1).tables["scores"]["score"].tolist())
"""


@pytest.mark.thorough
def test_a_script_s_environment_reaches_the_workers_and_only_its_definitions_count():
    def scores(*values):
        Path("script.py").write_text(SCRIPT % values)
        output = subprocess.run([sys.executable, "script.py"], stdout=subprocess.PIPE).stdout
        return json.loads(output), len(json.loads(Path("study/study.json").read_text())["unused"])

    assert [scores(1, 1), scores(1, 2), scores(5, 2)] == [([1], 0), ([1, 1], 0), ([5, 5], 2)]


def test_revisions_include_the_controller(monkeypatch):
    monkeypatch.setattr(revisions, "REVISIONS", {"pqn": 2, "dqn": 3})
    config = deepcurio.load_config({"env": {"id": "CartPole-v1"}, "steps": 1, "controller": "pqn"})
    assert revisions.revisions(config, gymnasium.spec("CartPole-v1")) == {"pqn": 2}


def assert_change_is_detected(change, *overrides):
    """After `change()`, the named run is refused, and the default directory gets a new run."""
    _, unnamed = run("out", *overrides), run(None, *overrides)
    assert run(None, *overrides).path == unnamed.path
    change()
    for steps in (10, 20):
        with pytest.raises(ConfigError, match="the results of the first steps: changed since"):
            run("out", *overrides, f"steps={steps}")
    changed = run(None, *overrides)
    assert changed.path != unnamed.path
    return changed


def test_changed_data_file_is_detected():
    edit("my_env.py", ENV.replace("return 0, PAY,", "return 0, float(open('pay.txt').read()),"))
    Path("pay.txt").write_text("1")
    assert rewards(assert_change_is_detected(lambda: Path("pay.txt").write_text("5"))) == [5, 5]


def patch_pay():
    sys.modules["pay.amounts"].PAY = 5


def test_patched_attribute_of_an_environment_is_detected():
    assert rewards(assert_change_is_detected(patch_pay)) == [5, 5]


MODULE = """
import torch
import pay.amounts
from deepcurio.curiosity import CuriosityModule

class Mine(CuriosityModule):
    needs = frozenset()
    default_predictor = "none"

    def note(self, step, signals):
        return torch.full_like(step.reward, pay.amounts.PAY)
"""


@pytest.mark.thorough
def test_patched_attribute_of_a_curiosity_module_is_detected():
    edit("my_bonus.py", MODULE)
    overrides = [
        "agent=neural",
        "env={id: FrozenLake-v1, copies: 1}",
        "curiosity={name: my_bonus:Mine, label: mine}",
    ]
    changed = assert_change_is_detected(patch_pay, *overrides, "execution=eager", "evaluation.episodes=0")
    assert changed.metrics["curiosity/mine/reward"].tolist() == [5, 5]


RULES = """
import pay.amounts
from deepcurio_envs import CuriosityBandit, register

class Scaled(CuriosityBandit):
    def step(self, *args):
        state, reward, terminated = super().step(*args)
        return state, reward * pay.amounts.PAY, terminated

register("Paying-v0", Scaled)
"""


@pytest.mark.thorough
def test_patched_attribute_of_rules_is_detected():
    edit("my_env.py", RULES)
    assert_change_is_detected(
        patch_pay, "agent=neural", "execution=eager", "evaluation.episodes=0", "env.copies=1"
    )


def test_nondeterministic_environment_is_not_taken_for_a_change():
    edit("my_env.py", "import os\n" + ENV.replace("return 0, PAY,", "return 0, float(os.urandom(1)[0]),"))
    first = run()
    longer = run(None, "steps=15")
    assert (longer.path, longer.info["resumes"][0]["environments"]) == (first.path, "restarted")


TRAINING_SCRIPT = """
import functools, types
import gymnasium, pandas, torch
import deepcurio
from pay import amounts as mine

{definition}
steps = 10

class Paying(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(1)
    cached = functools.cached_property(lambda self: {cached})

    def reset(self, *, seed=None, options=None):
        'A docstring.'
        self.steps = steps = 0
        return steps, {{}}

    def step(self, action):
        return 0, float({reward}), True, False, {{}}

gymnasium.register("Paying-v0", Paying)
config = {{"env": {{"id": "Paying-v0"}}, "steps": steps, "agent": "tabular", "log": {{"every": 5}}}}
"""
REWARD_SOURCES = {
    "cache": ("@functools.cache\ndef get_reward(): return VALUE", "get_reward()"),
    "cached_property": ("", "self.cached"),
    "tensor": ("table = torch.ones(2000)\ntable[1000] = VALUE", "table[1000]"),
    "data_frame": ("table = pandas.DataFrame({'x': [1] * 50 + [VALUE] + [1] * 49})", "table['x'][50]"),
    "instance": ("settings = types.SimpleNamespace(reward=VALUE)", "settings.reward"),
    "patch": ("mine.PAY = VALUE", "mine.PAY"),
    "data_file": ("", "open('pay.txt').read()"),
}


def build_script(source, value, last_line):
    definition, reward = REWARD_SOURCES[source]
    cached = value if source == "cached_property" else 0
    Path("pay.txt").write_text(str(value))
    definition = definition.replace("VALUE", str(value))
    return TRAINING_SCRIPT.format(definition=definition, reward=reward, cached=cached) + last_line


@pytest.mark.parametrize("is_notebook", [False, True])
@pytest.mark.parametrize("source", REWARD_SOURCES)
def test_script_never_gets_the_result_of_other_code(source, is_notebook):
    def train(value, out):
        last_line = f"run = deepcurio.train(config, {out!r}, progress=False)"
        return run_as_script(build_script(source, value, last_line), is_notebook)["run"]

    assert [rewards(train(1, out)) for out in ("out", None)] == [[1, 1], [1, 1]]
    assert train(1, "out").info["resumes"] == []
    with pytest.raises(ConfigError, match="changed since the run in out"):
        train(5, "out")
    assert rewards(train(5, None)) == [5, 5]


def test_script_edit_is_detected_before_it_affects_a_step():
    script = build_script("cache", 1, "deepcurio.train(config, 'out', progress=False)")
    script = script.replace("float(get_reward())", "get_reward() if self.steps > 99 else 0")
    run_as_script(script)
    with pytest.raises(ConfigError, match=r"script\.py: changed since"):
        run_as_script(script.replace("return 1", "return 5"))


def test_script_resumes_after_edits_of_steps_and_docstrings_only_when_named(warnings_logged):
    script = build_script("cache", 1, "run = deepcurio.train(config, OUT, progress=False)")
    first = run_as_script(script.replace("OUT", "None"))["run"]
    script = script.replace("steps = 10", "steps = 15").replace("A docstring.", "Another.")
    resumed = run_as_script(script.replace("OUT", repr(str(first.path))))["run"]
    assert (resumed.info["resumes"][0]["step"], rewards(resumed)) == (10, [1, 1, 1])
    assert run_as_script(script.replace("OUT", "None"))["run"].path != first.path
    assert "cannot be verified" in warnings_logged[-1]


@pytest.mark.thorough
@pytest.mark.parametrize(("source", "out"), [("cache", None), ("patch", "study"), ("data_file", "study")])
def test_study_of_a_script_never_gets_the_result_of_other_code(source, out):
    last_line = f"report = deepcurio.study({{'base': config}}, {out!r}, workers=1, progress=False)"
    reports = [run_as_script(build_script(source, value, last_line))["report"] for value in (1, 5)]
    assert [report.tables["scores"]["score"].tolist() for report in reports] == [[1], [5]]


@pytest.mark.thorough
def test_study_trains_again_with_a_patched_attribute():
    def get_scores():
        return deepcurio.study({"base": CONFIG}, workers=1, progress=False).tables["scores"]["score"].tolist()

    assert get_scores() == [1]
    importlib.import_module("pay.amounts").PAY = 5
    assert get_scores() == [5]
