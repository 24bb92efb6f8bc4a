"""Freezing, saving and copying a wrapper, what it refuses, and what it leaves alone."""

import copy
import pickle
import random
import sys
from collections import UserDict, UserList

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from wrapper_toys import Pushed, bonuses, line, lines, moves, started

from deepcurio import ConfigError
from deepcurio.curiosity import CuriosityModule
from deepcurio.stacking import graphs
from deepcurio.wrappers import CuriosityBonus, vector

SMALL = {"hidden": [4]}
TERMS = [
    {"name": "disagreement", "predictor": SMALL | {"members": 2}, "times": "episodic_count"},
    {"name": "count", "weight": {"start": 1, "end": 0, "steps": 100}},
]


def wrapped(copies=2, terms=TERMS, mode=AutoresetMode.SAME_STEP, **options):
    return started(vector.CuriosityBonus(lines(copies, mode), terms, **{"execution": "eager"} | options))


def test_frozen_it_learns_nothing_and_still_follows_the_episode():
    env, actions = wrapped(batch_size=3), moves(8, 2)
    bonuses(env, actions)
    env.freeze()
    before = started(env).state_dict()
    first, second = bonuses(env, actions), bonuses(started(env), actions)
    np.testing.assert_equal(first, second)
    changed = {name for name, tensor in env.state_dict().items() if not torch.equal(tensor, before[name])}
    assert changed
    assert all(".visits." in name for name in changed)
    env.freeze(False)
    assert not np.allclose(bonuses(started(env), actions), first)


def test_a_frozen_count_includes_the_step_that_it_pays():
    env = wrapped(1, {"name": "count", "scale": "none", "weight": 1})
    bonuses(env, [[0]] * 3)
    env.freeze()
    assert bonuses(env, [[0], [0], [1]]).ravel().tolist() == [0.5, 0.5, 1]


def test_a_loaded_wrapper_goes_on_as_the_saved_one_does(tmp_path):
    saved, loaded = wrapped(batch_size=5), wrapped(batch_size=5, seed=1)
    bonuses(saved, moves(9, 2))
    saved.save(tmp_path / "curiosity")
    loaded.load(tmp_path / "curiosity")
    np.testing.assert_equal(*(bonuses(started(env), moves(9, 2, seed=1)) for env in (saved, loaded)))


def test_a_state_loads_into_another_wrapper_with_another_number_of_copies():
    terms = [{"name": "count", "scale": "none", "weight": 1}, {"name": "episodic_count", "weight": 0}]
    trained, single = wrapped(40, terms), CuriosityBonus(line(), terms, execution="eager")
    trained.step(np.ones(40, int))
    single.load_state_dict(trained.state_dict())
    assert started(single).step(1)[1] == pytest.approx(41**-0.5)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (lambda: wrapped(terms="icm"), "predictor.name: it was saved as forward_model, and is distillation"),
        (lambda: wrapped(terms={"name": "rnd", "scale": "none"}), "scale: it was saved as none, and is peak"),
        (lambda: CuriosityBonus(gymnasium.make("CartPole-v1"), "rnd"), "its arrays do not fit"),
    ],
)
def test_the_state_of_other_terms_or_spaces_is_refused_and_changes_nothing(other, said):
    env = wrapped(terms="rnd")
    before = env.state_dict()
    with pytest.raises(ConfigError, match=said):
        env.load_state_dict(other().state_dict())
    torch.testing.assert_close(env.state_dict(), before)


@pytest.mark.parametrize("kept", [0, 3, 2000])
def test_a_file_that_was_cut_short_is_refused(tmp_path, kept):
    env, file = wrapped(terms="rnd"), tmp_path / "new" / "state.npz"
    env.save(file)
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(ConfigError, match="not a whole file"):
        env.load(file)


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_a_curiosity_of_its_own(copier):
    env = started(CuriosityBonus(line(), TERMS[1:], execution="traced"))
    env.step(1)
    twin = copier(env)
    assert [env.step(0)[1] for _ in range(3)] == [twin.step(0)[1] for _ in range(3)]


