"""Brings what earlier releases wrote to today's form. Nothing else knows how they differed."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Section = dict[str, Any]

FORMAT = 3
"""Of run directories, their checkpoints and studies."""
_RELEASES = "0.3", "0.4", "0.5"
CURRENT_DEFAULTS = _RELEASES[-1]
"""`defaults` in run.json and study.json names the release whose defaults fill in the user's config."""


def _has_keys(*keys: str) -> Callable[[Section], bool]:
    return lambda section: section.keys() >= set(keys)


def _has_uncompared_levels(section: Section) -> bool:
    """Release 0.4 compared evaluation levels with the pool only in MiniGrid's own tasks, except WFC."""
    is_env = _has_keys("wrappers", "frame_stack")(section)
    return is_env and bool(section.get("levels")) and not re.match("BabyAI-|MiniGrid-(?!WFC)", section["id"])


FORMER_DEFAULTS: list[tuple[str, Callable[[Section], bool], Section]] = [
    ("0.3", _has_keys("wrappers", "frame_stack"), {"exact_inputs": False}),
    ("0.3", _has_keys("episodes", "max_steps"), {"max_steps": 1000, "policy": "greedy"}),
    ("0.3", _has_keys("hidden", "bias", "zero_output"), {"layer_norm": None}),
    ("0.3", lambda x: "inverse_share" in x and x["features"] == "inverse", {"forward_loss": "mean"}),
    ("0.3", _has_keys("inverse_share"), {"forward_loss": "sum", "feature_norm": False}),
    ("0.3", _has_keys("inverse_share", "members"), {"drop": 0.0}),
    ("0.3", lambda x: _has_keys("lag", "feature_size", "mode")(x) and "features" not in x, {"whiten": False}),
    ("0.4", _has_keys("wrappers", "frame_stack"), {"mission": True}),
    ("0.4", _has_uncompared_levels, {"compare_levels": False}),
    ("0.4", _has_keys("episodes", "max_steps"), {"policy": "no_circles", "ties": "random"}),
    ("0.4", _has_keys("scale", "timing"), {"center": False}),
    ("0.4", _has_keys("scale", "timing", "memory", "resolution"), {"memory": 1024}),
    ("0.4", _has_keys("scale", "timing", "memory", "kernel_width"), {"memory": 1024}),
]
"""Each row: the last release with these defaults, a test for the config section, and the defaults.

A new key needs a row too, if its default changes results. Rows are in release order, and the first match of a
key applies. A section is identified by keys that it had then, since a user's component may subclass ours.
"""

_ENV_SINCE_0_2: dict[str, Any] = {"workers": 0, "time_limit": None, "action_repeat": 1, "pixels": False}
_ENV_SINCE_0_2 |= {"wrappers": [], "resize": None, "greyscale": False, "noisy_tv": None, "frame_stack": 1}
_ENV_SINCE_0_2 |= {"clip_rewards": False}
_TRAINING_KEYS = {"optimiser", "learning_rate", "max_grad_norm", "learn_from", "lag"}
_NETWORK_KEYS = {"encoder", "hidden", "bias", "layer_norm", "zero_output"}
_IGNORED = dict.fromkeys(("gwr", "gaussian", "incremental_pca"), _TRAINING_KEYS)
_IGNORED |= dict.fromkeys(("counter", "none", "event_model"), _TRAINING_KEYS | _NETWORK_KEYS)
"""The keys that a predictor used to accept and ignore. `event_model` reads them in its mode `network`."""
_UNTRAINED_DEFAULTS = {
    **dict.fromkeys(("constant", "episodic_count"), "none"),
    **dict.fromkeys(("familiarity", "information_gain", "surprise", "uncertainty"), "event_model"),
    **dict.fromkeys(("habituation", "wundt"), "gwr"),
    "count": "counter",
    "novelty": "gaussian",
}
"""The modules whose default predictor is one of those."""
_LOOKUP = re.compile(r"controller\.\w+\.network\.(layers\.)?0\.weight")

_RENAMED = {
    r"^(sources\..*\.moments)\.covariance$": r"\1.variance",
    r"^(sources|terms)\.": r"curiosity.\1.",
    r"^replay\.": "controller.replay.",
}
"""The names of saved tensors, as patterns and what takes their place."""
_DROPPED = re.compile(r"terms\.\d+\.module\.generator")
_KINDS = {
    r"^controller\.replay\.": "ring_position",
    r"\.optimiser\.": "optimiser",
    r"\.clock$": "clock",
    r"^(obs|action|cell|value)$": "episodic",
}


def get_former_release(info: dict[str, Any]) -> str | None:
    """Return the earlier release whose defaults a migrated run.json or study.json keeps, if there is one."""
    return info["defaults"] if info["defaults"] != CURRENT_DEFAULTS else None


