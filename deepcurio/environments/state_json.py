"""JSON for the values in an environment's `state_dict`. Unlike a pickle, it cannot name code."""

import json
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
import torch

_SCALAR_TYPES = type(None), bool, int, float, str
_COLLECTION_TYPES = tuple, set, frozenset
_MAPPING_TYPES = dict, OrderedDict, Counter
_DECODERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: kind for kind in _COLLECTION_TYPES},
    "dict": dict,
    "OrderedDict": OrderedDict,
    "Counter": lambda items: Counter(dict(items)),
    "deque": lambda arguments: deque(*arguments),
    "bytes": b64decode,
    "ndarray": lambda content: np.load(BytesIO(content), allow_pickle=False),
    "generic": lambda arguments: np.dtype(arguments[0]).type(arguments[1]),
    "Tensor": torch.from_numpy,
}


def encode_state(state: Any) -> str:
    """Raises `TypeError` for a value that `decode_state` would not return with the same type."""
    return json.dumps(_to_json_value(state), separators=(",", ":"))


def decode_state(text: str) -> Any:
    return json.loads(text, object_pairs_hook=lambda pairs: _DECODERS[pairs[0][0]](pairs[0][1]))


def _to_json_value(value: Any) -> Any:
    """A value that JSON lacks becomes `{key of _DECODERS: argument}`."""
    kind = type(value)
    if kind in _SCALAR_TYPES:
        return value
    if kind is list:
        return list(map(_to_json_value, value))
    if kind in _COLLECTION_TYPES:
        return {kind.__name__: list(map(_to_json_value, value))}
    if kind in _MAPPING_TYPES:
        return {kind.__name__: [list(map(_to_json_value, item)) for item in value.items()]}
    if kind is deque:
        return {"deque": _to_json_value([list(value), value.maxlen])}
    if kind is bytes:
        return {"bytes": b64encode(value).decode()}
    if kind is np.ndarray and not value.dtype.hasobject:
        np.save(buffer := BytesIO(), value)
        return {"ndarray": _to_json_value(buffer.getvalue())}
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return {"generic": [value.dtype.char, value.item()]}
    if kind is torch.Tensor:
        return {"Tensor": _to_json_value(value.numpy(force=True))}
    raise TypeError(f"it contains a value of type {kind.__name__}")
