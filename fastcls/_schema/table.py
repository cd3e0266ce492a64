"""The cells of a table's candidate features, from a file or from a DataFrame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import EXACT_INTEGERS, CellError, Cells, Texts, read_column

_SHOWN = 40  # characters of a cell in a message


@dataclass(frozen=True)
class Table:
    source: object  # its name in messages
    names: list[str]
    rows: Sequence[Any] | ndarray  # each row's number in the file, or its label in the DataFrame
    numbers: ndarray  # (rows, columns). NaN where a cell is empty or text
    texts: dict[int, Texts]  # of the columns that have any
    delimiter: str = ""  # of a text file
    mark: str = ""  # of decimals, if the file shows which. `numbers` were parsed with it

    @property
    def marks(self) -> set[str]:
        return {self.mark} if self.mark else set()

    def column(self, place: int) -> Cells:
        return Cells(self.numbers[:, place], self.texts.get(place))

    @contextmanager
    def naming(self, place: int) -> Iterator[None]:
        """Say where a fault of this column's cells lies."""
        try:
            yield
        except CellError as error:
            row = "" if error.row is None else f"row {self.rows[error.row]}, "
            column = f"column {self.names[place]!r}"
            raise ValueError(f"{self.source}: {row}{column} {error.what}.") from None


def quoted(cell: str) -> str:
    return repr(cell[:_SHOWN])


def read_frame(frame: Any) -> tuple[ndarray, dict[int, Texts]]:
    """A table's `numbers` and `texts`. Columns of plain finite numbers are taken all at once."""
    is_plain = np.array([isinstance(t, np.dtype) and t.kind in "iuf" for t in frame.dtypes])
    if is_plain.all():
        numbers = frame.to_numpy()
    else:
        numbers = np.zeros(frame.shape)
        numbers[:, is_plain] = frame.loc[:, is_plain].to_numpy(np.float64)
    low, high = extremes(numbers)
    is_plain &= ~(np.maximum(-low, high) >= EXACT_INTEGERS)
    if is_plain.all():
        return numbers, {}
    numbers = np.require(
        numbers, np.float64, ["OWNDATA", "WRITEABLE"]
    )  # pandas may have lent its own
    texts = {}
    for place in np.flatnonzero(~is_plain).tolist():
        numbers[:, place], its_texts = read_column(frame.iloc[:, place])
        if its_texts is not None:
            texts[place] = its_texts
    return numbers, texts


def extremes(numbers: ndarray) -> tuple[ndarray, ndarray]:
    """Of each column, gaps aside."""
    return np.fmin.reduce(numbers).astype(np.float64), np.fmax.reduce(numbers).astype(np.float64)
