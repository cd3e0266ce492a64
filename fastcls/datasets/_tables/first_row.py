"""Tells a header from a first row of data, which must never be taken for one."""

import re
from collections.abc import Sequence

from fastcls._schema.dates import is_date
from fastcls._schema.gaps import Gaps
from fastcls._schema.spelling import read_number

NO_HEADER = "If it has no header, say so with --no-header (header=False in Python)"
_MOST_COLUMNS = 200  # that are looked at
_FEW_ROWS = 10  # that show what a column is like
_FEWEST_NUMBERED = 4  # columns named 0, 1, 2, 3, which are then pandas' own names
_GAPS = Gaps(None)
_DIGITS = re.compile(r"\d+")


def looks_like_data(row: list[str], below: list[list[str]]) -> bool:
    """By each cell's vote: a word above numbers is a name, and one that is like its column is not.

    A name that recurs, as `spam` does among `spam` and `ham`, is outvoted.
    """
    others = [other for other in below if other[: len(row)] != row]
    numbered = [cell for cell in row if cell.isdecimal()]
    if len(numbered) >= _FEWEST_NUMBERED and numbered == list(map(str, range(len(numbered)))):
        row = ["" if cell.isdecimal() else cell for cell in row]
    step = 1 + len(row) // _MOST_COLUMNS
    columns = ([other[place] for other in others] for place in range(0, len(row), step))
    return sum(map(_vote, row[::step], columns)) > 0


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
