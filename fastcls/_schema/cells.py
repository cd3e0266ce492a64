"""A column's cells as they were stored: numbers, or text that is yet to be read."""

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy import ndarray

EXACT_INTEGERS = 2**53  # below this, float64 holds every whole number
_SAMPLE = 1000  # texts


class Texts(NamedTuple):
    """Each different text is held, and later read, once."""

    codes: ndarray  # each row's place in `distinct`, or −1 if it has no text
    distinct: list[str]

    @property
    def counts(self) -> ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @property
    def sample(self) -> slice:
        """Enough of the different texts to show what the others are like."""
        return slice(None, None, 1 + len(self.distinct) // _SAMPLE)

    def spread(self, values: Any, otherwise: Any, dtype: Any = None) -> ndarray:
        """For each row, the value of its text."""
        return np.append(np.asarray(values, dtype), otherwise)[self.codes]

    def of_rows(self, rows: ndarray | slice) -> "Texts":
        return Texts(self.codes[rows], self.distinct)

    def first_row(self, places: Sequence[int]) -> int:
        """That has one of these texts."""
        return int(np.isin(self.codes, places).argmax())

    def text_at(self, row: int) -> str:
        return self.distinct[self.codes[row]]

    def without(self, unwanted: set[str]) -> "Texts":
        if not unwanted:
            return self
        is_kept = np.array([text not in unwanted for text in self.distinct], bool)
        codes = self.spread(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)
        return Texts(codes, [text for text in self.distinct if text not in unwanted])


class Cells(NamedTuple):
    numbers: ndarray  # NaN where the cell is empty or text
    texts: Texts | None  # None if no cell is

    def as_texts(self) -> Texts:
        """With the numbers spelled."""
        is_number = ~np.isnan(self.numbers)
        texts = self.texts or Texts(np.full(len(is_number), -1), [])
        numbers, places = np.unique(self.numbers[is_number], return_inverse=True)
        codes = texts.codes.copy()
        codes[is_number] = len(texts.distinct) + places
        return Texts(codes, [*texts.distinct, *map(spell, numbers.tolist())])

    def is_majority(self, share: float) -> bool:
        """Whether this share of the cells with text is most of those that are not empty."""
        n_texts = self.texts.counts.sum() if self.texts else 0
        return bool(2 * share * n_texts > n_texts + np.sum(~np.isnan(self.numbers)))


class CellError(ValueError):
    """What is wrong with a column, for a caller that knows the table's and the column's names."""

    def __init__(self, row: int | None, what: str) -> None:
        self.row = row  # of the cell that shows it
        self.what = what


def read_column(column: Any) -> Cells:
    """From a pandas Series of any type. What float64 cannot hold is kept as text."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        limit = math.inf if column.dtype.kind == "f" else EXACT_INTEGERS
        if not (abs(numbers) >= limit).any():
            return Cells(numbers, None)
    codes, distinct = column.factorize()
    if distinct.dtype.kind in "mM":
        distinct = distinct.astype(str)
    cells = distinct.tolist()
    if distinct.inferred_type == "string":
        return Cells(np.full(len(codes), np.nan), Texts(codes, list(map(str.strip, cells))))
    values = np.array([*map(_as_float, cells), math.nan])  # a missing cell has the code −1
    is_text = np.isnan(values[:-1])
    if not is_text.any():
        return Cells(values[codes], None)
    places = np.append(np.where(is_text, np.cumsum(is_text) - 1, -1), -1)
    texts = [str(cell).strip() for cell, wanted in zip(cells, is_text) if wanted]
    return Cells(values[codes], Texts(places[codes], texts))


def _as_float(cell: object) -> float:
    if not isinstance(cell, Real | Decimal | np.bool_):
        return math.nan
    limit = EXACT_INTEGERS if isinstance(cell, Integral | Decimal) else math.inf
    return float(cell) if -limit < cell < limit else math.nan  # type: ignore[operator]


def as_texts(column: Any) -> Texts:
    """Every cell of a pandas Series as text, as labels and ids are kept."""
    codes, distinct = column.factorize()
    if distinct.inferred_type == "string":
        return Texts(codes, list(map(str.strip, distinct.tolist())))
    return Texts(codes, [spell(cell).strip() for cell in distinct.tolist()])


def spell(value: object) -> str:
    """As text. A whole number has no decimals, and a float32 none that it was not given."""
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():
        return str(int(value))
    if abs(value) < EXACT_INTEGERS and float(np.float32(value)) == value:
        return str(float(str(np.float32(value))))
    return str(value)


def folded(text: str) -> str:
    """The form in which names and categories are compared: without letter case or extra spaces."""
    return " ".join(normalize("NFC", text).casefold().split())
