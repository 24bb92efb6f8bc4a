"""Which folder a run goes to, and whether it may go on from what is there."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import torch

from deepcurio.analysis.run import Run, load_run
from deepcurio.errors import ConfigError
from deepcurio.records.code import Code
from deepcurio.records.run_folder import write_info
from deepcurio.records.source_files import digest
from deepcurio.settings.config import AnyConfig
from deepcurio.settings.config_file import load_config
from deepcurio.storage.checkpoints import Checkpoints
from deepcurio.storage.locks import LOCK_FILES, claiming
from deepcurio.storage.migration import get_former_release, info_in_checkpoint

_LOG = logging.getLogger("deepcurio")
UNVERIFIABLE = (
    "Code in a script or notebook cannot be verified, so {path} is not reused. To reuse it, pass it as `out`."
)
_AUTOMATIC = {"precision": "auto", "execution": "auto", "threads": None}


def default_name(config: AnyConfig) -> str:
    """`ENV-HASH`. The hash covers what differs from the defaults, so that a new option leaves it as it is."""
    chosen = config.model_dump(mode="json", exclude={"steps"}, exclude_unset=True, exclude_defaults=True)
    for term in chosen.get("curiosity", ()):
        if term.get("center"):  # The default `null` resolves to this, so a complete config has it set.
            del term["center"]
    text = json.dumps([config.agent, _pruned(chosen)], sort_keys=True)
    return re.sub(r"[^\w.]+", "-", config.env.id) + f"-{digest(text)[:10]}"


def default_folder(name: str, config: AnyConfig, code: Code, same_code: bool) -> Path:
    """Of `runs/NAME`, `runs/NAME-2`, …, the one that holds this run, or else the first that is free."""
    numbered = {int(path.name.removeprefix(name)[1:] or 1): path for path in _namesakes(name)}
    fitting, edits, unverified = [], [], None
    for number, path in sorted(numbered.items()):
        with suppress(ConfigError):  # It holds other settings, or more steps.
            if not holds_run(path):
                return path
            if release := get_former_release((run := load_run(path)).info):
                _LOG.warning(f"{path} has the defaults of release {release}, and resumes only with --out.")
                continue
            continued(run, config)
            if not (code.is_verifiable or same_code):
                unverified = path
                continue
            edits = code.find_changes(run)
            if (same_code or not edits) and run.info["revisions"] == code.revisions:
                fitting.append((not edits, run.config["steps"], number))
    if fitting:
        return numbered[max(fitting)[-1]]
    if unverified:
        _LOG.warning(UNVERIFIABLE.format(path=unverified))
    if edits:
        _LOG.warning(f"Changed since the last run: {', '.join(edits)}. So this is a new run.")
    number = next(number for number in count(1) if number not in numbered)
    return Path("runs", f"{name}-{number}" if number > 1 else name)


def holds_run(path: Path) -> bool:
    """Whether a run has begun here. It restores a lost run.json, and refuses a folder of other files."""
    names = {file.name for file in path.iterdir()} if path.is_dir() else set()
    steps = _steps_done(path / "run.json")
    if steps is None and "config.yaml" in names and (checkpoint := Checkpoints(path).newest()):
        with claiming(path):
            write_info(path, info_in_checkpoint(checkpoint.facts))
        _LOG.warning(f"{path}/run.json was missing or damaged, and is restored from the checkpoint.")
        return True
    if steps is not None and "config.yaml" in names:
        return True
    if (steps != 0 and names - {*LOCK_FILES, "run.tmp"}) or path.is_file():
        raise ConfigError(
            "--out", f"{path} holds something that is no run, and is never overwritten. Name a new folder."
        )
    return False


def set_aside(path: Path) -> None:
    """Rename a folder to the first free one of `NAME.old1`, `NAME.old2`, …"""
    with claiming(path):  # Refuses one that is in use.
        path = path.resolve()
        if Path.cwd().is_relative_to(path):
            raise ConfigError("--fresh", f"{path} holds the current folder, and cannot be moved. Leave it.")
    names = (path.with_name(f"{path.name}.old{number}") for number in count(1))
    _LOG.warning(f"The old folder is kept as {path.rename(next(x for x in names if not x.exists()))}.")
    path.mkdir()


def continued(run: Run, asked: AnyConfig) -> AnyConfig:
    """`asked`, with the run's automatic choices. Only how it runs may differ, and `steps` upwards."""
    saved = load_config(run.config)
    choices = {
        key: getattr(saved, key, auto) for key, auto in _AUTOMATIC.items() if getattr(asked, key, ...) == auto
    }
    if choices.get("precision") == "float64":  # `auto` never chooses it.
        del choices["precision"]
    if asked.device == "auto" and (saved.device == "cpu" or torch.cuda.is_available()):
        choices["device"] = saved.device.partition(":")[0]
    asked = asked.model_copy(update=choices)
    free = asked.model_dump(include={"device", "execution"})
    before = saved.model_copy(update=free | {"steps": max(saved.steps, asked.steps)})
    for key, old, new in _differences(before.model_dump(mode="json"), asked.model_dump(mode="json")):
        cause = f"the run in {run.path} has {json.dumps(old):.80}, not {json.dumps(new):.80}"
        remedy = "Set it back, start again with --fresh, or name another folder with --out."
        raise ConfigError(key, f"{cause}, and only a higher `steps` may differ. {remedy}")
    return asked


