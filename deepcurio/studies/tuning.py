"""Chooses each method's settings from how its candidates did on the tuning seeds."""

from dataclasses import replace
from typing import Any

import numpy as np

from deepcurio.analysis.entry import Entry
from deepcurio.analysis.statistics import iqm
from deepcurio.studies.cells import Cell, described


def chosen(cell: Cell, trials: list[tuple[Cell, Entry]]) -> tuple[Cell, list[dict[str, Any]]]:
    """The cell with its best candidate's settings, and a row of the report for each candidate.

    Losing seeds counts first, so that no candidate wins by shedding its worst. Then the IQM decides, then
    the mean, and then the order in the file.
    """

    def rank(trial: tuple[Cell, Entry]) -> tuple[float, ...]:
        merits = trial[1].merits
        return (len(merits), float(iqm(merits)), merits.mean()) if len(merits) else (0,)

    best, _ = max(trials, key=rank)
    rows = [
        {"task": cell.task, "method": cell.method, "settings": described(candidate.tuned)}
        | {"seeds": len(entry.seeds), "scored": len(entry.merits), "chosen": candidate is best}
        | {"iqm": score if np.isfinite(score := float(iqm(entry.scores()))) else None}
        | {"policy": entry.describe_policy()}
        for candidate, entry in trials
    ]
    return replace(best, config=best.config.model_copy(update={"seeds": cell.config.seeds})), rows
