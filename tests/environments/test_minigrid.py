"""Our MiniGrid against the real one, as the agent gets it from the host path."""

from collections import Counter, deque
from itertools import islice, repeat

import gymnasium
import minigrid  # noqa: F401  (registers its ids)
import numpy as np
import pytest
import torch
from minigrid.core.actions import Actions
from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.grid import Grid
from minigrid.core.world_object import Floor, Wall
from minigrid.envs import EmptyEnv
from torch.fx.experimental.proxy_tensor import make_fx

from deepcurio.environments.domain import Domain
from deepcurio.environments.in_torch import arrays_of, stepped_in_torch
from deepcurio.environments.options import EnvOptions
from deepcurio.stacking.tuning import INDUCTOR
from deepcurio_envs.copies import Copies
from deepcurio_envs.minigrid_rules import MiniGrid

ALL = [name.removeprefix("MiniGrid-") for name in gymnasium.registry if name.startswith("MiniGrid-")]
NOT_TAKEN = [name for name in ALL if name.startswith(("Dynamic", "GoTo", "PutNear", "WFC"))]
TAKEN = [name for name in ALL if name not in NOT_TAKEN]
ODDS = [0.15, 0.15, 0.3, 0.13, 0.1, 0.15, 0.02]


def domain_of(name, **options):
    return Domain(EnvOptions(id=f"MiniGrid-{name}", **options))


def route(world, wanted, careful=True):
    """The shortest turns and steps after which the agent faces a cell that is `wanted`, or None."""
    start = (*map(int, world.agent_pos), int(world.agent_dir))
    routes, queue = {start: []}, deque([start])
    while queue:
        x, y, facing = pose = queue.popleft()
        ahead = x + int(DIR_TO_VEC[facing][0]), y + int(DIR_TO_VEC[facing][1])
        if wanted(thing := world.grid.get(*ahead), ahead):
            return routes[pose]
        moves = {Actions.left: (x, y, (facing - 1) % 4), Actions.right: (x, y, (facing + 1) % 4)}
        safe = not careful or ahead != getattr(world, "failure_pos", None)
        if safe and (thing is None or (thing.type == "door" and thing.is_open)):
            moves[Actions.forward] = (*ahead, facing)
        for action, reached in moves.items():
            if reached not in routes:
                routes[reached] = [*routes[pose], action]
                queue.append(reached)
    return None


def errands(world):
    """What is worth doing, the best first: what to face, and the action to take there."""
    held, doors = world.carrying, [x for x in world.grid.grid if x and x.type == "door"]
    red = getattr(world, "red_door", None)
    fetched = getattr(world, "targetType", None), getattr(world, "targetColor", None)
    key = held.color if held and held.type == "key" else None

    def is_prize(x, _):
        return x and (x is getattr(world, "obj", None) or (x.type, x.color) == fetched)

    def opens(x, _):
        in_turn = not red or red.is_open or x is red
        return x and x.type == "door" and not x.is_open and in_turn and (not x.is_locked or x.color == key)

    def by_door(at):
        return any(world.grid.get(*(at + way)) in doors for way in DIR_TO_VEC)

    yield lambda x, at: (x and x.type == "goal") or at == getattr(world, "success_pos", None), Actions.forward
    if not held:
        yield is_prize, Actions.pickup
    yield opens, Actions.toggle
    yield lambda x, _: x and x.contains, Actions.toggle
    if not held:
        yield lambda x, at: x and x.type == "ball" and by_door(at), Actions.pickup
        locked = {x.color for x in doors if x.is_locked and route(world, lambda y, _: y is x) is not None}  # noqa: B023
        yield lambda x, _: x and x.type == "key" and x.color in locked, Actions.pickup
    else:
        yield lambda x, at: x is None and not by_door(at), Actions.drop
        yield lambda x, _: x is None, Actions.drop


def planned(world, generator):
    """Actions that mostly win. Where there is nothing to do, they are random."""
    while True:
        ways = ((route(world, wanted), last) for wanted, last in errands(world))
        plan = next(([*way, last] for way, last in ways if way is not None), None)
        yield from plan or generator.choice(7, 20, p=ODDS)


def erratic(world, generator):
    """Random actions, and errands, so that it meddles with things that it would seldom find."""
    while True:
        yield from generator.choice(7, 12, p=ODDS)
        choices = [x for x in world.grid.grid if x and x.type not in ("wall", "goal")]
        if choices:
            chosen = choices[generator.integers(len(choices))]
            yield from route(world, lambda x, _: x is chosen, careful=False) or ()  # noqa: B023


