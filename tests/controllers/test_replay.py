import numpy as np
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from toys import transition

from deepcurio.controllers.replay import Replay
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.transition import Task, Transition


def kept(history, room, frames):
    """The newest transitions whose frames fit. Each episode's end but the newest takes an extra stack."""
    fitting = history[-1:]
    for step in history[-2::-1]:
        room -= 1 + frames * (step.terminated or step.truncated)
        if room < 1:
            break
        fitting.insert(0, step)
    return fitting


def window(steps, length):
    ends = [at for at, step in enumerate(steps) if step.terminated or step.truncated]
    return tuple(steps[: min([length, *(end + 1 for end in ends)])])


@given(
    st.integers(0, 999),
    st.integers(1, 3),
    st.integers(1, 7),
    st.integers(1, 4),
    st.floats(0, 1),
    st.integers(1, 3),
    st.sampled_from([1, 40]),
)
def test_samples_are_exactly_the_stored_windows_and_never_cross_an_end(
    seed, copies, room, length, ending, frames, width
):
    rng, names = np.random.default_rng(seed), iter(range(10_000))
    stack = SeedStack([Replay(Task(spaces.Box(0, 1e4, (width,)), 5, copies, frames), room * copies, notes=1)])

    def fresh(count):
        return tuple(float(next(names)) for _ in range(count))

    def as_frames(obs):
        return obs[..., None].expand(1, copies, frames, width).squeeze(2)

    def listed(column):
        """A column of one window, with each observation as the names of its frames."""
        return (
            column.tolist()
            if column.ndim == 1
            else map(tuple, column.reshape(-1, frames, width).amax(-1).tolist())
        )

    histories, current = [[] for _ in range(copies)], [fresh(frames) for _ in range(copies)]
    evenly = (torch.arange(copies * 28, dtype=torch.float64)[None] + 0.5) / (copies * 28)
    for _ in range(2 * room + 3):
        for copy, history in enumerate(histories):
            ended, terminated = rng.random() < ending, rng.random() < 0.5
            action, next_action = rng.integers(5, size=2).tolist()
            flags = ended and terminated, ended and not terminated
            history.append(
                Transition(
                    current[copy], action, *fresh(1), current[copy][1:] + fresh(1), next_action, *flags
                )
            )
            current[copy] = fresh(frames) if ended else history[-1].next_obs
        step = Transition(*(torch.tensor([field]) for field in zip(*(h[-1] for h in histories), strict=True)))
        step = step._replace(obs=as_frames(step.obs), next_obs=as_frames(step.next_obs))
        stack.call(Replay.store, step, -step.reward[..., None])

        steps, notes, valid, first, last_obs = stack.call(
            lambda replay, draws: replay.sample(draws, length), evenly
        )
        sampled = {
            tuple(zip(*(listed(field[0, row][mask]) for field in steps), strict=True))
            for row, mask in enumerate(valid[0])
        }
        stored = [kept(history, room, frames) for history in histories]
        assert sampled == {window(each[start:], length) for each in stored for start in range(len(each))}
        assert torch.equal(notes[..., 0], -steps.reward)
        torch.testing.assert_close(first, Transition(*(field[:, :, 0] for field in steps)))
        assert torch.equal(last_obs[0], steps.next_obs[0, torch.arange(len(valid[0])), valid[0].sum(-1) - 1])


def test_a_terminal_step_can_lead_on_to_the_next_start():
    """Episodes 1 → 2, then 3 → 4 with a time limit, then 5 → 6. The copy now stands at 7."""
    stack = SeedStack([Replay(Task(spaces.Discrete(9), 2, 1), 10, notes=0)])
    for obs, terminated in [(1, True), (3, False), (5, True)]:
        step = transition(obs=[obs], next_obs=[obs + 1], terminated=[terminated], truncated=[not terminated])
        stack.call(Replay.store, Transition(*(field[None] for field in step)), torch.zeros(1, 1, 0))
    draws, present = torch.tensor([[0.1, 0.5, 0.9]]), torch.tensor([[7]])
    windows = stack.call(lambda replay, *args: replay.sample(args[0], 2, args[1]), draws, present)
    assert (windows.last_obs.tolist(), windows.first.next_obs.tolist()) == ([[3, 4, 7]], [[2, 4, 6]])


def test_recency_gives_the_newest_quarter_half_of_the_samples():
    stack = SeedStack([Replay(Task(spaces.Discrete(9), 2, 1), 10, notes=0, recency=2)])
    for obs in range(4):
        step = transition(obs=[obs], next_obs=[obs + 1])
        stack.call(Replay.store, Transition(*(field[None] for field in step)), torch.zeros(1, 1, 0))
    draws = torch.cat([torch.arange(0.5, 99) / 100, torch.tensor([1 - 1e-7])])[None]
    starts = stack.call(lambda replay, draws: replay.sample(draws, 1).first.obs, draws)
    assert starts[0].bincount().tolist() == [13, 16, 21, 50]


def test_a_million_atari_frames_take_under_seven_and_a_half_gigabytes():
    with torch.device("meta"):
        replay = Replay(Task(spaces.Box(0, 255, (84, 84), np.uint8), 4, 4, frames=4), 10**6, notes=2)
    assert 84 * 84 * 10**6 < sum(buffer.nbytes for buffer in replay.buffers()) < 7.1e9
