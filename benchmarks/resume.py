"""The CPU time of a resume: python benchmarks/resume.py [NAME ...] [-- OVERRIDE ...]

It measures a new process, from its start until the agent has taken its first new step. The run directories
are made without training: the environments take random actions, and the replay buffer and the logs are filled
with placeholders to the size that they have after that many steps.
"""

import os
import subprocess
import sys
import tempfile
import time
from unittest.mock import patch

import gymnasium
import numpy as np

import deepcurio
from deepcurio.environments.recorded import RecordedBatch
from deepcurio.training.loop import Loop

METRIC_COUNT = 30
RUNS = {
    "minatar": (["minatar/breakout"], [40_000, 400_000]),
    "minatar_replay": (["minatar/breakout", "env.wrappers=__main__:UnknownWrapper"], [40_000, 400_000]),
    "minigrid": (["minigrid/doorkey_8x8", "env.wrappers=minigrid.wrappers:ActionBonus"], [64_000, 192_000]),
    "atari": (["atari/breakout"], [20_000, 40_000]),
}
"""A shipped config with overrides, and the run lengths in steps."""


class UnknownWrapper(gymnasium.Wrapper):
    """It has no `state_dict`, so a resume replays all actions."""


def train(run_directory, steps, config, *overrides):
    deepcurio.train(config, run_directory, [*overrides, f"steps={steps}"], progress=False)


def resume_for_one_step(*arguments):
    """Print the CPU time and exit as the second new step begins, so that nothing is saved."""
    original_step, taken_actions = RecordedBatch.step, []

    def step_once(batch, actions):
        if taken_actions:
            print(time.process_time(), flush=True)
            os._exit(0)
        taken_actions.append(actions)
        return original_step(batch, actions)

    with patch.object(RecordedBatch, "step", step_once):
        train(*arguments)


def write_synthetic_run(loop):
    state, steps = loop.state, loop.config.steps
    vector_steps = steps // state.envs.shape[1] + 1  # At a round step, an evaluation would be due first.
    episode_count = take_random_actions(state.envs, vector_steps)
    fill_logs(state.recorder.folder, steps, episode_count, loop.config.log.every)
    arrays = {name: x for kind in state.agents.state().values() for name, x in kind.items()}
    counters = arrays.keys() & {"controller.replay.count", "controller.replay.next_slot"}
    state.agents.load(arrays | {name: np.full_like(arrays[name], vector_steps) for name in counters})
    state.step = vector_steps * state.envs.shape[1]
    state.save()


def take_random_actions(envs, vector_steps):
    """Returns the number of episodes that ended."""
    generator, episode_count = np.random.default_rng(0), 0
    for _ in range(vector_steps):
        outcome, _ = envs.step(generator.integers(envs.domain.task.actions, size=envs.shape))
        episode_count += int((outcome.terminated | outcome.truncated).sum())
    return episode_count


def fill_logs(writer, steps, episode_count, log_interval):
    generator, seeds = np.random.default_rng(0), writer.seeds
    last_steps, lengths = np.linspace(1, steps, episode_count).astype(int), np.full(episode_count, 100)
    writer.episodes.append(
        np.resize(seeds, episode_count), last_steps, generator.random(episode_count), lengths
    )
    for step in range(log_interval, steps, log_interval):
        writer.log(step, {f"blank/{index}": generator.random(len(seeds)) for index in range(METRIC_COUNT)})


def measure_cpu_seconds(steps, arguments):
    with tempfile.TemporaryDirectory(dir=".") as run_directory:
        with patch.object(Loop, "run", write_synthetic_run):
            train(run_directory, steps, *arguments)
        command = [sys.executable, __file__, "--resume", run_directory, str(steps + 1000), *arguments]
        seconds = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        assert deepcurio.load_run(run_directory).info["resumes"][-1]["environments"] == "restored"
    return seconds


if __name__ == "__main__":
    if sys.argv[1:2] == ["--resume"]:
        resume_for_one_step(*sys.argv[2:])
    separator = [*sys.argv, "--"].index("--")
    for name in sys.argv[1:separator] or RUNS:
        arguments, run_lengths = RUNS[name]
        for steps in run_lengths:
            seconds = measure_cpu_seconds(steps, [*arguments, *sys.argv[separator + 1 :]])
            print(f"{name:15} {steps:>9,} steps {seconds:6.1f} s of CPU", flush=True)
