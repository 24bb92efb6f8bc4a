"""Identifies the code that a run depends on, and compares it with a stored run's."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from deepcurio.analysis.run import Run, load_run
from deepcurio.environments.domain import Domain
from deepcurio.errors import ConfigError
from deepcurio.options import Options
from deepcurio.records.first_steps import probe_agent, probe_rules, probes_match, reproduces_first_steps
from deepcurio.records.revisions import revisions
from deepcurio.records.source_files import (
    MAIN,
    SourceFile,
    digest,
    find_source_files,
    get_imported_hash,
    is_shipped,
    read_script,
)
from deepcurio.registry import imported
from deepcurio.settings.config import AnyConfig
from deepcurio.storage.files import replacing

Paths = set[tuple[str, str]]
"""Pairs of a module and a name in it."""

BEHAVIOR = "the results of the first steps"
_AGENT_MODULES = {
    "neural": ["deepcurio.rewards.mix"],
    "tabular": ["deepcurio.tabular.agent", "deepcurio.tabular.methods"],
}
_IMPORT_PATH = re.compile(r"([A-Za-z_][\w.]*):([\w./-]+)")


@dataclass
class Code:
    own: dict[str, str]
    """Hashes of the user's modules and script, and of the weights that `init_from` names."""
    library: dict[str, str]
    """Hashes of shipped components, which can be edited in a checkout, and of the env's registration."""
    revisions: dict[str, int]
    files: dict[str, SourceFile] = field(repr=False)
    registered: EnvSpec = field(repr=False)
    script_names: set[str]
    """The globals of `__main__` that the run uses."""
    probe: dict[str, float]
    replay_domain: Domain | None
    """Set if the environment is the user's, so that a stored run's first actions must be replayed."""

    @classmethod
    def of(cls, config: AnyConfig, spec: EnvSpec, domain: Domain | None = None) -> Code:
        """Hash what the config and the registration name. With `domain`, behavior is compared too."""
        registered, env_paths, agent_paths = gymnasium.spec(spec.id), Paths(), Paths()
        library = {spec.id: _hash_registration(registered, env_paths)}
        for key, value in config:
            _hash_value(value, env_paths if key == "env" else agent_paths)
        paths = env_paths | agent_paths
        modules = [*_AGENT_MODULES[config.agent], *(module for module, _ in paths)]
        files, names = _find_files(modules, {name for module, name in paths if module == MAIN})
        library |= {name: file.hash for name, file in files.items() if is_shipped(name)}
        own = {MAIN: ""} if MAIN in modules else {}
        own |= {name: file.hash for name, file in files.items() if not is_shipped(name)}
        if config.init_from:
            with suppress(ConfigError):  # A run that has begun no longer needs its origin.
                weights = load_run(config.init_from.run).weights
                own["init_from"] = digest("".join(digest(array.tobytes()) for array in weights.values()))
        replay_domain = domain if own.keys() & dict(env_paths) else None
        probe = probe_rules(replay_domain) if replay_domain and replay_domain.rules else {}
        if domain and config.agent == "neural" and own.keys() & dict(agent_paths):
            probe |= probe_agent(config, domain)
        return cls(own, library, revisions(config, spec), files, registered, names, probe, replay_domain)

    @property
    def is_verifiable(self) -> bool:
        """False if a script or notebook defines or patches part of the code, which files cannot identify."""
        return MAIN not in self.own

    @property
    def facts(self) -> dict[str, Any]:
        """What run.json stores, at the start and at each resume."""
        hashes = {"code": self.own, "library_code": self.library}
        return hashes | {"revisions": self.revisions, "probe": self.probe}

    def find_changes(self, run: Run) -> list[str]:
        """Name what has changed since `run` last trained."""
        last = run.sittings[-1]
        if last["code"] is None and "assumed_code" not in run.info:
            return []
        stored, library = dict(last["code"] or run.info.get("assumed_code", {})), dict(last["library_code"])
        if "probe" not in last and self.own:  # Format 2 hashed the bytecode of scripts and entry points.
            library.pop(self.registered.id, None)
            copies = [x for x in _get_copy_directory(run.path, stored).glob("*.py") if x.stem not in stored]
            if not self.is_verifiable:
                stored[MAIN] = read_script(copies[0], self.script_names).hash if copies else self.own[MAIN]
        # A notebook's imports vary between sessions, so only the modules of both are compared.
        compared = [name for name in stored if name in self.own] if MAIN in stored else stored | self.own
        names = [name for name in {*compared, MAIN} if stored.get(name) != self.own.get(name)]
        names = [name for name in names if name != "init_from" or name in self.own]
        # Between releases, `revisions` distinguishes a change of results from a refactoring.
        is_same_release = "probe" in last and last["versions"]["deepcurio"] == version("deepcurio")
        for name, file_hash in library.items():
            if self.library.get(name, file_hash) != file_hash and (is_same_release or not is_shipped(name)):
                names.append(name)
        if names:
            return sorted(map(self._describe, names))
        if is_same_release and not probes_match(last["probe"], self.probe):
            return [BEHAVIOR]
        return (
            [BEHAVIOR] if self.replay_domain and not reproduces_first_steps(run, self.replay_domain) else []
        )

    def poolable_with(self, run: Run) -> bool:
        """Edits aside, whether seeds that are trained now sample the same method as those of `run`."""
        is_recorded = not self.own or all(each["code"] is not None for each in run.sittings)
        return is_recorded and all(each["revisions"] == self.revisions for each in run.sittings)

    def check_imported(self) -> None:
        """Python imports a module once, so after an edit the file no longer describes what would run."""
        for name, file in self.files.items():
            if name != MAIN and not is_shipped(name) and get_imported_hash(name, file) != file.hash:
                hint = "Restart Python, or reload it and the modules that use it with importlib.reload."
                raise ConfigError(file.path.name, f"it was edited after this process imported it. {hint}")

    def save(self, run_directory: Path) -> None:
        """Copy the user's files into a directory for this version, from which they can be imported."""
        for name, file in self.files.items():
            if not is_shipped(name):
                packages = name.split(".")[: None if file.path.stem == "__init__" else -1]
                directory = _get_copy_directory(run_directory, self.own).joinpath(*packages)
                directory.mkdir(parents=True, exist_ok=True)
                with replacing(directory / file.path.name) as copy:
                    copy.write(file.content)

    def _describe(self, name: str) -> str:
        if name in self.files:
            return str(self.files[name].path).removeprefix(f"{Path.cwd()}/")
        if name in self.library:
            return f"the registration of {name}"
        return {MAIN: "the script or notebook", "init_from": "the run that init_from names"}.get(name, name)


