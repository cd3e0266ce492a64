"""Makes a Dataset of a table's cells."""

from typing import Any

import numpy as np

from fastcls._schema.cells import as_categories
from fastcls.datasets._checks import as_strings
from fastcls.datasets._dataset import NO_LABELS, Column, Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables.gather import Cells
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.kinds import FORMATTED_NUMBER, judge
from fastcls.datasets._tables.labels import read_labels
from fastcls.datasets._tables.layout import GROUPED
from fastcls.datasets._tables.roles import Roles

_SHOWN = 40  # characters of a cell in a message


def assemble(header: Header, roles: Roles, cells: Cells, request: Request) -> Dataset:
    notes = list(header.notes)
    judged = _judge_features(header, roles, cells, request)
    if all(column.role == "unused" for column in judged):
        judged = _last_resort(header, cells, judged, notes)
    _check_numbers(header, roles, cells, judged, request)
    X = _features(cells, judged)
    y = NO_LABELS
    ids = None if roles.id is None else as_strings(cells.texts[roles.id])
    if request.needs_labels and roles.target is not None:
        y, is_labelled, remarks = read_labels(header, roles.target, cells.texts[roles.target])
        notes += remarks
        if not is_labelled.all():
            X = X[is_labelled]
            ids = None if ids is None else ids[is_labelled]
    n_blank = cells.rows[-1] - cells.rows[0] + 1 - len(cells.rows)
    if n_blank and not request.needs_labels:
        notes.append(f"Blank rows get no prediction: {n_blank:,} of them.")
    return Dataset(
        X,
        y,
        feature_names=[column.name for column in judged if column.role != "unused"],
        target=None if roles.target is None else header.names[roles.target],
        ids_train=ids,
        columns=_describe(header, roles, judged),
        notes=tuple(notes),
        n_unlabelled=len(cells.rows) - len(X),
    )


def _judge_features(header: Header, roles: Roles, cells: Cells, request: Request) -> list[Column]:
    in_vectors = set().union(*header.vectors.values())
    judged = []
    for feature, place in enumerate(roles.features):
        name = request.columns[feature] if request.columns else header.names[place]
        if place in roles.categorical:
            judged.append(Column(name, "category"))
        elif request.columns is not None or not request.needs_labels or place in in_vectors:
            judged.append(Column(name, "number"))
        else:
            judged.append(judge(name, cells.column(feature)))
    return judged


def _last_resort(
    header: Header, cells: Cells, judged: list[Column], notes: list[str]
) -> list[Column]:
    """If there is nothing else, numbers that look like row numbers were meant as features."""
    has_numbers = np.isfinite(cells.numbers).all(axis=0)
    if not has_numbers.any():
        raise ValueError(
            f"{header.path} has no column of numbers or of categories: {judged[0].name!r} is left "
            f"out ({judged[0].remark}). Turn text into features first, or use --categorical."
        )
    notes.append("The only features look like row numbers, which say nothing about new rows.")
    return [Column(c.name, "number") if kept else c for c, kept in zip(judged, has_numbers)]


def _check_numbers(
    header: Header, roles: Roles, cells: Cells, judged: list[Column], request: Request
) -> None:
    """Refuse the first cell that is no number, in a column of numbers."""
    faults = []
    for feature, column in enumerate(judged):
        if column.role != "number":
            continue
        if feature in cells.words:
            row, word = next(pair for pair in enumerate(cells.words[feature]) if pair[1])
            faults.append((row, feature, _bad_number(word, cells.mark, request)))
        elif not request.allows_gaps and (gaps := np.isnan(cells.numbers[:, feature])).any():
            what = "is empty or missing, and this model fills no gaps. Fill it in or remove the row"
            faults.append((int(gaps.argmax()), feature, what))
    if faults:
        row, feature, what = min(faults)
        raise header.fault(cells.rows[row], roles.features[feature], what)


def _bad_number(word: str, mark: str, request: Request) -> str:
    if GROUPED.fullmatch(word):
        return (
            f"has {word!r}, which may mark decimals or thousands. "
            f"Save numbers without thousands separators, and with {mark!r} for decimals"
        )
    advice = "Correct the cell or empty it"
    if FORMATTED_NUMBER.fullmatch(word) and "inf" not in word.lower():
        advice = "Save numbers without units or thousands separators, and with one decimal mark"
    if request.needs_labels and request.columns is None:
        advice += ", or give the column to --categorical or --drop"
    what = f"has {word[:_SHOWN]!r}, which is not a plain finite number with {mark!r} for decimals"
    return f"{what}. {advice}"


def _features(cells: Cells, judged: list[Column]) -> Any:
    """An array, unless there are categories or gaps."""
    import pandas

    is_number = np.array([column.role == "number" for column in judged])
    numbers = cells.numbers if is_number.all() else cells.numbers.compress(is_number, axis=1)
    has_categories = any(column.role == "category" for column in judged)
    if not has_categories and not np.isnan(numbers.min()):
        return numbers
    table = {}
    for feature, column in enumerate(judged):
        if column.role == "category":
            table[column.name] = as_categories(cells.column(feature))
        elif column.role == "number":
            table[column.name] = cells.numbers[:, feature].astype(np.float64)
    return pandas.DataFrame(table)


def _describe(header: Header, roles: Roles, judged: list[Column]) -> tuple[Column, ...]:
    """Every column of the file, in its order."""
    described = {}
    for place, name in enumerate(header.names):
        remark = "dropped" if place in roles.dropped else header.unreadable.get(place, "")
        described[place] = Column(name, "unused", remark)
    described |= dict(zip(roles.features, judged))
    for place in roles.texts:
        described[place] = Column(header.names[place], "id" if place == roles.id else "target")
    for name, places in header.vectors.items():
        described[places[0]] = described[places[0]]._replace(name=name, length=len(places))
        for place in places[1:]:
            del described[place]
    return tuple(described.values())