def test_its_spec_makes_it_again():
    env = CuriosityBonus(gymnasium.make("CartPole-v1"), "rnd", execution="eager")
    assert started(gymnasium.make(env.spec)).step(0)[1] == started(env).step(0)[1] != 1


def globals_now():
    return {
        "generators": (random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()),
        "torch": (torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()),
        "products": torch.backends.mkldnn.matmul.fp32_precision,
        "denormals": sys.float_info.min / 2,
    }


@pytest.mark.parametrize("execution", ["traced", pytest.param("compiled", marks=pytest.mark.compiled)])
def test_torch_s_globals_neither_change_nor_matter(execution, warnings_logged, request):
    term = {"name": "icm", "predictor": SMALL}
    wanted = bonuses(wrapped(terms=term, execution=execution), moves(5, 2))
    request.getfixturevalue("float64")
    with torch.inference_mode(), torch.autocast("cpu"):
        before = globals_now()
        got = bonuses(env := wrapped(terms=term, execution=execution), moves(5, 2)[:3])
        assert globals_now() == before
    np.testing.assert_equal(np.concatenate([got, bonuses(env, moves(5, 2)[3:])]), wanted)
    assert not warnings_logged


@pytest.mark.compiled
@pytest.mark.parametrize("tested", [True, False])
def test_compiled_it_pays_what_it_pays_eagerly(monkeypatch, warnings_logged, tested):
    if not tested:
        monkeypatch.setattr(graphs, "TESTED_TORCH", ())
    paid = []
    for execution in ("compiled", "eager"):
        env = wrapped(3, mode=AutoresetMode.NEXT_STEP, batch_size=8, execution=execution)
        learning = bonuses(env, moves(30, 3))
        env.freeze()
        paid.append([learning, bonuses(env, moves(30, 3))])
    np.testing.assert_allclose(*paid, atol=1e-4)
    assert not warnings_logged


def test_without_a_compiler_it_is_traced_and_says_so_once(monkeypatch, warnings_logged):
    def missing(*_):
        raise graphs.CompilerUnavailable

    monkeypatch.setattr(graphs, "_inductor", missing)
    term = {"name": "rnd", "predictor": SMALL}
    paid = [
        bonuses(wrapped(terms=term, batch_size=4, execution=how), moves(5, 2))
        for how in ("compiled", "eager")
    ]
    np.testing.assert_allclose(*paid, rtol=1e-5)
    assert ["No working C++ compiler" in message for message in warnings_logged] == [True]


def test_a_full_table_is_announced(warnings_logged):
    bonuses(wrapped(terms={"name": "count", "predictor": {"capacity": 2}}), moves(5, 2))
    assert ["the table is full" in message for message in warnings_logged] == [True]


class Sarsa(CuriosityModule):
    needs, default_predictor = frozenset(), "none"

    def forward(self, step, signals, note):
        return (step.next_action == step.action).float()


class Dice(Sarsa):
    def forward(self, step, signals, note):
        return note + np.random.rand()


@pytest.mark.parametrize(
    ("terms", "options", "said"),
    [
        ("rdn", {}, "Did you mean 'rnd'"),
        (None, {}, "there is no term"),
        ("rnd", {"domain_wieght": 0}, "Did you mean 'domain_weight'"),
        ("rnd", {"weight": 1}, "weight: unknown key. It belongs in the term"),
        (Sarsa, {}, "should name a class as text, as in '.*:Sarsa'"),
        ("rnd", {"batch_size": 0}, "batch_size: should be greater"),
        ("rnd", {"device": "tpu"}, "device: there is no 'tpu'"),
        ({"name": "rnd", "predictor": {"lag": 5}}, {}, "lag: this would change nothing"),
        (f"{__name__}:Sarsa", {}, "next_action: a part reads it"),
        (f"{__name__}:Dice", {}, "Dice.forward draws from `np.random`"),
    ],
)
def test_bad_settings_are_refused(terms, options, said):
    with pytest.raises(ConfigError, match=said):
        CuriosityBonus(line(), terms, **options)


class Rigid(Sarsa):
    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.copies = task.copies

    def forward(self, step, signals, note):
        return note.view(self.copies)


