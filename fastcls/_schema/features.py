"""Gives each column of training rows its role, and reads the features by their roles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from fastcls._runtime import forks
from fastcls._schema import categories, notation, vocabulary
from fastcls._schema.cells import CellError, Cells
from fastcls._schema.column import ROW_NUMBERS, Column
from fastcls._schema.gaps import Gaps
from fastcls._schema.roles import dates
from fastcls._schema.roles.association import Association
from fastcls._schema.roles.kinds import Setting, judge
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.spelling import OTHER_MARK, read_number
from fastcls._schema.table import Table, extremes

_MOST_DATES = 12  # columns of a table
_HELD = {"number": "numbers", "category": "categories", "text": "text"}  # by a column of each role


@dataclass(frozen=True)
class Reading:
    """What the user says of the cells."""

    missing: Sequence[str] | None = None  # the words for a gap, in place of the usual ones
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None and self.decimal not in OTHER_MARK:
            raise ValueError(f"The decimal mark must be '.' or ',', got {self.decimal!r}.")


class Wishes(NamedTuple):
    """The columns whose roles are given, by their places."""

    numbers: Collection[int] = ()
    categorical: Collection[int] = ()
    text: Collection[int] = ()
    declared: Collection[int] = ()  # stored as categories, which ids and dates may be too

    @classmethod
    def among(cls, candidates: list[int], *sets: Collection[int]) -> Self:
        """From places in a wider table, of which these columns were read."""
        return cls(*({at for at, place in enumerate(candidates) if place in each} for each in sets))


class Features(NamedTuple):
    columns: list[Column]  # one for each of the table's
    rows: Any  # an array or, with categories, text or gaps, a DataFrame


def learn(table: Table, wishes: Wishes, reading: Reading, labels: ndarray | None) -> Features:
    """`labels` are codes, −1 for a row without one."""
    gaps = Gaps(reading.missing)
    cells = [gaps.emptied(table.column(place)) for place in range(len(table.names))]
    if gaps.numbers:
        table = replace(table, numbers=np.column_stack([each.numbers for each in cells]))
    ranges = np.column_stack(extremes(table.numbers))
    columns = _judge_all(table, cells, wishes, ranges, labels)
    of_numbers = [each for each, column in zip(cells, columns) if column.role == "number"]
    marks = notation.Marks(reading.decimal, table.marks | _shown_marks(of_numbers), table.delimiter)
    parsed_with = reading.decimal or table.mark or marks.usual

    changed = {}
    for place, column in enumerate(columns):
        learned = None
        with table.naming(place):
            if column.role == "category":
                changed[place] = categories.learn(table.column(place), gaps, parsed_with)
            elif column.role == "text":
                changed[place] = vocabulary.read(cells[place], gaps)
            elif column.role == "number" and cells[place].texts is not None:
                changed[place], learned = notation.learn(cells[place], marks)
            elif column.role == "number":
                low, high = ranges[place].tolist()
                learned = notation.of_numbers(cells[place].numbers, low, high, parsed_with)
        columns[place] = column._replace(notation=learned)
    used = [place for place, column in enumerate(columns) if column.is_feature]
    return Features(columns, assemble(table, used, changed))


def assemble(table: Table, used: list[int], changed: dict[int, Any]) -> Any:
    """These columns as they were stored or, where they are in `changed`, as they are there."""
    with forks.importing():
        import pandas

    if all(column.dtype.kind != "O" for column in changed.values()):
        numbers = table.numbers
        if changed or len(used) < numbers.shape[1]:
            numbers = numbers.take(used, axis=1)
        if changed:
            numbers = numbers.astype(np.float64, copy=False)
            for place, column in zip(np.searchsorted(used, list(changed)), changed.values()):
                numbers[:, place] = column
        if not np.isnan(numbers.min()):
            return numbers
    columns = {}
    for place in used:
        column = changed[place] if place in changed else table.numbers[:, place]
        dtype = column.dtype if column.dtype.kind == "O" else np.float64
        columns[table.names[place]] = pandas.Series(column, dtype=dtype)
    return pandas.DataFrame(columns)


def _judge_all(
    table: Table, cells: list[Cells], wishes: Wishes, ranges: ndarray, labels: ndarray | None
) -> list[Column]:
    are_many_large = bool(np.sum(ranges[:, 0] >= dates.LARGE) > _MOST_DATES)
    tells_labels = partial(_tells_labels, labels)
    given = {"number": wishes.numbers, "category": wishes.categorical, "text": wishes.text}
    columns = []
    for place, (name, (low, high)) in enumerate(zip(table.names, ranges.tolist())):
        is_declared = place in wishes.declared
        setting = Setting(name, place == 0, is_declared, low, high, are_many_large, tells_labels)
        roles = [role for role, places in given.items() if place in places]
        with table.naming(place):
            if len(roles) > 1:
                raise CellError(None, "cannot hold both {} and {}".format(*map(_HELD.get, roles)))
            columns.append(Column(name, roles[0]) if roles else judge(cells[place], setting))
    if all(column.role == "unused" for column in columns):
        return _last_resort(table, columns)
    return columns


def _tells_labels(labels: ndarray | None, column: ndarray) -> bool:
    if labels is None:
        return True
    return Association(np.where(np.isnan(column), -1, labels)).of_numbers(column).is_significant


def _last_resort(table: Table, columns: list[Column]) -> list[Column]:
    """With nothing else, numbers that count were meant as features, unless their name denies it."""
    kept = []
    for column in columns:
        meaning = Meaning(column.name)
        counts = column.remark == ROW_NUMBERS and not (meaning.is_counter or meaning.is_index)
        kept.append(Column(column.name, "number") if counts else column)
    if kept == columns:
        raise ValueError(
            f"{table.source} has no column of numbers, categories or text: {columns[0].name!r} is "
            f"left out ({columns[0].remark}). Keep a column with --number, --categorical or --text "
            "(numbers=, categorical= or text= in Python)."
        )
    return kept


def _shown_marks(columns: list[Cells]) -> set[str]:
    some = (
        text
        for cells in columns
        if cells.texts
        for text in cells.texts.distinct[cells.texts.sample]
    )
    return notation.shown_marks(map(read_number, some))
