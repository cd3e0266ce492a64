"""Python values as JSON, with their arrays set aside. Nothing in a file can name code to run."""

from inspect import signature
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array
from sklearn import model_selection

_SPLITTERS = {
    name: getattr(model_selection, name)
    for name in (
        "GroupKFold", "GroupShuffleSplit", "KFold", "LeaveOneGroupOut", "LeaveOneOut",
        "LeavePGroupsOut", "LeavePOut", "PredefinedSplit", "RepeatedKFold",
        "RepeatedStratifiedKFold", "ShuffleSplit", "StratifiedGroupKFold", "StratifiedKFold",
        "StratifiedShuffleSplit", "TimeSeriesSplit",
    )
}  # fmt: skip


def encode(value: Any, arrays: dict[str, ndarray]) -> Any:
    """JSON for the value. An object has one key, which says what it stands for."""
    match value:
        case np.generic():
            return encode(value.item(), arrays)
        case None | bool() | int() | str():
            return value
        case float():
            return value if np.isfinite(value) else {"float": str(value)}
        case list() | range():
            return [encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": encode(list(value), arrays)}
        case dict():
            return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
        case ndarray() if value.dtype.kind in "OT":  # NumPy would pickle both
            return {"objects": encode(value.tolist(), arrays)}
        case ndarray():
            name = f"array_{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        case csr_array():
            parts = [value.data, value.indices, value.indptr, value.shape[1]]
            return {"csr": encode(parts, arrays)}
        case np.random.RandomState():
            return {"random_state": encode(value.get_state(), arrays)}
    if (kind := type(value)) in _SPLITTERS.values():
        known = vars(value) | getattr(value, "cvargs", {})
        arguments = {name: known[name] for name in signature(kind).parameters}
        return {"splitter": [kind.__name__, encode(arguments, arrays)]}
    raise TypeError(f"a model file cannot hold a {kind.__name__}")


def decode(value: Any, arrays: Any) -> Any:
    match value:
        case list():
            return [decode(item, arrays) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case {"dict": pairs}:
            return dict(decode(pairs, arrays))
        case {"objects": items}:
            return np.array(decode(items, arrays), object)
        case {"array": name}:
            return arrays[name]
        case {"csr": parts}:
            data, indices, indptr, width = decode(parts, arrays)
            return csr_array((data, indices, indptr), (len(indptr) - 1, width))
        case {"random_state": state}:
            random_state = np.random.RandomState()
            random_state.set_state(decode(state, arrays))
            return random_state
        case {"splitter": [name, arguments]}:
            return _SPLITTERS[name](**decode(arguments, arrays))
        case dict():
            raise ValueError(f"unknown kind of value {list(value)}")
    return value