def test_a_part_that_needs_every_copy_is_refused_where_some_sit_out():
    assert bonuses(wrapped(terms=f"{__name__}:Rigid"), moves(1, 2)).shape == (1, 2)
    with pytest.raises(ConfigError, match=r"count them with len\(step.reward\)"):
        wrapped(terms=f"{__name__}:Rigid", mode=AutoresetMode.NEXT_STEP)


def test_bad_environments_and_steps_are_refused():
    with pytest.raises(ConfigError, match=r"deepcurio\.wrappers\.vector"):
        CuriosityBonus(lines(2), "rnd")
    with pytest.raises(ConfigError, match="its actions are a Dict"):
        CuriosityBonus(Pushed(spaces.Dict(move=spaces.Discrete(2))), "rnd")
    env = wrapped(terms="rnd")
    before = env.state_dict()
    with pytest.raises(ConfigError, match=r"action: array\(\[ 0, -2\]\) is not one action of Discrete"):
        env.step(np.array([0, -2]))
    torch.testing.assert_close(env.state_dict(), before)
    with pytest.raises(ConfigError, match="not finite"):
        started(CuriosityBonus(Pushed(spaces.Box(0, 1)), "rnd")).step(np.float32([np.nan]))


@pytest.mark.parametrize("term", ["rnd", "episodic_count", {"name": "count", "scale": "none"}])
def test_frozen_step_requires_a_trained_state(term):
    env, other = wrapped(terms=term), wrapped(terms=term)
    env.freeze()
    with pytest.raises(ConfigError, match="freeze: the wrapper is frozen but untrained"):
        bonuses(env, [[1, 1]])
    env.load_state_dict(other.state_dict())
    with pytest.raises(ConfigError, match="freeze: the wrapper is frozen but untrained"):
        bonuses(started(env), [[1, 1]])
    bonuses(other, moves(4, 2))
    other.freeze()
    env.load_state_dict(other.state_dict())
    np.testing.assert_equal(*(bonuses(started(each), moves(4, 2)) for each in (env, other)))


FIRST_VISIT = {"name": "episodic_count", "first_visit": True, "scale": "none", "weight": 1}


def test_term_with_nothing_to_learn_can_be_frozen_untrained():
    env = wrapped(1, FIRST_VISIT)
    env.freeze()
    assert bonuses(env, [[1], [0], [0]]).ravel().tolist() == [1, 1, 0]


class UndeclaredEpisodeClock(CuriosityModule):
    """Rewards the step count of the episode, from a buffer that `state_kinds` does not list."""

    needs, default_predictor = frozenset(), "none"

    def __init__(self, options, task, components):
        super().__init__(options, task, components)
        self.register_buffer("step_count", torch.zeros(task.copies))

    def begin(self):
        self.step_count.zero_()

    def note(self, step, signals):
        return self.step_count.add_(1).clone()

    def forward(self, step, signals, note):
        return note


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (FIRST_VISIT, [1, 1, 1, 1]),
        ({"name": f"{__name__}:UndeclaredEpisodeClock", "scale": "none", "weight": 1}, [1, 2, 3, 4]),
    ],
)
def test_load_after_reset_ignores_the_saved_episode(term, expected):
    saved, loaded, actions = wrapped(1, term), wrapped(1, term), [[1], [0], [1], [0]]
    bonuses(saved, actions[:3])
    loaded.load_state_dict(saved.state_dict())
    assert bonuses(loaded, actions).ravel().tolist() == expected


@pytest.mark.parametrize("saved_env_count", [1, 3])
def test_load_in_mid_episode_keeps_the_current_episode(saved_env_count):
    env = wrapped(1, FIRST_VISIT)
    bonuses(env, [[0], [1], [0]])
    env.load_state_dict(wrapped(saved_env_count, FIRST_VISIT | {"memory": 5}).state_dict())
    assert bonuses(env, [[0], [1]]).ravel().tolist() == [0, 1]


def test_terms_may_be_any_sequence_of_mappings():
    terms = UserList([UserDict(name="rnd", predictor=UserDict(hidden=UserList([4])))])
    expected = bonuses(wrapped(terms=[{"name": "rnd", "predictor": SMALL}]), moves(3, 2))
    np.testing.assert_equal(bonuses(wrapped(terms=terms), moves(3, 2)), expected)
