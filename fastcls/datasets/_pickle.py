"""Unpickles a dict of plain values and integer arrays, and runs nothing that the file names."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import check_size

_ARRAY_PARTS = ("_reconstruct", "_frombuffer", "ndarray", "dtype")


class _Call:
    """Records a call to NumPy. The real one would allocate any size, or trust raw pointers."""

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # Python 3's bytes, in protocol 2
            return lambda text, _: text.encode("latin-1")
        if re.match(r"numpy\b", module) and name in _ARRAY_PARTS:
            return _Call
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, and only arrays are admitted")


def read_dict(path: Path) -> dict[str, Any]:
    check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        try:
            items = _Unpickler(file, encoding="bytes").load().items()
            return {_text(k): _array(v) if isinstance(v, _Call) else v for k, v in items}
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise ValueError(f"{path} is damaged or not a CIFAR pickle: {error}.") from None


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def _array(call: _Call) -> ndarray:
    if hasattr(call, "state"):
        _, shape, dtype, fortran, data = call.state
        order = "F" if fortran else "C"
    else:  # protocol 5
        data, dtype, shape, order = call.args
    code = _text(dtype.state[1]) + _text(dtype.args[0])
    if not re.fullmatch("[<>|][iu][1248]", code):
        raise ValueError(f"it holds an array of type {code}, not of integers")
    return np.frombuffer(data, code).reshape(shape, order="F" if order == "F" else "C")
