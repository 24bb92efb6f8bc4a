"""Finds the keys over whose numbers a comparison varies, from names such as `RND, curiosity.weight=0.1`."""

import re

import pandas as pd

from deepcurio.analysis.labels import parts

SETTING = re.compile(r"([\w.]+)=(-?\d+\.?\d*(?:e[-+]?\d+)?)")


def sweeps(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each key with several numbers, the rows with the number as `value`, and taken out of the names.

    Rows without the key have no value, and stay if their task has a row with it.
    """
    found = {}
    for column in ("method", "task"):
        numbers = {name: _numbers(name) for name in scores[column].unique()}
        for key in dict.fromkeys(key for own in numbers.values() for key in own):
            values = scores[column].map({name: own[key] for name, own in numbers.items() if key in own})
            rest = {name: _without(name, key, column) for name in numbers}
            rows = scores.assign(**{"value": values, column: scores[column].map(rest)})
            if rows.groupby(["task", "method"])["value"].nunique().max() > 1:
                found[key] = rows[rows["task"].isin(rows.loc[values.notna(), "task"])]
    return found


def _numbers(name: str) -> dict[str, float]:
    return {setting[1]: float(setting[2]) for setting in map(SETTING.fullmatch, parts(name)) if setting}


def _without(name: str, key: str, column: str) -> str:
    rest = [part for part in parts(name) if key not in _numbers(part)]
    return ", ".join(rest) or {"method": "base", "task": ""}[column]