def migrated_info(info: dict[str, Any]) -> dict[str, Any]:
    """The content of run.json."""
    if info["format"] == 1:
        unrecorded: dict[str, Any] = {"code": None, "library_code": {}, "revisions": {}}
        resumes = [unrecorded | {"device": info["device"]} | each for each in info.get("resumes", ())]
        info = unrecorded | {"checkpoint_step": info["steps"]} | info
        return info | {"defaults": "0.3", "resumes": resumes}
    info = {"defaults": "0.4"} | info
    return info | {"settings": fill_former_defaults(info["settings"], info["defaults"])}


def migrated_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """The content of study.json."""
    if manifest["format"] == 1:
        runs = {name: migrated_config(config) for name, config in manifest["runs"].items()}
        return manifest | {"runs": runs, "defaults": "0.3"}
    release = manifest.get("defaults") or "0.4"
    runs = {name: fill_former_defaults(config, release) for name, config in manifest["runs"].items()}
    return manifest | {"runs": runs, "defaults": release}


def migrated_config(config: dict[str, Any], weights: Callable[[], Arrays] = dict) -> dict[str, Any]:
    """The settings that a run or a study of format 1 saved. `weights` reads those of the run."""
    env = _ENV_SINCE_0_2 | config["env"]
    if config["agent"] == "neural":
        # Release 0.1.0 flattened every observation but a discrete one, which its first layer looked up.
        if "frame_stack" not in config["env"] and not any(map(_LOOKUP.fullmatch, weights())):
            env["wrappers"] = [{"name": "gymnasium.wrappers:FlattenObservation", "kwargs": {}}]
        config = config | {"controller": {"name": "dqn"} | config["controller"]}
    return fill_former_defaults(config | {"env": env}, "0.3")


def migrated_weights(weights: Arrays) -> Arrays:
    """The content of weights.npz. It has no format of its own, but today's names match no old one."""
    return {_renamed(name): array for name, array in weights.items() if not _DROPPED.fullmatch(name)}