def check_code(run: Run, code: Code, same_code: bool) -> None:
    """Refuse a run whose code has been edited, unless the user says that the edits change nothing."""
    edits = code.find_changes(run)
    if edits and not same_code:
        remedy = "Start again with --fresh, which keeps the old run. If no result changes, add --same-code."
        raise ConfigError(", ".join(edits), f"changed since the run in {run.path} was trained. {remedy}")
    accept_code(run, code, edits)


def accept_code(run: Run, code: Code, edits: list[str]) -> None:
    """Record that `code` is the run's, despite `edits` or although the run has no record of its code."""
    if run.sittings[-1]["code"] is None and run.info.get("assumed_code", {}) != code.own:
        _LOG.warning(f"{run.path} has no record of its code. Yours is taken to be unchanged since it ran.")
        run.info["assumed_code"] = code.own
    elif edits:
        for sitting in [each for each in run.sittings if each["code"] is not None]:
            sitting.setdefault("same_as_code", []).append(sitting["code"])
            sitting |= {"code": code.own, "library_code": code.library, "probe": code.probe}
    else:
        return
    code.save(run.path)
    write_info(run.path, run.info)


def _namesakes(name: str) -> list[Path]:
    return [
        path for path in Path("runs").glob(f"{name}*") if re.fullmatch(r"(-\d+)?", path.name[len(name) :])
    ]


def _pruned(settings: Any) -> Any:
    """Without the sections in which nothing is set."""
    if isinstance(settings, list):
        return list(map(_pruned, settings))
    if not isinstance(settings, dict):
        return settings
    kept = {key: _pruned(value) for key, value in settings.items()}
    return {key: value for key, value in kept.items() if value != {}}


def _steps_done(file: Path) -> int | None:
    """None unless the file is a run.json of ours."""
    try:
        info = json.loads(file.read_bytes())
        return info["steps"] if {"format", "status"} <= info.keys() else None
    except OSError, ValueError, AttributeError, KeyError:
        return None


def _differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old | new, key=lambda key: key not in ("agent", "id", "name", "mode")):
            if key in old and key in new:
                yield from _differences(old[key], new[key], (*path, key))
            else:
                yield ".".join([*path, key]), old.get(key, "nothing"), new.get(key, "nothing")
    elif path == ("curiosity",) and len(old) == len(new):
        for at, terms in enumerate(zip(old, new, strict=True)):
            yield from _differences(*terms, (*path, str(at)) if len(old) > 1 else path)
    elif json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True):
        yield ".".join(path), old, new
