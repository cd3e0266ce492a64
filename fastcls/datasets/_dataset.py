"""What every reader returns."""

from dataclasses import dataclass, field, replace
from typing import Any

from numpy import ndarray

from fastcls._input.maps import take
from fastcls._schema.cells import Texts
from fastcls._schema.column import Column

NO_LABELS: Any = None  # of rows that the command reads to predict; `load` never gives it


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training rows and labels, and the test part if there is one.

    Parameters
    ----------
    X_train : ndarray, DataFrame or sparse matrix
        One row for each example. Images are stacks of shape (N, H, W) or (N, H, W, C). A table
        with categories, text or gaps is a DataFrame, and a LIBSVM file is sparse.
    y_train : ndarray of shape (N,)
        The labels. A table's are integers or truth values if all are plainly so, and else text.
    X_test : ndarray or None
        The data set's own test part or, if it has none, its validation part.
    y_test : ndarray or None
        Its labels.
    class_names : tuple of str or None
        What integer labels stand for, where the data set says.
    feature_names : list of str or None
        The columns of a table that are in `X_train`.
    target : str or None
        The column or array of labels.
    ids_train, ids_test : ndarray or None
        A table's id column, or each image's path within the folder.
    columns, notes, n_unlabelled, first_index, rows_train, rows_test, groups, times : object
        What the reader decided, for the command. These may change.

    Examples
    --------
    >>> import numpy as np
    >>> from fastcls.datasets import Dataset
    >>> Dataset(np.eye(2), np.array([0, 1])).X_test is None
    True
    """

    X_train: Any
    y_train: ndarray
    X_test: Any = None
    y_test: ndarray | None = None
    class_names: tuple[str, ...] | None = None
    feature_names: list[str] | None = None
    target: str | None = None
    ids_train: ndarray | None = None
    ids_test: ndarray | None = None
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()  # sentences on what the reader decided or skipped
    n_unlabelled: int = 0  # rows that were left out
    first_index: int | None = None  # of a LIBSVM file's features
    rows_train: ndarray | None = None  # each row's number in its file
    rows_test: ndarray | None = None
    groups: dict[str, Texts] = field(default_factory=dict)  # ids that training rows share
    times: Texts | None = None  # of the training rows. The earlier a time, the lower its code


def parted(data: Dataset, train: ndarray, test: ndarray) -> Dataset:
    """With the training rows at these places as its two parts."""
    return replace(
        data,
        X_train=_some(data.X_train, train),
        X_test=_some(data.X_train, test),
        y_train=_some(data.y_train, train),
        y_test=_some(data.y_train, test),
        ids_train=_some(data.ids_train, train),
        ids_test=_some(data.ids_train, test),
        rows_train=train if data.rows_train is None else data.rows_train[train],
        rows_test=test if data.rows_train is None else data.rows_train[test],
        groups={name: ids.of_rows(train) for name, ids in data.groups.items()},
        times=data.times and data.times.of_rows(train),
    )


def _some(rows: Any, places: ndarray) -> Any:
    if rows is None:
        return None
    if isinstance(rows, ndarray) and rows.ndim > 1:
        return take(rows, places)
    return rows.iloc[places] if hasattr(rows, "iloc") else rows[places]