def migrated_checkpoint(facts: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The content of a checkpoint's state.npz."""
    if "format" not in facts:
        facts, arrays = _migrate_format_1_checkpoint(facts, arrays)
    if facts.get("format", 1) < 3:
        arrays = _add_reachable_cells(_migrate_restore_points(arrays))
    return facts, arrays


def _add_reachable_cells(arrays: Arrays) -> Arrays:
    """MiniGrid's compiled rules now save this count. With 0, the episode logs no coverage."""
    if not {"environments/state/view", "environments/state/held"} <= arrays.keys():
        return arrays
    groups = "environments/state", "environments/starts"
    return {f"{group}/reachable_cells": np.zeros_like(arrays[f"{group}/cell"]) for group in groups} | arrays


def _migrate_restore_points(arrays: Arrays) -> Arrays:
    """Formats 1 and 2: keep Atari's seeds, and drop object snapshots, so that all actions are replayed."""
    if "environments/span" not in arrays:  # An environment with `Rules` saved its state.
        return arrays
    legacy_keys = {f"environments/{name}" for name in ("bookmarks", "snapshots", "obstacle", "quiet")}
    points = []
    if "environments/quiet" in arrays:  # Only ale-py's vector environment wrote this key.
        steps, sizes = arrays["environments/bookmarks"]
        seeds = np.split(arrays["environments/snapshots"], sizes.cumsum()[:-1])
        for step, seed in zip(steps.tolist(), seeds, strict=True):
            points.append([step, str(int.from_bytes(seed.tobytes())) if seed.size else ""])
    return {key: array for key, array in arrays.items() if key not in legacy_keys} | {
        "environments/restore_points": np.array(json.dumps(points).encode()),
        # Format 1 never reseeded Atari, so reseeding starts after its last step.
        "environments/reseed_after": arrays.get("environments/quiet", arrays["environments/span"][1]),
        "environments/initial_checksum": np.array(0),  # Read only with a state saved at the first step.
        "environments/shared_counters": np.array(b"[]"),
    }


def _migrate_format_1_checkpoint(facts: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    agents = {key.removeprefix("agents/"): x for key, x in arrays.items() if key.startswith("agents/")}
    tagged = {key: x for key, x in arrays.items() if not key.startswith("agents/")}
    for name, array in migrated_weights(agents).items():
        kind = next((kind for pattern, kind in _KINDS.items() if re.search(pattern, name)), "learned")
        tagged[f"agents/{kind}/{name}"] = array
    tagged["agents/clock/controller.steps"] = np.full(len(agents["action"]), facts["step"])
    return facts | {"rings": _ring_layouts(facts["sizes"], agents)}, tagged


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = re.sub(old, new, name)
    return name


def _ring_layouts(sizes: dict[str, int], agents: Arrays) -> dict[str, tuple[list[int], str]]:
    """Format 1 kept only the files' sizes. That of `actions` is all that is needed of it."""
    layouts = {"actions": ([sizes["actions"]], "uint8")}
    if "replay.slots" in sizes:
        obs, number = agents["obs"], agents["value"].dtype
        lanes = math.prod(obs.shape[:2])
        length = sizes["replay.slots"] // (4 * lanes)
        numbers = sizes["replay.numbers"] // (lanes * length * number.itemsize)
        single = sizes["replay.frames"] == obs.nbytes * (length + 1)
        depth, frame = (1, obs.shape[2:]) if single else (obs.shape[2], obs.shape[3:])
        layouts["replay.frames"] = [lanes, length + depth, *frame], obs.dtype.name
        layouts["replay.slots"] = [lanes, length], "int32"
        layouts["replay.codes"] = [lanes, length, 4], "int16"
        layouts["replay.numbers"] = [lanes, length, numbers], number.name
    return layouts


def fill_former_defaults(settings: Any, release: str, explicit: Any = None) -> Any:
    """Return `settings` with the defaults of `release` for the keys that `explicit` lacks.

    `settings` is a complete config, or a part of one. `explicit` holds the keys that the user set, and
    defaults to all of `settings`, as for a stored config.
    """
    explicit = settings if explicit is None else explicit
    if isinstance(settings, list | tuple):
        pairs = zip(settings, explicit or settings, strict=True)
        return [fill_former_defaults(item, release, explicit_item) for item, explicit_item in pairs]
    if not isinstance(settings, dict) or release == CURRENT_DEFAULTS:
        return settings
    section = {
        key: value if key == "kwargs" else fill_former_defaults(value, release, explicit.get(key, {}))
        for key, value in _without_ignored(settings).items()
    }
    for last_release, matches, defaults in reversed(FORMER_DEFAULTS):
        if _RELEASES.index(release) <= _RELEASES.index(last_release) and matches(settings):
            section |= {key: value for key, value in defaults.items() if key not in explicit}
    return _migrate_atari_time_limit(section) if "frame_stack" in section else section


def _migrate_atari_time_limit(env: Section) -> Section:
    """Up to release 0.4, `max_episode_steps` counted frames on Atari screens. `time_limit` overrides it."""
    kwargs = env.get("kwargs") or {}
    is_atari = re.search(r"\bALE/|NoFrameskip-v", str(env.get("id"))) and kwargs.get("obs_type") != "ram"
    if not (is_atari and kwargs.get("max_episode_steps")) or env.get("time_limit"):
        return env
    frames_per_step = env.get("action_repeat") or kwargs.get("frameskip", 4)
    return env | {"time_limit": math.ceil(kwargs["max_episode_steps"] / frames_per_step)}


def _without_ignored(section: dict[str, Any], default_name: str = "") -> dict[str, Any]:
    name = str(section.get("name", default_name))
    ignored = _IGNORED.get(name, set()) if section.get("mode") != "network" else set()
    return {key: value for key, value in section.items() if key not in ignored}


def with_former_terms(terms: Any) -> Any:
    """`curiosity` as a user writes it, with the default modes and predictors that it had in release 0.3."""
    if isinstance(terms, list | tuple):
        return list(map(with_former_terms, terms))
    term = {"name": terms} if isinstance(terms, str) else terms
    if not isinstance(term, dict):
        return terms
    if isinstance(term.get("times"), dict):
        term = term | {"times": with_former_terms(term["times"])}
    own = term.get("predictor") or {}
    if not isinstance(own := {"name": own} if isinstance(own, str) else own, dict):
        return term
    if term.get("name") in ("learning_progress", "ude"):
        term, own = {"mode": "windowed"} | term, {"name": "value"} | own
    if term.get("name") == "e3b" and ":" not in str(own.get("name")):
        own = {"feature_norm": False} | own
    return term | {"predictor": _without_ignored(own, _UNTRAINED_DEFAULTS.get(str(term.get("name")), ""))}


def info_in_checkpoint(facts: dict[str, Any]) -> dict[str, Any]:
    """The content of run.json as of a checkpoint. One of format 1 holds only a part of it."""
    unknown = {"format": 1, "device": "unknown", "continuing": False, "training_seconds": 0.0, "commit": None}
    unknown |= {
        "versions": {"deepcurio": "0.3.0 or earlier"},
        "failed_seeds": facts["folder"]["failed_seeds"],
    }
    return facts["folder"].get("info", unknown) | {"status": "interrupted", "steps": facts["step"]}
