"""Reads a table's features as the training rows taught, and refuses one that says nothing."""

from typing import Any

import numpy as np

from fastcls._schema import categories, features, notation, vocabulary
from fastcls._schema.cells import CellError, Cells
from fastcls._schema.encoder import Encoder
from fastcls._schema.schema import Schema
from fastcls._schema.table import Table, quoted

_PLAUSIBLE = 1e-6  # the chance that the other rows are as the first, by the training rows' shares
_FLAG = 2  # categories, such as yes and no. A third is another spelling of one of them
_MOST_SHOWN = 3  # categories in a message
_ADVICE = "Correct it, or fit the model without it: --drop (drop= in Python)"


def read(table: Table, schema: Schema, reading: features.Reading) -> Any:
    """From a table of just the features: an array or, unless all are numbers, a DataFrame."""
    gaps = schema.gaps(reading.missing)
    encoder = schema.encoder
    marks = notation.Marks(reading.decimal, table.marks, table.delimiter)
    has_gaps = np.isnan(table.numbers.min(axis=0))
    changed = {}
    for place, name in enumerate(table.names):
        learned = schema.notations.get(name)
        with table.naming(place):
            if encoder and name in encoder.categories:
                known = set(encoder.categories[name])
                cells = table.column(place)
                column = categories.read(cells, gaps, known, schema.rounds_codes, reading.decimal)
                _check_categories(column, name, encoder)
                changed[place] = column
            elif encoder and name in encoder.vocabularies:
                changed[place] = vocabulary.read(table.column(place), gaps)
                _check_gaps(changed[place] == "", name, encoder)
            elif has_gaps[place] or gaps.numbers or (learned and learned.unit):
                changed[place] = _numbers(gaps.emptied(table.column(place)), learned, marks)
                _check_gaps(np.isnan(changed[place]), name, encoder)
    return features.assemble(table, list(range(len(table.names))), changed)


def _numbers(cells: Cells, learned: notation.Notation | None, marks: notation.Marks) -> Any:
    if learned is not None:
        return notation.read(cells, learned, marks.given)
    if cells.texts is None:
        return cells.numbers
    values, found = notation.learn(cells, marks, notation.NEW_ROWS_ADVICE)
    if found.unit:
        row = int(np.argmax(cells.texts.codes >= 0))
        raise CellError(
            row, f"has numbers in {found.unit!r}, and the model knows no unit. Remove it"
        )
    return values


def _check_gaps(is_gap: Any, name: str, encoder: Encoder | None) -> None:
    if encoder is None and is_gap.any():
        what = "is empty or missing, and this model fills no gaps. Fill it in or remove the row"
        raise CellError(int(is_gap.argmax()), what)
    if (
        encoder
        and is_gap.all()
        and not _is_plausible(encoder.gap_shares.get(name, 0.0), len(is_gap))
    ):
        raise CellError(None, f"is empty in every row. {_ADVICE}")


def _check_categories(column: Any, name: str, encoder: Encoder) -> None:
    is_gap = column.codes < 0
    _check_gaps(is_gap, name, encoder)
    known = [key for key in encoder.categories[name] if key != categories.GAP]
    if is_gap.all() or not set(known).isdisjoint(categories.keys_of(column)):
        return
    share = encoder.rare_shares.get(name, 0.0)
    if len(known) <= _FLAG or not _is_plausible(share, np.sum(~is_gap)):
        row = int(is_gap.argmin())
        some = ", ".join(map(quoted, known[:_MOST_SHOWN]))
        what = f"has {quoted(column[row])}, and no row has a category of the training rows"
        raise CellError(row, f"{what}, such as {some}. {_ADVICE}")


def _is_plausible(share: float, n_rows: int) -> bool:
    """One row may be so, as it may in any table; and a few may, if some training rows were."""
    return share ** (n_rows - 1) >= _PLAUSIBLE
