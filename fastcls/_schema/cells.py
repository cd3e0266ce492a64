"""What a table's cell holds: a number, a word or nothing. Files and DataFrames are read alike."""

import math
import re
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls._runtime import forks

MISSING = ("", "NA", "NaN", "n/a", "?")  # in any letter case
_MISSING_KEYS = {spelling.lower() for spelling in MISSING}
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_PLAIN_NUMBER = {
    mark: re.compile(rf"[-+]?(\d++([{mark}]\d*+)?|[{mark}]\d++)([eE][-+]?\d++)?") for mark in ".,"
}


class ColumnCells(NamedTuple):
    numbers: ndarray  # NaN where the cell is missing or a word
    words: ndarray | None  # of objects: None where the cell is no word. None if none is


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING_KEYS


def read_cell(cell: object, mark: str = ".") -> float | str:
    """A finite number with `mark` for decimals, NaN for a missing value, or else the word."""
    text = str(cell).strip()
    signed = text.replace("−", "-")
    if _PLAIN_NUMBER[mark].fullmatch(signed):
        number = float(signed.replace(",", "."))
        return number if math.isfinite(number) else text
    if is_missing(text):
        return math.nan
    return _TRUTH_VALUES.get(text.lower(), normalize("NFC", text))


def read_column(column: Any, mark: str = ".") -> ColumnCells:
    """From a pandas Series of any type. Each distinct cell is read once."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        if not np.isinf(numbers).any():
            return ColumnCells(numbers, None)
    codes, distinct = column.factorize()
    values = [read_cell(cell, mark) for cell in distinct.tolist()]
    values.append(math.nan)  # for the code −1, which pandas gives to its own missing values
    numbers = np.array([math.nan if isinstance(value, str) else value for value in values])
    words = [value if isinstance(value, str) else None for value in values]
    if not any(words):
        return ColumnCells(numbers[codes], None)
    return ColumnCells(numbers[codes], np.array(words, object)[codes])


def as_categories(cells: ColumnCells) -> Any:
    """A pandas Categorical of text. A number has one spelling, however it was typed or parsed."""
    with forks.importing():
        import pandas

    texts = np.full(len(cells.numbers), None) if cells.words is None else cells.words.copy()
    is_number = ~np.isnan(cells.numbers)
    distinct, codes = np.unique(cells.numbers[is_number], return_inverse=True)
    texts[is_number] = np.array([spell(number) for number in distinct.tolist()], object)[codes]
    return pandas.Categorical(texts)


def spell(value: object) -> str:
    """As text, in which a whole number has no decimals."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def folded(text: str) -> str:
    """The form in which names and categories are compared: without letter case or extra spaces."""
    return " ".join(normalize("NFC", text).casefold().split())


def vector_names(name: str, length: int) -> list[str]:
    """A column of vectors counts as one column for each entry."""
    return [f"{name}[{entry}]" for entry in range(length)]
