"""What a study file means, and what is refused before any run starts."""

from pathlib import Path

import gymnasium
import pytest

import deepcurio
from deepcurio import ConfigError
from deepcurio.records.code import Code
from deepcurio.settings.config_file import shipped_configs
from deepcurio.studies.backends import Backend
from deepcurio.studies.cells import candidates, cells
from deepcurio.studies.needs import Machine, Needs, Surveyor
from deepcurio.studies.study_file import load_study
from deepcurio.studies.study_folder import StudyFolder

pytestmark = pytest.mark.usefixtures("in_empty_folder")
BASE = {"env": {"id": "CartPole-v1"}, "steps": 100, "controller": {"gamma": 0.5, "n_step": 2}}
PAIR = {"base": BASE, "variants": {"plain": None, "curious": {"curiosity": "ude"}}}


def test_later_settings_win_and_a_terms_settings_pass_by_a_run_without_one():
    study = {
        "base": BASE,
        "environments": {"sea": {"env.id": "deepcurio/DeepSea-v0", "controller": {"gamma": 0.6}}},
        "variants": {"plain": {}, "curious": ["curiosity=ude", "controller.gamma=0.7"]},
        "grid": {"curiosity.weight": [1, 2], "env.kwargs.size": [5]},
    }
    found = {
        cell.name: (cell.config.controller.gamma, cell.config.controller.n_step, cell.config.value_weights)
        for cell in cells(load_study(study))
    }
    assert found == {
        "plain on sea, env.kwargs.size=5": (0.6, 2, {"domain": 1}),
        "curious, curiosity.weight=1 on sea, env.kwargs.size=5": (0.7, 2, {"domain": 1, "curiosity": 1}),
        "curious, curiosity.weight=2 on sea, env.kwargs.size=5": (0.7, 2, {"domain": 1, "curiosity": 2}),
    }


def test_a_variant_s_kwargs_keep_their_types():
    kwargs = {"goal": (0, 2), "table": {1: "a"}}
    (cell,) = cells(load_study({"base": BASE, "variants": {"a": {"env": {"kwargs": kwargs}}}}))
    assert cell.config.env.kwargs == kwargs


def test_a_base_is_found_beside_the_study_and_can_be_overridden():
    Path("lab").mkdir()
    Path("lab/base.yaml").write_text("env: {id: CartPole-v1}\nsteps: 1e3")
    Path("lab/study.yaml").write_bytes("base: base.yaml\r\nseeds: 3\r\n".encode("utf-8-sig"))
    (cell,) = cells(load_study("lab/study.yaml", ["base.controller.gamma=0.5"]))
    assert (cell.config.steps, cell.config.seeds, cell.config.controller.gamma) == (1000, (0, 1, 2), 0.5)