def played(domain, key, policies, events):
    """An episode of the real environment for each policy: the first observation, and each step."""
    env, generator, steps = domain.make(), np.random.default_rng(key), []
    world, first = env.unwrapped, env.reset(seed=key)[0]
    for policy in policies:
        for action in policy(world, generator):
            faced, held = world.grid.get(*world.front_pos), world.carrying
            was_locked = getattr(faced, "is_locked", False)
            next_obs, reward, terminated, truncated, info = env.step(int(action))
            events.update(
                won=reward > 0,
                lost=terminated and not reward,
                cut=truncated,
                unlocked=was_locked and not faced.is_locked,
                dropped=bool(held and not world.carrying),
                unboxed=bool(faced and faced.contains and action == Actions.toggle),
            )
            obs = env.reset()[0] if terminated or truncated else next_obs
            steps.append((int(action), obs, reward, next_obs, terminated, truncated, info["cell"]))
            if terminated or truncated:
                break
    return first, steps


def in_torch(copies, prepare):
    """A `step` like that of `copies`, which computes in torch."""

    def step(tensors, action):
        state, result = stepped_in_torch(copies, tensors, action)
        return state, tuple(result)

    def inputs(action):
        return {name: torch.tensor(x) for name, x in sorted(arrays_of(copies).items())}, torch.tensor(action)

    prepared = prepare(step, inputs(np.zeros(len(copies.starts_drawn), np.int64)))

    def run(action):
        state, result = prepared(*inputs(action))
        copies.state = {name: x.numpy() for name, x in state.items()}
        return result

    return run


def eager(step, inputs):
    return step


def traced(step, inputs):
    return make_fx(step)(*inputs)


def compiled(step, inputs):
    return torch.compile(traced(step, inputs), options=INDUCTOR, fullgraph=True)


def check(domain, policies, keys=(0, 1), prepare=eager, torch_steps=5):
    """Holds NumPy to every step of the real one. Torch takes each episode's last `torch_steps`."""
    events = Counter()
    firsts, records = zip(*(played(domain, key, policies, events) for key in keys), strict=True)
    copies = Copies(domain.rules, [np.random.default_rng(key) for key in keys], domain.spec.max_episode_steps)
    assert domain.rules.observe(copies.state).tobytes() == np.stack(firsts).tobytes()
    torch_step = in_torch(copies, prepare) if torch_steps else None
    for at in range(max(map(len, records))):
        rows = [record[at] if at < len(record) else None for record in records]
        actions, before = np.array([row[0] if row else 0 for row in rows]), copies.state
        results, after = [copies.step(actions)], copies.state
        if torch_step and any(x[4] or x[5] for each in records for x in each[at : at + torch_steps]):
            copies.state = before
            results.append(torch_step(actions))
            assert all(np.array_equal(x, copies.state[name]) for name, x in after.items())
        for *result, info in results:
            for lane, row in enumerate(rows):
                for ours, real in zip([*result, info["cell"]], row[1:], strict=True) if row else ():
                    ours, real = np.asarray(ours)[lane], np.asarray(real)
                    assert (ours.shape, ours.tobytes()) == (real.shape, real.tobytes()), f"step {at}"
    return +events


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("DoorKey-5x5-v0", "won unlocked"),
        ("ObstructedMaze-1Dlhb-v0", "won cut unlocked dropped unboxed"),
        ("LavaGapS5-v0", "won lost"),
        ("Empty-Random-5x5-v0", "won"),
    ],
)
def test_it_agrees_with_minigrid(name, expected):
    events = check(domain_of(name, kwargs={"max_steps": 80}), [planned, erratic])
    assert events.keys() >= set(expected.split())


@pytest.mark.thorough
@pytest.mark.parametrize("name", TAKEN)
def test_every_id_that_is_taken_agrees(name):
    def briefly_erratic(world, generator):
        yield from islice(erratic(world, generator), 40)
        yield from planned(world, generator)

    domain = domain_of(
        name, time_limit=500 if name.startswith(("ObstructedMaze-Full", "ObstructedMaze-2Q")) else None
    )
    events = check(domain, [planned, briefly_erratic], keys=[0], torch_steps=2)
    assert events["won"] or name == "Playground-v0"  # It has no goal.


@pytest.mark.slow
@pytest.mark.parametrize("name", TAKEN)
def test_every_id_that_is_taken_agrees_over_many_episodes(name):
    events = check(domain_of(name), [planned] * 5 + [erratic], keys=range(10, 14), prepare=traced)
    assert events["won"] or name == "Playground-v0"
    if name.startswith(("Lava", "MazeLava", "DistShift", "Memory", "Fetch", "RedBlue")):
        assert events["lost"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["DoorKey-6x6-v0", "ObstructedMaze-1Dlhb-v0", "RedBlueDoors-6x6-v0"])
