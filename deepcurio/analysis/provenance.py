"""The code that runs ran: the user's files, the revisions of our parts, and our release."""

from collections.abc import Iterable, Iterator
from typing import Any

from deepcurio.analysis.entry import Entry
from deepcurio.analysis.run import Run

NOT_RECORDED = "not recorded"
MOST_NAMED = 3


def continuations(run: Run) -> list[str]:
    """A clause for each time that another release took the run over."""
    clauses, release = [], run.info["versions"]["deepcurio"]
    for resume in run.info["resumes"]:
        before, release = release, resume["versions"]["deepcurio"]
        if release != before:
            clauses.append(
                f"was trained by deepcurio {before} up to step {resume['step']:,}, and continued by {release}"
            )
    return clauses


def code_cautions(entries: list[Entry]) -> list[str]:
    """A sentence for each way in which the compared runs' code is, or may be, not the same."""
    continued: dict[str, list[Entry]] = {}
    for entry in entries:
        for clause in dict.fromkeys(clause for run in entry.runs for clause in continuations(run)):
            continued.setdefault(clause, []).append(entry)
    changed = [f"{named(group)} {clause}." for clause, group in continued.items()]
    return [*_mixed_versions(entries), *_unrecorded(entries), *changed]


def named(entries: Iterable[Entry]) -> str:
    return listed([f"{entry.method} on {entry.task}" for entry in entries])


def listed(names: list[str], most: int = MOST_NAMED) -> str:
    return "; ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _mixed_versions(entries: list[Entry]) -> Iterator[str]:
    sittings = [[sitting for run in entry.runs for sitting in run.sittings] for entry in entries]
    revised = {name for own in sittings for sitting in own for name in sitting["revisions"]}
    users: dict[tuple[str, ...], dict[Any, dict[int, Entry]]] = {}
    for place, (entry, own) in enumerate(zip(entries, sittings, strict=True)):
        for sitting in own:
            for thing, version in _versions(sitting, entry.config, revised):
                users.setdefault(thing, {}).setdefault(version, {})[place] = entry
    for (key, *_), versions in users.items():
        if len(versions) > 1:
            uses = [f"{version!s:.12} ({named(group.values())})" for version, group in versions.items()]
            yield f"{key} ran in {len(uses):,} different versions: {listed(uses)}."


def _versions(
    sitting: dict[str, Any], config: dict[str, Any], revised: set[str]
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each file or part, as its key and what else two uses must share to be comparable, with its version."""
    texts = set(_texts(config))
    # A script's fingerprint covers only what the run takes from it.
    taken = sorted(text for text in texts if text.startswith("__main__:"))
    scopes = {
        "__main__": [config["env"]["id"], *taken],
        "init_from": [str((config.get("init_from") or {}).get("run"))],
    }
    for name, fingerprint in (sitting["code"] or {}).items():
        yield (f"code.{name}", *scopes.get(name, ())), fingerprint
    for name, fingerprint in sitting["library_code"].items():
        # Our files can be edited in a checkout. Between releases, the revisions tell what matters.
        release = sitting["versions"]["deepcurio"] if name.startswith("deepcurio") else ""
        yield (f"code.{name}", release), fingerprint
    # A run lists only the parts that had been revised by its time.
    texts |= {f"{config['agent']} agent", *(f"env.{key}" for key, value in config["env"].items() if value)}
    for name, revision in (dict.fromkeys(sorted(revised & texts), 1) | sitting["revisions"]).items():
        yield (f"revisions.{name}",), revision


def _texts(settings: Any) -> Iterator[str]:
    """Among them are the names of all the parts that a config uses."""
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, dict | list):
        values = (
            [x for key, x in settings.items() if key != "label"] if isinstance(settings, dict) else settings
        )
        for value in values:
            yield from _texts(value)


def _unrecorded(entries: list[Entry]) -> Iterator[str]:
    """Beside runs that know their code, those that do not cannot be shown to have run the same."""
    known = [(entry, [run.info["code"] is not None for run in entry.runs]) for entry in entries]
    lacking = [entry for entry, runs in known if not all(runs)]
    if lacking and any(any(runs) for _, runs in known):
        yield f"The code of {named(lacking)} is {NOT_RECORDED}, so it may differ from that of the other runs."
