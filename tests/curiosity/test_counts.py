"""Counts are exact until their table is full: against a dictionary, and against 0.3.0's tables."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from gymnasium import spaces
from toys import task, transition

from deepcurio.curiosity.count import EpisodicCount
from deepcurio.networks.hash_table import Directory
from deepcurio.networks.hashing import PRIME, Hash
from deepcurio.observations import agent_space, converter
from deepcurio.predictors.counter import PairCounter, StateCounter
from deepcurio.predictors.event_model import CountedEvents, LearnedEvents
from deepcurio.seeding import initialising
from deepcurio.stacking.seed_stack import SeedStack


def build(kind, space, *components, copies=1, seed=0, **options):
    with initialising(seed, "predictor/counter"):
        return kind(kind.Options(**options), task(space, copies=copies), *components)


def at(states, **fields):
    return transition(len(states), **{"obs": states, "next_obs": states} | fields)


def counted(counter, states):
    counter.note(at(states))
    return counter(at(states))["count"]


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (np.float32, np.arange(5001, 5101)),
        (np.float32, -np.arange(2**24 - 100, 2**24)),
        (np.float32, np.float32(1.7 * 2.0**100) + np.arange(100) * 2.0**77),  # Neighbouring floats.
        (np.float64, 1e12 + np.arange(100)),
        (np.int64, 2**62 + np.arange(100)),
        (np.int64, PRIME * np.arange(100)),
    ],
)
def test_large_values_stay_apart(dtype, values):
    keys = Hash(task(spaces.Box(-np.inf, np.inf, (1,), dtype)), 0.1)(
        torch.tensor(values.astype(dtype))[:, None]
    )
    assert len(keys.unique()) == 100


@pytest.mark.parametrize("seeds", [(14, 15), pytest.param(range(200), marks=pytest.mark.slow)])
def test_each_of_5001_states_is_new_once_in_every_seed_of_a_table_with_5001_rows(seeds):
    space = spaces.Discrete(5001)
    stack = SeedStack([build(StateCounter, space, copies=125, seed=seed, capacity=5001) for seed in seeds])
    for states in torch.arange(5001).split(125):
        assert (stack.call(counted, states.expand(len(seeds), -1)) == 1).all()
    assert (stack.state["counts"] == 1).all()


@pytest.mark.parametrize("capacity", [1, 2, 17, 200])
def test_keys_with_one_home_get_every_row_and_then_share(capacity):
    directory, keys = Directory(capacity, 7, "capacity"), torch.arange(capacity + 9).repeat_interleave(2)
    rows = torch.cat([directory.claim(some, some * 0) for some in keys.split(7)])
    assert rows.tolist() == np.repeat([*range(capacity), *[0] * 9], 2).tolist()
    assert directory(keys, keys * 0)[0].tolist() == rows.tolist()
    assert directory.share_used() == 1


def test_pairs_and_untried_actions_agree_with_a_dictionary_up_to_the_last_row():
    counter, seen = build(PairCounter, spaces.Discrete(20), copies=5, capacity=41), Counter()
    for obs, action in np.random.default_rng(0).integers([[20], [2]], size=(60, 2, 5)):
        seen.update(zip(obs, action, strict=True))
        counter.note(at(obs, action=action))
        expected = [[seen[state, 0], seen[state, 1]] for state in range(20)]
        assert counter.foresee(torch.arange(20))["count"].tolist() == expected
    assert len(seen) == 40


@pytest.mark.parametrize("given", ["nothing", "state_action"])
def test_events_agree_with_a_table_up_to_the_last_row(given):
    room = {"capacity": 6 * 2 * 6} if given != "nothing" else {}
    model = build(CountedEvents, spaces.Box(0, 1e6, (1,)), copies=4, given=given, events=6, prior=6, **room)
    table = np.ones((6, 2, 6))
    for obs, action, event in np.random.default_rng(0).integers([[6], [2], [6]], size=(80, 3, 4)):
        step = transition(4, obs=1e5 * obs[:, None], action=action, next_obs=1e5 * event[:, None])
        context = (obs, action) if room else (0 * obs, 0 * action)
        np.add.at(table, (*context, event), 1)
        model.note(step)
        expected = (table[(*context, event)] - 1) / (table[context].sum(-1) - 1)
        np.testing.assert_allclose(model(step)["probability"], expected, rtol=1e-6)


def test_an_event_that_was_never_seen_has_only_its_prior():
    model = build(CountedEvents, spaces.Discrete(100), copies=3, events=4, prior=4)
    model.note(at([0, 1, 2]))
    assert model(at(range(3, 100)))["probability"].tolist() == pytest.approx([1 / 7] * 97)


def test_a_softmax_has_an_output_for_each_observation():
    model = build(LearnedEvents, spaces.Discrete(1000), copies=256)
    model.note(step := at(range(256)))
    assert sorted(model.events(step.next_obs)[0].tolist()) == [*range(256)]


def visits(module, states):
    steps = (transition(obs=[s], next_obs=[n]) for s, n in pairwise(states))
    return [module.visits.push(step).item() for step in steps]


def test_an_episode_longer_than_the_memory_keeps_its_counts():
    module = build(EpisodicCount, spaces.Discrete(9), 1, memory=3)
    assert visits(module, [0, *[1, 2] * 10, 0]) == [*np.arange(1, 11).repeat(2), 2]


def test_a_saved_count_without_a_key_goes_to_the_first_state_that_lands_on_it():
    """With the multiplier 3, the states 2 and 12 both have row 6 of 10."""
    counter = build(StateCounter, spaces.Discrete(20), capacity=10)
    saved = {"hash.multipliers": torch.tensor([3]), "counts": 7 * torch.eye(10)[6].int()}
    counter.load_state_dict(saved, strict=False)
    assert counter(at([2]))["count"] == 7
    assert [counted(counter, [state]).item() for state in (2, 12, 2)] == [8, 1, 9]


def test_a_saved_episode_that_lists_every_visit_goes_on():
    module = build(EpisodicCount, spaces.Discrete(9), 1, memory=5)
    saved = {"hash.multipliers": [3], "keys": [[3, 6, 3, 0, 0]], "length": [3]}  # The states 1, 2, 1.
    module.visits.load_state_dict({name: torch.tensor(x) for name, x in saved.items()}, strict=False)
    assert visits(module, [0, 1, 1, 2, 1]) == [3, 4, 2, 5]


def test_a_full_table_is_logged_and_says_so_once(train, warnings_logged):
    terms = [
        {"name": "count", "predictor": {"capacity": 4}},
        {"name": "episodic_count", "memory": 8},
        {"name": "surprise", "predictor": {"events": 2}},
    ]
    config = {"env": {"id": "toys:Counter-v0", "copies": 1}, "steps": 6, "seeds": 2, "curiosity": terms}
    run = train(config, "execution=eager", "log.every=1", "evaluation.episodes=0")
    shares = run.metrics[run.metrics["seed"] == 1]
    assert shares["curiosity/count/capacity_used"].tolist() == [0.25, 0.5, 0.75, 1, 1, 1]
    assert shares["curiosity/episodic_count/memory_used"].tolist() == [n / 8 for n in range(1, 7)]
    assert [message.split("`")[1] for message in warnings_logged] == ["events", "capacity"]


@pytest.mark.parametrize(("shape", "start"), [((1,), 2**40), ((6, 6, 1), 300)])
def test_whole_numbers_reach_the_counts_unrounded(shape, start):
    space = spaces.Box(0, 2 * start, shape, np.int64)
    frames = torch.from_numpy(np.stack([converter(space)(np.full(shape, start + at)) for at in range(5)]))
    assert len(Hash(task(agent_space(space)), 0.1)(frames).unique()) == 5
