"""`init_from`: seed n of a new run starts from the weights, or the replay, of seed n in an old run."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from deepcurio.agents.interface import Agents, Arrays
from deepcurio.analysis.run import Run, load_run
from deepcurio.errors import ConfigError
from deepcurio.rewards.term_list import Roles, parse_terms
from deepcurio.rewards.term_options import TermOptions
from deepcurio.settings.config import AnyConfig, InitFrom
from deepcurio.storage.checkpoints import Checkpoints
from deepcurio.transition import Task

PREFIXES = {
    "controller": ("controller",),
    "domain_value": ("controller.domain.",),
    "curiosity_value": ("controller.curiosity.",),
    "predictors": ("curiosity.sources.", "predictor."),
    "modules": ("curiosity.terms.",),
}
"""How the names of each part's weights begin."""
_REMEDY = "Match the old run's settings, or leave that part out of init_from.parts."


def transfer(options: InitFrom, config: AnyConfig, task: Task, agents: Agents) -> None:
    old = _checked_origin(options.run, config.seeds)
    rows, state = [old.config["seeds"].index(seed) for seed in config.seeds], agents.state()
    ours = state["learned"]
    others = {name for kind in state if kind != "learned" for name in state[kind]}
    theirs = {name: weight for name, weight in old.weights.items() if name not in others}
    shared = [part for part in PREFIXES if _names(part, ours) and _names(part, theirs)]
    by_value = any(_names(part, ours) for part in ("domain_value", "curiosity_value"))
    parts = options.parts or [part for part in shared if part != "controller" or not by_value]
    if not parts:
        raise ConfigError("init_from", f"{old.path} shares no network with this run. Set parts: [replay].")
    for part in parts:
        if part == "replay":
            _take_replay(old, rows, config, task, agents)
        elif part in shared:
            _check_same_classes(part, old.config["curiosity"], config.model_dump()["curiosity"])
            _check_same_functions(part, old, config.model_dump(), task)
            agents.load({name: x[rows] for name, x in _fitting_weights(part, old, theirs, ours).items()})
        else:
            raise ConfigError(
                "init_from.parts", f"only one of the two runs has {part}, or neither. {_REMEDY}"
            )


def _checked_origin(path: str, seeds: Sequence[int]) -> Run:
    try:
        old = load_run(path)
        _ = old.weights
    except ConfigError as error:
        raise ConfigError("init_from", str(error)) from None
    if absent := sorted(set(seeds) - set(old.config["seeds"])):
        raise ConfigError("init_from", f"{old.path} has no seed {absent[0]}. Use its seeds, or some of them.")
    if failed := sorted(set(seeds) & set(map(int, old.info["failed_seeds"]))):
        raise ConfigError("init_from", f"seed {failed[0]} failed in {old.path}. Leave it out of `seeds`.")
    return old


def _names(part: str, weights: Arrays) -> list[str]:
    return [name for name in weights if name.startswith(PREFIXES[part])]


def _fitting_weights(part: str, old: Run, theirs: Arrays, ours: Arrays) -> Arrays:
    """The old run's weights of one part, under our names. A slow copy that it lacks starts as its network."""
    taken = {}
    for name in _names(part, ours | theirs):
        origin = name if name in theirs else name.replace(".slow.", ".network.")
        if (name not in ours and ".slow." in name) or (origin not in theirs and old.may_lack(name)):
            continue
        pairs = (theirs, origin), (ours, name)
        then, now = (each[key].shape[1:] if key in each else "absent" for each, key in pairs)
        if then != now:
            cause = f"{name} is {then} in {old.path}, and {now} here."
            raise ConfigError("init_from.parts", f"{part} does not fit: {cause} {_REMEDY}")
        taken[name] = theirs[origin]
    return taken


def _check_same_classes(part: str, old: list[dict], new: list[dict]) -> None:
    """Equal shapes do not make a value network a world model."""
    then, now = (
        [term["name"] for term in terms]
        if part == "modules"
        else [*dict.fromkeys(term["predictor"]["name"] for term in terms)]
        for terms in (old, new)
    )
    if part in ("predictors", "modules") and then != now:
        raise ConfigError("init_from.parts", f"the old run's {part} are {then}, not {now}. {_REMEDY}")


def _check_same_functions(part: str, old: Run, new: dict[str, Any], task: Task) -> None:
    """Some settings change what a network computes from its weights, and none of their shapes."""
    then, now = (_network_settings(part, settings) for settings in (old.config, new))
    for section in [name for name in now if name in then]:
        theirs, ours = then[section], now[section]
        for key in ("layer_norm", "whiten", "feature_norm", "exact_inputs"):
            values = [
                task.has_picture if each.get(key, ...) is None else each.get(key) for each in (theirs, ours)
            ]
            if values[0] != values[1]:
                cause = f"the weights in {old.path} were trained with {json.dumps(theirs.get(key))}."
                raise ConfigError(f"{section}.{key}", f"{cause} {_REMEDY}")


def _network_settings(part: str, settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The sections of a config that shape the networks of one part, by their keys."""
    if part not in ("predictors", "modules"):
        return {"env": settings["env"], "controller": settings["controller"]}
    key, terms = "predictor" if part == "predictors" else "estimator", settings["curiosity"]
    return {"env": settings["env"]} | {f"curiosity.{at}.{key}": x.get(key, {}) for at, x in enumerate(terms)}


def _notes(terms: tuple[TermOptions, ...]) -> list[tuple]:
    """What each number that is stored with a step means."""
    stored = [terms[at] for at in Roles.of(terms).stored]
    return [(term.name, getattr(term, "mode", None), term.timing) for term in stored]


def _take_replay(old: Run, rows: list[int], config: AnyConfig, task: Task, agents: Agents) -> None:
    def refusal(cause: str) -> ConfigError:
        return ConfigError("init_from.parts", f"{cause} {_REMEDY}")

    checkpoint, rings = Checkpoints(old.path).newest(), agents.rings()
    replaying = rings and not any(name.startswith("rollout.") for name in rings)
    if not (
        config.agent == "neural" and checkpoint and replaying and rings.keys() <= checkpoint.layouts.keys()
    ):
        raise refusal(f"replay needs two neural runs that keep one, and a checkpoint in {old.path}.")
    if (notes := _notes(config.curiosity)) and notes != _notes(parse_terms(old.config["curiosity"])):
        raise refusal(
            "replay holds what the old run's paying terms noted, so it fits only the same terms, or none."
        )
    if checkpoint.section("recorder")["action_counts"].shape[1] > task.actions:
        raise refusal(f"replay holds actions that {config.env.id} lacks.")
    then, now = checkpoint.section("agents/episodic")["obs"], agents.state()["episodic"]["obs"]
    stored = {name: checkpoint.mapped(name) for name in rings}
    same_lengths = all(stored[name].shape[1] == ring.rows.shape[1] for name, ring in rings.items())
    if not same_lengths or (then.shape[1:], then.dtype) != (now.shape[1:], now.dtype):
        raise refusal(
            "replay needs the same observations, env.copies and controller.replay_size in both runs."
        )
    lanes = [row * task.copies + copy for row in rows for copy in range(task.copies)]
    for name, ring in rings.items():
        for lane, origin in zip(ring.rows, lanes, strict=True):
            # Notes come last in a row, so a run without any takes only the row's start.
            lane.copy_(torch.from_numpy(np.array(stored[name][origin, ..., : lane.shape[-1]])))
    agents.load({name: x[rows] for name, x in checkpoint.section("agents/ring_position").items()})
