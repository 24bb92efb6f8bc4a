"""Detects what source hashes miss, such as a data file or a patched attribute, by running the user's code."""

from contextlib import closing, suppress
from itertools import islice

import numpy as np

from deepcurio.agents.machine import neural_agents
from deepcurio.agents.synthetic_steps import synthetic_steps
from deepcurio.analysis.run import Run
from deepcurio.environments.domain import Domain
from deepcurio.environments.recorded import RecordedBatch
from deepcurio.environments.ruled import RuledBatch
from deepcurio.settings.config import Config
from deepcurio.storage.checkpoints import Checkpoint, Checkpoints

AGENT_STEPS, RULES_STEPS = 8, 1024
REPLAY_BUDGET = 16_384
"""Environment steps to replay, summed over the batch. At least one checksum interval is replayed."""
_CHECKSUM_INTERVAL = 256
_PROBE_SETTINGS = {"seeds": (0,), "device": "cpu", "execution": "eager", "precision": "float32", "threads": 1}


def probe_agent(config: Config, domain: Domain) -> dict[str, float]:
    """Sum the magnitude of each metric that a new agent logs on synthetic transitions."""
    config, sums = config.model_copy(update=_PROBE_SETTINGS), dict[str, float]()
    # Training reports the error of a faulty component, with a hint.
    with suppress(Exception), neural_agents(config, domain.task, "resumed run") as (_, agents):
        steps = list(islice(synthetic_steps(domain.task, 1, varied=True), AGENT_STEPS))
        agents.begin(steps[0].obs)
        for step in steps:
            actions, metrics = agents.observe(step)
            for name, values in (metrics | agents.routines["learn"]() | {"action": actions}).items():
                sums[name] = sums.get(name, 0) + _sum_magnitudes(values)
    return sums


def probe_rules(domain: Domain) -> dict[str, float]:
    """The same for an environment with `Rules` under random actions. Its checkpoint logs no actions."""
    sums = {"rules/obs": 0.0, "rules/reward": 0.0, "rules/terminated": 0.0}
    with suppress(Exception):
        envs, generator = RuledBatch(domain, [0]), np.random.default_rng(0)
        for actions in generator.integers(domain.task.actions, size=(RULES_STEPS, *envs.shape)):
            outcome, _ = envs.step(actions)
            for name in sums:
                sums[name] += _sum_magnitudes(getattr(outcome, name.removeprefix("rules/")))
    return sums


def probes_match(first: dict[str, float], second: dict[str, float]) -> bool:
    """The tolerance allows for another processor's rounding."""
    return all(np.isclose(first[name], second[name], rtol=1e-4) for name in first.keys() & second.keys())


def reproduces_first_steps(run: Run, domain: Domain) -> bool:
    """Replay the first logged actions. Return False if the environment repeatably gives other results now."""
    checkpoint = Checkpoints(run.path).newest()
    if not checkpoint or "environments/span" not in checkpoint.arrays:
        return True
    seeds = run.config["seeds"]
    expected, actual = _replay(checkpoint, domain, seeds)
    return actual == expected or actual != _replay(checkpoint, domain, seeds)[1]


def _replay(checkpoint: Checkpoint, domain: Domain, seeds: list[int]) -> tuple[list[int], list[int]]:
    """Return the stored and the replayed checksums. Both are empty if they cannot be compared."""
    with closing(RecordedBatch(domain, seeds)) as envs:
        envs.load(checkpoint.section("environments"))
        if envs.first_step:  # An earlier resume found the environment nondeterministic.
            return [], []
        checkpoint.fill(envs.rings())
        block_count = max(1, REPLAY_BUDGET // (_CHECKSUM_INTERVAL * envs.num_envs))
        actions, expected = envs.actions[: block_count * _CHECKSUM_INTERVAL - 1].copy(), envs.checksums
        envs.step_count = 0
        envs.start()
        counters = [] if envs.make else envs.envs.get_shared_counters()
        for step_actions in actions:
            envs.step(step_actions.astype(np.int64))
        if counters and counters != envs.envs.get_shared_counters():
            envs.envs.load_shared_counters(counters)
            return [], []  # Process-wide state also depends on evaluation and on earlier runs.
        return expected[:block_count], envs.checksums


def _sum_magnitudes(values: np.ndarray) -> float:
    """A negative value counts twice, so that a change of sign changes the sum."""
    values = np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0)
    return float(np.where(values < 0, -2 * values, values).sum())
