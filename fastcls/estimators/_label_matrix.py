"""A sparse matrix of labels for kNN: a row has a 1 in the column of each label that it bears."""

from typing import Any

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

from fastcls._input.checks import as_matrix
from fastcls._input.growth import extended
from fastcls._input.labels import class_weights
from fastcls._input.sparse import sparse_rows

_NO_AND_YES = np.arange(2)


def as_label_matrix(y: Any, n_labels: int | None = None) -> csr_array:
    """A copy, which stores only its ones."""
    if np.ndim(y) != 2:
        raise ValueError(f"y needs a column for each label, but has the shape {np.shape(y)}.")
    matrix = sparse_rows(as_matrix(y, "y")).matrix.copy()
    if n_labels not in (None, matrix.shape[1]):
        raise ValueError(f"y has {matrix.shape[1]} columns, but the model has {n_labels} labels.")
    matrix.eliminate_zeros()
    if len(others := matrix.data[matrix.data != 1]):
        raise ValueError(f"A sparse matrix of labels holds only 0 and 1, but y has {others[0]}.")
    columns, starts = (each.astype(np.int64) for each in (matrix.indices, matrix.indptr))
    return _matrix(np.ones(len(columns), np.int8), columns, starts, matrix.shape[1])


def with_rows(labels: csr_array, more: csr_array) -> csr_array:
    ones = extended(labels.data, more.data)
    columns = extended(labels.indices, more.indices)
    starts = extended(labels.indptr, more.indptr[1:] + len(labels.indices))
    return _matrix(ones, columns, starts, labels.shape[1])


def _matrix(ones: ndarray, columns: ndarray, starts: ndarray, n_labels: int) -> csr_array:
    matrix = csr_array((len(starts) - 1, n_labels))  # the constructor might copy the arrays
    matrix.data = ones
    matrix.indices = columns
    matrix.indptr = starts
    return matrix


def label_scales(class_weight: Any, labels: csr_array, weights: ndarray | None) -> ndarray:
    """(labels, 2): what multiplies the votes against each label, and those for it."""
    shape = labels.shape[1], 2
    if isinstance(class_weight, list):
        raise ValueError('With sparse labels, class_weight is "balanced" or one dict for 0 and 1.')
    if class_weight != "balanced":
        scales = class_weights(class_weight, _NO_AND_YES, np.ones(2))
        if not scales.all():
            raise ValueError("With sparse labels, both 0 and 1 need a class_weight above zero.")
        return np.broadcast_to(scales, shape)
    weights = np.ones(labels.shape[0]) if weights is None else weights
    bearing = labels.T @ weights
    totals = np.column_stack([weights.sum() - bearing, bearing])
    return weights.sum() / 2 / np.where(totals > 0, totals, np.inf)