@pytest.mark.parametrize("name", shipped_configs(studies=True))
def test_a_shipped_study_is_valid(name):
    study = load_study(name)
    reported = cells(study)
    assert reported
    assert not study.tune or len({len(group) for group in candidates(reported, study.tune)}) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variants": {"a": {}, "b": {"controller.gama": 1}}}, r"controller.gama: .*'gamma'.*\(In b\.\)"),
        ({"environments": ["CartPole-v1", "Pendulum-v1"]}, "Pendulum-v1"),
        ({"variants": {1: {}, "1": {"controller.gamma": 1}}}, "variants.1: this stands twice"),
        ({"variants": {}, "grid": {"curiosity.wieght": [1, 2]}}, "curiosity.wieght would change nothing"),
        ({"variants": {}, "tune": {"grid": {"curiosity.weight": [1, 2]}}}, "would change nothing"),
        (
            {"tune": {"grid": {"curiosity.predictor.lag": [1, 2]}}, "variants": {"a": {"curiosity": "rnd"}}},
            "lag: this would",
        ),
        ({"variants": {"a": {"curiosity": "faulty_parts:Drawing"}}}, r"draws from .*\(In a on"),
        ({"score": "env/coverage"}, "only a grid world"),
        ({"seeds": [1, 1]}, "each seed once"),
        ({"grid": {f"env.kwargs.{key}": [*range(100)] for key in "abcde"}}, "above the limit"),
        ({"tune": {"grid": {"curiosity.weight": [1, 2]}}}, "plain .* has 1 candidates, but curious .* has 2"),
        ({"tune": {"seeds": [0], "grid": {"controller.gamma": [0.1]}}}, "seed 0 is also reported"),
        ({"tune": {"grid": {"steps": [1, 2]}}}, "unfair"),
        ({"tune": {"variants": {"plane": {}}}}, "Did you mean 'plain'"),
    ],
)
def test_a_fault_anywhere_is_named_before_anything_is_written(changes, message):
    with pytest.raises(ConfigError, match=message):
        deepcurio.study(PAIR | changes, "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("cores", "gigabytes", "stacks", "workers"),
    [(1, 100, [32], 1), (2, 100, [16, 16], 2), (64, 1000, [8] * 4, 4), (2, 8, [2] * 16, 2)],
)
def test_seeds_are_stacked_to_fit_the_memory_and_fill_the_cores(cores, gigabytes, stacks, workers):
    machine, study = Machine(cores, gigabytes * 10**9, 0, 0), load_study({"base": BASE, "seeds": 32})
    found = cells(study)
    codes = [Code.of(found[0].config, gymnasium.spec("CartPole-v1"))]
    _, jobs = StudyFolder(Path("out"), machine, None).place(found, [Needs(1, False, 10**9)], codes, "runs")
    assert [len(job.config["seeds"]) for job in jobs] == stacks
    assert [seed for job in jobs for seed in job.config["seeds"]] == [*range(32)]
    assert Backend("local", None, None, {}).worker_count(jobs, machine) == workers


def test_studies_share_the_variants_of_a_file_beside_them_and_add_to_them():
    Path("folder").mkdir()
    Path("folder/methods.yaml").write_text("plain:\nerror: {curiosity: {name: model_error, weight: 2}}")
    own = "{error: {controller.gamma: 0.9}, counts: {curiosity: count}}"
    Path("folder/study.yaml").write_text(f"base: {BASE}\nvariants: [methods.yaml, {own}]")
    found = {
        cell.method: ([term.weight for term in cell.config.curiosity], cell.config.controller.gamma)
        for cell in cells(load_study("folder/study.yaml"))
    }
    assert found == {"plain": ([], 0.5), "error": ([2], 0.9), "counts": ([0.1], 0.5)}
    with pytest.raises(ConfigError, match=r"variants: there is no file 'method\.yaml'"):
        load_study({"base": BASE, "variants": "method.yaml"})


def test_each_controller_is_planned_with_its_own_copies():
    study = {"base": BASE | {"controller": {}}, "variants": {x: {"controller": x} for x in ("dqn", "pqn")}}
    surveyor = Surveyor(Machine.here(), remote=False)
    assert [surveyor.domain(cell.config).task.copies for cell in cells(load_study(study))] == [4, 32]


def test_a_gradient_norm_can_be_the_score():
    (cell,) = cells(load_study({"base": BASE, "score": "gradient_norm/domain"}))
    assert Surveyor(Machine.here(), remote=False).needs(cell).cores == 1


def test_candidates_with_different_evaluation_policies_are_not_tuned_on_an_evaluation_score():
    study = {"base": BASE | {"curiosity": "rnd"}, "tune": {"grid": {"domain_weight": [0, 1]}}}
    evaluated, trained = load_study(study), load_study(study | {"score": "train/return"})
    with pytest.raises(ConfigError, match=r"tune\.grid.*bonus included; .*bonus excluded.*train/return"):
        candidates(cells(evaluated), evaluated.tune)
    assert [len(group) for group in candidates(cells(trained), trained.tune)] == [2]
