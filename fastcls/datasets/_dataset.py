"""What every reader returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy import ndarray

NO_LABELS: Any = None  # of rows that the command reads to predict; `load` never gives it


class Column(NamedTuple):
    name: str
    role: str  # number, category, id, target or unused
    remark: str = ""  # why it is unused, or suspect
    length: int | None = None  # of a column of vectors


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training rows and labels, and the test part if there is one.

    Parameters
    ----------
    X_train : ndarray, DataFrame or sparse matrix
        One row for each example. Images are stacks of shape (N, H, W) or (N, H, W, C). A table
        with categories or gaps is a DataFrame, and a LIBSVM file is sparse.
    y_train : ndarray of shape (N,)
        The labels. Those of tables and image folders are text.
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
    columns, notes, n_unlabelled, first_index : object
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