def _hash_registration(spec: EnvSpec, paths: Paths) -> str:
    factory = spec.entry_point
    factory = imported("env.id", factory, "'module:Class'") if isinstance(factory, str) else factory
    wrappers = [(wrapper.entry_point, wrapper.kwargs) for wrapper in spec.additional_wrappers]
    return _hash_value([factory, spec.kwargs, spec.max_episode_steps, wrappers], paths)


def _hash_value(value: Any, paths: Paths) -> str:
    """Hash plain data, and add the module and name of each definition that it refers to to `paths`."""
    match value:
        case type() | FunctionType() | BuiltinFunctionType():
            name, _, local_name = value.__qualname__.partition(".<locals>")
            paths.add((value.__module__, "" if local_name else name.partition(".")[0]))
            return value.__qualname__
        case Options():
            return _hash_value([getattr(value, "part", None), dict(value)], paths)
        case partial():
            return _hash_value([value.func, value.args, value.keywords], paths)
        case dict() | list() | tuple():
            items = value.items() if isinstance(value, dict) else value
            return digest(repr([_hash_value(item, paths) for item in items]))
        case np.ndarray():
            return digest(value.tobytes())
        case str() if path := _IMPORT_PATH.fullmatch(value):
            paths.add((path[1], path[2].partition(".")[0]))
    if isinstance(value, NoneType | int | float | str | bytes | np.generic | Enum | Path | range):
        return repr(value)
    paths.add((MAIN, ""))  # No file determines an instance's state, so it is as unverifiable as a script.
    return _hash_value(type(value), paths)


def _find_files(modules: list[str], names: set[str]) -> tuple[dict[str, SourceFile], set[str]]:
    """Return the source files, and `names` plus the globals through which a script can patch them."""
    script, files = vars(sys.modules[MAIN]), find_source_files(modules)
    origins = {name: x.__name__ for name, x in script.items() if isinstance(x, ModuleType)}
    origins |= {name: x.__module__ for name, x in script.items() if isinstance(x, type | FunctionType)}
    path = Path(script.get("__file__") or "")
    if not path.is_file():
        return find_source_files([*modules, *origins.values()]) if names else files, names
    if names := names | {
        name for name, module in origins.items() if module in files and not is_shipped(module)
    }:
        source = read_script(path, names)
        files = find_source_files(modules + source.imports) | ({MAIN: source} if source.hash else {})
    return files, names


def _get_copy_directory(run_directory: Path, hashes: dict[str, str]) -> Path:
    return run_directory / "code" / digest(repr(hashes))