def test_it_agrees_when_compiled(name):
    events = check(domain_of(name), [planned, erratic], keys=range(11), prepare=compiled, torch_steps=1000)
    assert events["won"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("DoorKey-5x5-v0", {"kwargs": {"size": 7, "agent_view_size": 5, "max_steps": 50}}, "won cut"),
        ("DoorKey-6x6-v0", {"kwargs": {"see_through_walls": True, "max_steps": 50}}, "won"),
        ("KeyCorridorS3R2-v0", {"kwargs": {"obj_type": "box", "agent_view_size": 3, "max_steps": 70}}, "won"),
        ("MultiRoom-N2-S4-v0", {"time_limit": 70}, "won cut"),  # Its own is 40.
        ("MultiRoom-N2-S4-v0", {"time_limit": 20}, "won cut"),
        ("RedBlueDoors-6x6-v0", {"time_limit": 100}, "won lost"),
        ("MemoryS7-v0", {}, "won lost"),
        ("Fetch-5x5-N2-v0", {"exact_inputs": False}, "won lost"),
        ("KeyCorridorS3R1-v0", {"levels": 3, "time_limit": 40}, "won"),
    ],
)
def test_kwargs_limits_and_other_endings_agree(name, options, expected):
    events = check(domain_of(name, **options), [planned, erratic, erratic], keys=range(3), torch_steps=0)
    assert events.keys() >= set(expected.split())


def test_a_full_hand_takes_nothing_and_a_key_of_another_colour_opens_nothing():
    def with_wrong_key(world, _):
        for _ in range(2):
            yield from [*route(world, lambda x, _: x and x.type == "key"), Actions.pickup]
        other = world.carrying.color
        yield from route(world, lambda x, _: getattr(x, "is_locked", False) and x.color != other)
        yield from repeat(Actions.toggle)

    domain = domain_of("ObstructedMaze-2Dl-v0", kwargs={"max_steps": 40})
    assert check(domain, [with_wrong_key], keys=[1]) == {"cut": 1}


def test_light_spreads_as_in_minigrid_through_any_walls():
    generator, wall = np.random.default_rng(0), Wall()
    rules = MiniGrid(None, (7, 7), 1)
    walls = generator.random((300, 7, 7)) < generator.random((300, 1, 1)) / 2
    visible = rules._visible(np.where(walls, 255, 0).reshape(-1, 49)).reshape(walls.shape)
    for columns, ours in zip(walls, visible, strict=True):
        grid = Grid(7, 7)
        grid.grid = [wall if solid else None for solid in columns.T.flat]
        assert np.array_equal(ours, grid.process_vis((3, 6)))


class Mine(EmptyEnv):
    pass


Mine.__name__ = "EmptyEnv"


@pytest.mark.parametrize(
    "options",
    [
        {"id": "MiniGrid-Dynamic-Obstacles-5x5-v0"},
        {"id": "BabyAI-GoToObj-v0"},
        {"id": "MyEmpty-v0"},
        {"id": "WrappedEmpty-v0"},
        {"id": "FloorGap-v0"},
        {"wrappers": "minigrid.wrappers:FullyObsWrapper"},
        {"kwargs": {"agent_view_size": 9}},
        {"kwargs": {"tile_size": 8}},
        {"time_limit": 10**7},
        {"frame_stack": 2},
        {"action_repeat": 2},
        {"noisy_tv": True},
    ],
    ids=str,
)
def test_what_is_not_matched_takes_the_host_path(options, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec
    clip = gymnasium.envs.registration.WrapperSpec(
        "ClipReward", "gymnasium.wrappers:ClipReward", {"max_reward": 0}
    )
    for each in (
        spec("MyEmpty-v0", Mine),
        spec("WrappedEmpty-v0", EmptyEnv, additional_wrappers=(clip,)),
        spec("FloorGap-v0", "minigrid.envs:LavaGapEnv", kwargs={"size": 5, "obstacle_type": Floor}),
    ):
        monkeypatch.setitem(gymnasium.registry, each.id, each)
    assert Domain(EnvOptions(**{"id": "MiniGrid-Empty-5x5-v0"} | options)).rules is None


@pytest.mark.slow
def test_a_run_learns_the_same_inside_the_compiled_step_and_on_the_host_path(train):
    config = {"env": {"id": "MiniGrid-KeyCorridorS3R1-v0", "levels": 8, "time_limit": 9}, "steps": 200}
    config |= {"controller": {"warmup": 150}, "evaluation": {"episodes": 0}, "execution": "compiled"}
    ours, real = train(config), train(config, "env.kwargs.tile_size=8")
    assert (ours.info["loop"], real.info["loop"]) == ("device", "host")
    assert all(np.array_equal(x, real.weights[name]) for name, x in ours.weights.items())
    assert ours.metrics["env/coverage"].equals(real.metrics["env/coverage"])


def test_evaluation_keeps_the_real_minigrid():
    domain = domain_of("Empty-5x5-v0")
    assert isinstance(domain.rules, MiniGrid)
    assert domain.for_evaluation.rules is None
