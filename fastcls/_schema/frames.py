"""Tables that are in memory: pandas' DataFrames, Arrow's tables, and arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.checks import check_shape
from fastcls._runtime import forks
from fastcls._schema.column import UNREADABLE
from fastcls._schema.names import vector_names
from fastcls._schema.table import Table, read_frame

SOURCE = "X"  # its name in messages


class Frame:
    """A table with its vectors spread over columns. Each column goes by its place."""

    def __init__(self, X: Any) -> None:
        with forks.importing():
            import pandas

        frame = _as_data_frame(X)
        self.is_numbered = list(frame.columns) == list(range(frame.shape[1]))  # as if unnamed
        self.is_array = not hasattr(X, "columns")
        self.names: list[str] = []
        self.vectors: dict[str, range] = {}
        self.unreadable: dict[int, str] = {}
        parts = []
        taken = 0  # of the frame's columns, into `parts`
        for at, (label, dtype) in enumerate(frame.dtypes.items()):
            place = len(self.names)
            nested = None if dtype.kind != "O" else _nested(frame.iloc[:, at])
            if nested is None or not nested.size:
                self.names.append(str(label))
                if nested is not None:
                    self.unreadable[place] = UNREADABLE
                continue
            self.vectors[str(label)] = range(place, place + nested.shape[1])
            self.names += vector_names(label, nested.shape[1])
            parts += [frame.iloc[:, taken:at], pandas.DataFrame(nested, frame.index)]
            taken = at + 1
        self.cells = pandas.concat([*parts, frame.iloc[:, taken:]], axis=1) if parts else frame

    @property
    def declared(self) -> list[int]:
        return [place for place, dtype in enumerate(self.cells.dtypes) if dtype.name == "category"]

    def table(self, places: Sequence[int], names: list[str]) -> Table:
        if unreadable := self.unreadable.keys() & places:
            name = self.names[min(unreadable)]
            raise ValueError(f"{SOURCE}: column {name!r} holds {UNREADABLE}, nor vectors.")
        is_whole = list(places) == list(range(len(self.names)))
        cells = self.cells if is_whole else self.cells.iloc[:, list(places)]
        return Table(SOURCE, names, cells.index, *read_frame(cells))


def _as_data_frame(X: Any) -> Any:
    import pandas

    if hasattr(X, "column_names") and hasattr(X, "to_pandas"):  # Arrow's
        X = X.to_pandas(integer_object_nulls=True)
    elif hasattr(X, "toarray"):
        X = X.toarray()
    elif not isinstance(X, pandas.DataFrame | ndarray):
        cells = np.asarray(X, object)
        X = pandas.DataFrame(cells, columns=X.columns) if hasattr(X, "columns") else cells
    check_shape(X.shape, SOURCE)
    if X.ndim > 2:
        raise ValueError(f"{SOURCE} must be a table of rows and columns, got shape {X.shape}.")
    frame = pandas.DataFrame(X)
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise ValueError("Complex data not supported: X must hold real numbers or text.")
    return frame


def _nested(column: Any) -> ndarray | None:
    """Its vectors as a matrix; an empty array if it holds other things than single values."""
    if column.dtype.name in ("category", "str", "string"):
        return None
    cells = column.tolist()
    if not any(
        issubclass(kind, list | ndarray | dict | set | bytes) for kind in set(map(type, cells))
    ):
        return None
    try:
        matrix = np.stack(cells)
    except (ValueError, TypeError):
        return np.empty(0)
    is_numeric = matrix.ndim == 2 and matrix.dtype.kind in "biuf"
    return matrix if is_numeric else np.empty(0)
