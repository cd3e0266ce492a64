"""What is known of a table before its cells are read, and how its first rows show it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from fastcls._schema.names import names_by_position
from fastcls._schema.spelling import read_number
from fastcls.datasets._request import Request
from fastcls.datasets._tables.first_row import NO_HEADER, looks_like_data

SAMPLE = 100  # rows
TOTAL = re.compile(r"(grand )?totals?:?|(sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    path: Path
    names: list[str]
    row: int | None = None  # in which we found the names, unless the format states them
    sample: list[list[str]] = field(default_factory=list)  # the first rows of data
    first_row: int = 1  # of the data
    notes: tuple[str, ...] = ()
    vectors: dict[str, range] = field(default_factory=dict)  # the columns that each one became
    unreadable: dict[int, str] = field(default_factory=dict)  # and what they hold
    categorical: list[int] = field(default_factory=list)  # the columns that the format calls so
    index: list[int] = field(default_factory=list)  # the columns that name the rows
    strings: list[int] = field(default_factory=list)  # that are text, even if it is all digits
    class_names: dict[int, tuple[str, ...]] = field(default_factory=dict)  # of columns of codes
    is_reordered: bool = False  # so that its last column was not the writer's last

    def fault(self, row: int, place: int, what: str) -> ValueError:
        column = repr(self.names[place]) if self.names[place] else place + 1
        return ValueError(f"{self.path}: row {row}, column {column} {what}.")

    def repeated(self, row: int) -> ValueError:
        return ValueError(f"{self.path}: row {row} repeats the header. Remove it. {NO_HEADER}.")

    def check_totals(
        self, row: int, last: list[str], column: Callable[[int, str], Iterable[str]]
    ) -> None:
        """The word may stand in any column, and the labels' cell may hold their sum.

        `column` gives those cells of a column that may equal a word.
        """
        for place, cell in enumerate(last[: len(self.names)]):
            if TOTAL.fullmatch(cell) and list(column(place, cell)).count(cell) == 1:
                raise self.fault(row, place, f"has {cell!r}. Remove the row of totals")


def find_header(path: Path, numbers: list[int], rows: list[list[str]], request: Request) -> Header:
    """From the first rows that are not blank, padded to one width, and their numbers."""
    if len(rows) < (2 if request.header else 1):
        raise ValueError(f"{path} has no data: it needs a header and at least one row below it.")
    start = _find_names(rows) if request.header else _find_data(rows)
    notes = (f"Skipped the title above row {numbers[start]}.",) if start else ()
    if request.header:
        names = rows[start][: filled_width(rows[start])]
        return Header(path, names, numbers[start], rows[start + 1 :], numbers[start] + 1, notes)
    width = max(map(filled_width, rows[start:]))
    names = [str(number + 1) for number in range(width)]
    if request.schema and request.schema.column_orders:
        names = names_by_position(path, width, request.schema.column_orders)
    return Header(path, names, None, rows[start:], numbers[start], notes)


def filled_width(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=1)


def _find_names(rows: list[list[str]]) -> int:
    """The first row that fills the columns which the data fills. A title leaves some blank."""
    if all(rows[0]):
        return 0
    filled = [{place for place, cell in enumerate(row) if cell} for row in rows]
    data = filled[len(rows) // 2 :]
    used = {place for place, count in Counter(chain(*data)).items() if 2 * count > len(data)}
    # A header may leave the first column blank, over an index.
    named = used - {min(used, default=0)}
    start = next((i for i, row in enumerate(filled[:-1]) if named <= row), 0)
    above_is_mostly_filled = start > 0 and 2 * len(filled[start - 1]) > len(used)
    if above_is_mostly_filled and looks_like_data(rows[start], rows[start + 1 :]):
        return start - 1  # a header that lacks a name
    return start


def _find_data(rows: list[list[str]]) -> int:
    """The first row that is no title: a lone text above rows of three cells or more."""
    if max(map(filled_width, rows)) < 3:
        return 0
    firsts = Counter(row[0] for row in rows)
    return next(
        i for i, row in enumerate(rows) if any(row[1:]) or read_number(row[0]) or firsts[row[0]] > 1
    )
