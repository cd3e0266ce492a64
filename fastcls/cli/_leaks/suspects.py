"""Looks for a table's features that say too much of the labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._schema.roles.association import Association
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.vocabulary import is_text
from fastcls.datasets import Dataset

_SEARCHED_CELLS = 2**22  # which take about half a second to sort
_FEWEST_SEARCHED_ROWS = 2000
_FEWEST_IDS = 20  # fewer values may each have one label because they are kinds
_SCATTERED = 0.6  # of the changes of label that chance would give, from one value to the next
_ALIKE = 0.25  # of a feature's variance, that is left among the rows of one id
_MOST_COMPARED = 20  # features


def giveaways(data: Dataset) -> list[str]:
    """Those that alone tell the label, the surest first."""
    association = Association(_codes(data.y_train), _most_rows(data))
    found = []
    for name, column, is_category in _columns(data):
        runs = association.of_categories(column) if is_category else association.of_numbers(column)
        if runs.gives_away:
            found.append((runs.changes, name))
    return [name for _, name in sorted(found)]


def hidden_ids(data: Dataset, copies: ndarray | None) -> Iterator[tuple[str, ndarray]]:
    """Those that act as ids whatever their names, each with a code for every row.

    Such a column has many values, and each has one label. If they are numbers, the labels do not
    follow their order. If they are categories, the rows of one are alike in their numbers too.
    """
    labels = _codes(data.y_train)
    if copies is not None:  # which share all their values
        labels[copies != np.arange(len(copies))] = -1
    association = Association(labels, _most_rows(data))
    for name, column, is_category in _columns(data):
        if not association.of_categories(column).gives_away:
            continue
        _, firsts = np.unique(column[association.rows], return_index=True)
        if len(firsts) < _FEWEST_IDS or Meaning(name).is_kind:
            continue
        if is_category:
            acts_as_id = _have_like_rows(data, column, association.rows)
        else:
            runs = Association(association.labels[firsts]).of_numbers(np.arange(len(firsts)))
            acts_as_id = runs.changes >= _SCATTERED * runs.expected
        if acts_as_id:
            is_gap = column < 0 if is_category else np.isnan(column)
            yield name, np.where(is_gap, -1, _codes(column))


def _have_like_rows(data: Dataset, codes: ndarray, rows: ndarray) -> bool:
    rows = rows[np.argsort(codes[rows], kind="stable")]
    are_pairs = np.diff(codes[rows]) == 0
    numbers = [column for _, column, is_category in _columns(data) if not is_category]
    are_alike = []
    for column in numbers[:_MOST_COMPARED]:
        values = np.nan_to_num(column[rows].astype(np.float64))
        are_alike.append(np.mean(np.diff(values)[are_pairs] ** 2) / 2 < _ALIKE * values.var())
    return bool(are_alike) and 2 * sum(are_alike) >= len(are_alike)


def _columns(data: Dataset) -> Iterator[tuple[str, ndarray, bool]]:
    """Each feature's name, its numbers or codes, and whether they are codes."""
    X = data.X_train
    for place, name in enumerate(data.feature_names or ()):
        column: Any = X[:, place] if isinstance(X, ndarray) else X[name]
        if is_text(column):
            continue
        is_category = column.dtype.name == "category"
        yield name, column.array.codes if is_category else np.asarray(column), is_category


def _codes(values: ndarray) -> ndarray:
    return np.unique(values, return_inverse=True)[1]


def _most_rows(data: Dataset) -> int:
    return max(_FEWEST_SEARCHED_ROWS, _SEARCHED_CELLS // data.X_train.shape[1])
