"""The settings in which compared runs differ."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from deepcurio.analysis.entry import Entry, by_task
from deepcurio.analysis.provenance import NOT_RECORDED

ABSENT = "—"
ALL_METHODS = "(all)"
MOST_WITH_BLANKS = 40
"""Among more, a setting that one lacks gets no row: with a key for each, the table would be square."""
Settings = dict[str, str]


def flattened(configs: Sequence[dict[Any, Any]], prefix: str = "") -> list[Settings]:
    """Each config's settings as text, under the keys by which a command line would override them.

    What is a mapping in one config and a value in another stays whole, so that both stand under one key.
    """
    holders: dict[Any, list[int]] = {}
    for place, config in enumerate(configs):
        for key in config:
            holders.setdefault(key, []).append(place)
    flat: list[Settings] = [{} for _ in configs]
    for key, places in holders.items():
        values, name = [configs[place][key] for place in places], f"{prefix}{key}"
        if name == "curiosity":
            numbered = any(len(terms) > 1 for terms in values)
            values = [terms[0] if terms and not numbered else dict(enumerate(terms)) for terms in values]
        if all(isinstance(value, dict) for value in values):
            found = flattened(values, f"{name}.")
        else:
            found = [{name: _text(value)} for value in values]
        for place, settings in zip(places, found, strict=True):
            flat[place] |= settings
    return flat


def varying(settings: Sequence[Settings]) -> list[str]:
    counts = Counter(pair for each in settings for pair in each.items())
    return list(dict.fromkeys(key for (key, _), count in counts.items() if count < len(settings)))


def differences(entries: list[Entry]) -> pd.DataFrame:
    """What differs among each task's methods, and then what is alike within each task but not among them."""
    configs = zip(entries, flattened([entry.config for entry in entries]), strict=True)
    settings = {(entry.task, entry.method): config | _facts(entry) for entry, config in configs}
    rows: list[tuple[str, str, str, str]] = []
    common = {}
    for task, group in by_task(entries).items():
        methods = {entry.method: settings[task, entry.method] for entry in group}
        rows += [(task, *cell) for cell in _cells(methods, _worth_listing(list(methods.values())))]
        common[task] = methods[group[0].method] | dict.fromkeys(varying(list(methods.values())), "varies")
    rows += [(task, ALL_METHODS, *cell) for task, *cell in _cells(common, varying(list(common.values())))]  # type: ignore[misc]
    return pd.DataFrame(rows, columns=["task", "method", "key", "value"])


def spans(seeds: Iterable[int]) -> str:
    """0-3, 7"""
    runs = [list(run) for _, run in groupby(enumerate(sorted(seeds)), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0][1]}" + f"-{run[-1][1]}" * (len(run) > 1) for run in runs)


def _text(value: Any, nested: bool = False) -> str:
    """Values that differ read differently: 1 and "1", or [0, 2] and (0, 2)."""
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{key}: {_text(each, True)}" for key, each in value.items())) + "}"
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{_text(value.tolist())}"
    if isinstance(value, list | tuple):
        items = ", ".join(_text(each, True) for each in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, str) and not (nested or re.fullmatch(r"true|false|null|[-+.\de]+|[\[({].*", value)):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def _cells(settings: dict[str, Settings], keys: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """The name, key and value of each cell of a table."""
    for key in keys:
        kind = key.partition(".")[0]
        for name, each in settings.items():
            if key in each:
                yield name, key, each[key]
            elif len(settings) <= MOST_WITH_BLANKS:
                yield name, key, NOT_RECORDED if each.get(kind) == NOT_RECORDED else ABSENT


def _worth_listing(settings: list[Settings]) -> Iterator[str]:
    """A method without a term lacks every key of it. The term's name and weight say so well enough."""
    among_holders: dict[str, set[str]] = {}
    for key in varying(settings):
        if match := re.match(r"curiosity\.(\d+\.)?(?!\d|name$|weight)", key):
            term = match[0]
            if term not in among_holders:
                among_holders[term] = set(varying([each for each in settings if f"{term}name" in each]))
            if key not in among_holders[term]:
                continue
        yield key


def _facts(entry: Entry) -> Settings:
    """What the runs made of `auto`, how far they go, and the code that they ran."""
    facts: list[dict[str, Any]] = []
    for run in entry.runs:
        if run.info["steps"] > entry.config["steps"] and run.config["steps"] > entry.config["steps"]:
            facts.append({"steps": run.config["steps"]})  # Someone has extended a study's run by hand.
        if entry.config.get("precision") == "auto":
            facts.append({"precision": run.config["precision"]})
        for sitting in run.sittings:
            facts.append({"device": sitting["device"], "commit": sitting["commit"]})
            for kind in ("versions", "code", "revisions"):
                if kind != "versions" and sitting["code"] is None:
                    facts.append({kind: NOT_RECORDED})
                else:
                    facts.append({f"{kind}.{name}": version for name, version in sitting[kind].items()})
    values: dict[str, set[str]] = {"seeds": {spans(entry.seeds)}}
    for key, value in (pair for fact in facts for pair in fact.items()):
        values.setdefault(key, set()).add("null" if value is None else str(value))
    return {key: ", ".join(sorted(texts)) for key, texts in values.items()}
