"""Environments and wrappers for the tests of reports and back ends."""

import json
import os
import signal
import time
from pathlib import Path

import gymnasium
from gymnasium.spaces import Discrete

KEPT = []


class Rising(gymnasium.Env):
    """An episode is one step, and the nth pays `slope` times n. `goal` does nothing."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def __init__(self, slope=1, goal=None):
        self.slope, self.count = slope, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.count += 1
        return 0, float(self.slope * self.count), True, False, {}


class Witness(gymnasium.Wrapper):
    """At its first step in a study's worker, adds a line to `file` about the process that it runs in.

    Then it may keep some `megabytes`, wait some `seconds`, and `interrupt` the study as Ctrl-C would.
    """

    def __init__(self, env, file, megabytes=0, seconds=0, interrupt=False):
        super().__init__(env)
        self.file, self.megabytes, self.seconds, self.interrupt = Path(file), megabytes, seconds, interrupt
        self.due = os.environ.get("STUDY_PID") != str(os.getpid())

    def step(self, action):
        if self.due:
            self.due = False
            facts = {"pid": os.getpid(), "cores": len(os.sched_getaffinity(0))}
            facts |= {
                name: os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID", "SET_UP")
            }
            with self.file.open("a") as file:
                print(json.dumps(facts), file=file)
            KEPT.append(b"x" * self.megabytes * 10**6)
            if self.interrupt:
                os.kill(os.getppid(), signal.SIGINT)
            time.sleep(self.seconds)
        return self.env.step(action)


gymnasium.register("Rising-v0", Rising)
