"""Tells a header from a first row of data, which must never be taken for one."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from fastcls._schema.gaps import Gaps
from fastcls._schema.roles.dates import is_date
from fastcls._schema.spelling import read_number

NO_HEADER = "If it has no header, say so with --no-header (header=False in Python)"
_MOST_COLUMNS = 200  # that are looked at
_FEW_ROWS = 10  # that show what a column is like
_FEWEST_NUMBERED = 4  # columns named 0, 1, 2, 3, which are then pandas' own names
_LIKELY = 0.05  # that a row of data has only words that no other row has
_GAPS = Gaps(None)
_DIGITS = re.compile(r"\d+")


def looks_like_data(row: list[str], below: list[list[str]]) -> bool:
    """By each cell's vote: a word above numbers is a name, and one that is like its column is not.

    A name that recurs, as `spam` does among `spam` and `ham`, is outvoted.
    """
    others = [other for other in below if other[: len(row)] != row]
    cells, columns = _some_columns(row, others)
    if _is_numbered(row) and not all(map(_fits_among, cells, columns)):
        cells = ["" if cell.isdecimal() else cell for cell in cells]
    return sum(map(_vote, cells, columns)) > 0


def may_be_words_of_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether new words are so common in every column that a row of them shows no header."""
    cells, columns = _some_columns(row, below)
    if not all(cells) or any(map(_vote, cells, columns)):
        return False
    return math.prod(map(_chance_of_a_new_word, columns)) > _LIKELY


def _some_columns(row: list[str], below: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    places = range(0, len(row), 1 + len(row) // _MOST_COLUMNS)
    return [row[at] for at in places], [[other[at] for other in below] for at in places]


def _is_numbered(row: list[str]) -> bool:
    numbers = [cell for cell in row if cell.isdecimal()]
    return len(numbers) >= _FEWEST_NUMBERED and numbers == list(map(str, range(len(numbers))))


def _fits_among(cell: str, column: Sequence[str]) -> bool:
    """As one of its values, or as a whole number among whole numbers of its size."""
    if cell in column:
        return True
    whole = [float(other) for other in column if other.removeprefix("-").isdecimal()]
    if not cell.isdecimal() or 2 * len(whole) <= len(column):
        return False
    return min(whole) - 1 <= float(cell) <= max(whole) + 1


def _chance_of_a_new_word(column: Sequence[str]) -> float:
    """Good and Turing's estimate: the share of the cells, with the new one, that occur once."""
    n_once = list(Counter(column).values()).count(1)
    return (n_once + 1) / (len(column) + 1)


def _vote(cell: str, column: Sequence[str]) -> int:
    """1 for data, −1 for a name, and 0 if it may be either."""
    if not cell:
        return 0
    gaps = _GAPS.among_numbers([cell, *column])
    filled = [other for other in column if other not in gaps][:_FEW_ROWS]
    if not filled:
        return 0
    if cell in column or (cell in gaps and not cell.isalpha()):  # Na is sodium
        return 1
    for is_value in read_number, is_date:
        if 2 * sum(bool(is_value(other)) for other in filled) > len(filled):
            if cell in gaps:
                return 0
            return 1 if is_value(cell) else -1
    shape = _DIGITS.sub("0", cell)
    is_a_code_like_them = shape != cell and all(_DIGITS.sub("0", each) == shape for each in filled)
    return int(is_a_code_like_them)
