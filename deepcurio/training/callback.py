"""Hands each row of metrics to a function of the user's, which may stop the run by raising."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from deepcurio.agents.interface import Arrays
from deepcurio.records.run_folder import RunFolder
from deepcurio.training.stopping import Stop

if TYPE_CHECKING:
    import pandas as pd

Callback = Callable[[int, "pd.DataFrame"], object]
"""It takes the step, and the metrics with a row for each seed that has not failed."""


def tell(callback: Callback, folder: RunFolder, stop: Stop, step: int, metrics: Arrays) -> None:
    """What the callback raises is held back, as Ctrl-C is, until the run is saved."""
    import pandas as pd

    if not stop.asked:
        try:
            callback(step, pd.DataFrame(metrics, pd.Index(folder.seeds, name="seed"))[folder.sound])
        except Exception as error:
            stop.asked = error
