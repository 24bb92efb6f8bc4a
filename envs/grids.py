"""What our grid worlds share."""

from typing import Any

import numpy as np

from .rules import Array


def grid_metadata(reachable: np.ndarray, starts: np.ndarray, landmarks: dict[str, Any]) -> dict[str, Any]:
    """`reachable` marks the cells that a step can end in, and `starts` those in which one can begin.

    The state's entry `cell` is each copy's place, as an index into the flattened grid. `landmarks` has such
    indices by name.
    """
    survey = [{"cell": cell} for cell in np.flatnonzero(starts).tolist()]
    return {"grid": reachable, "survey": survey, "landmarks": landmarks}


def enlarged(xp: Any, pictures: Array, factor: int) -> Array:
    return xp.repeat(xp.repeat(pictures, factor, axis=2), factor, axis=1)
