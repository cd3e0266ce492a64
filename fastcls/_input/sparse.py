"""SciPy's sparse matrices: checked, and then read as CSR in place."""

from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._runtime import forks

_MOST_COLUMNS = 2**31  # one dense row of more would take 16 GB, and so would one class's weights


class SparseRows:
    """A CSR matrix whose indices are in range, and in which no cell is stored twice."""

    def __init__(self, matrix: Any, convert: Callable[[ndarray], ndarray] | None = None) -> None:
        """`convert` changes each dense block as it is made."""
        self.matrix = matrix
        self.convert = convert
        self.shape = matrix.shape
        self.dtype = matrix.dtype
        self.size = matrix.nnz

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, which: slice | ndarray) -> "SparseRows":
        return SparseRows(self.matrix[which], self.convert)

    @property
    def nbytes(self) -> int:
        return self.matrix.data.nbytes + self.matrix.indices.nbytes + self.matrix.indptr.nbytes

    @property
    def csr(self) -> Any:
        matrix = self.matrix
        columns = _unsigned(matrix.indices)
        return _kernels().CSR(frozen(matrix.data), columns, frozen(matrix.indptr), self.shape[1])


Matrix: TypeAlias = ndarray | SparseRows


def dense(rows: Matrix) -> ndarray:
    """For a few rows at a time."""
    if not isinstance(rows, SparseRows):
        return rows
    block = rows.matrix.toarray()
    return frozen(rows.convert(block) if rows.convert else block)


def sparse_rows(rows: Matrix) -> SparseRows:
    """The inverse of `dense`. SciPy holds no float16."""
    from scipy.sparse import csr_array

    if isinstance(rows, SparseRows):
        return rows
    return SparseRows(csr_array(rows.astype(np.float32) if rows.dtype == np.float16 else rows))


def with_index_type(rows: ndarray, index_type: Any) -> SparseRows:
    """As if a user had given them. Each type of index compiles its own kernels."""
    matrix = sparse_rows(rows).matrix
    matrix.indices = matrix.indices.astype(index_type)
    return as_sparse_rows(matrix, "X")


def dense_columns(rows: Matrix, which: slice | ndarray, columns: ndarray) -> ndarray:
    """A new float64 array of a few columns of the given rows."""
    if isinstance(rows, SparseRows):
        return rows.matrix[which][:, columns].toarray().astype(np.float64, copy=False)
    return rows[which].take(columns, axis=1).astype(np.float64, copy=False)


def row_cells(rows: Matrix) -> int:
    """What the mean row stores, with one for the bias. 0 stands for dense rows."""
    return 1 + rows.size // len(rows) if isinstance(rows, SparseRows) else 0


def stored_share(rows: Matrix) -> float:
    """Of the cells. In an array, those count that are not 0."""
    n_stored = rows.size if isinstance(rows, SparseRows) else np.count_nonzero(rows)
    return n_stored / (len(rows) * rows.shape[1])


def unwrapped(rows: Matrix) -> Any:
    """As other libraries know them."""
    return rows.matrix if isinstance(rows, SparseRows) else rows


def is_sparse(values: Any) -> bool:
    """Without importing scipy.sparse, which a user of dense arrays should not wait for."""
    return hasattr(type(values), "tocsr")


def as_sparse_rows(matrix: Any, name: str) -> SparseRows:
    """Of a matrix with two axes. It is never changed, and is copied only if it must be."""
    if matrix.shape[1] > _MOST_COLUMNS:
        raise ValueError(f"{name} has {matrix.shape[1]:,} columns; the limit is {_MOST_COLUMNS:,}.")
    try:
        matrix = _as_csr(matrix)
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}.") from None
    is_seen = np.zeros(matrix.shape[1], bool)
    if _kernels().repeats_a_column(_unsigned(matrix.indices), frozen(matrix.indptr), is_seen):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if matrix.dtype == bool:
        matrix.data = matrix.data.view(np.uint8)
    if matrix.dtype.itemsize > 8 or matrix.dtype == np.float16:
        matrix.data = matrix.data.astype(np.float64)
    return SparseRows(matrix)


def _as_csr(matrix: Any) -> Any:
    """A new object, which may share the arrays. SciPy's conversions check no bounds either."""
    from scipy import sparse

    n_rows, width = matrix.shape
    if matrix.format == "csc":
        _check_compressed(matrix, width, n_rows)
    elif matrix.format == "bsr":
        _check_compressed(matrix, n_rows // matrix.blocksize[0], width // matrix.blocksize[1])
    elif matrix.format == "coo":  # whose constructor checks the indices
        matrix = sparse.coo_array((matrix.data, (matrix.row, matrix.col)), matrix.shape)
    elif matrix.format == "lil" and list(map(len, matrix.rows)) != list(map(len, matrix.data)):
        raise ValueError("its rows and its data differ in length")
    matrix = copy(matrix).tocsr()
    _check_compressed(matrix, n_rows, width)
    n_stored = matrix.indptr[-1]
    index_type = np.result_type(matrix.indices, matrix.indptr, np.int32)
    result = sparse.csr_array(matrix.shape)  # the constructor might copy the indices to narrow them
    result.data = frozen(matrix.data[:n_stored], matrix.dtype.newbyteorder("="))
    result.indices = frozen(matrix.indices[:n_stored], index_type)
    result.indptr = frozen(matrix.indptr, index_type)
    return result


def _check_compressed(matrix: Any, n_lines: int, length: int) -> None:
    """Of so many rows, or columns, of this length."""
    starts = matrix.indptr
    indices = matrix.indices
    if starts.dtype.kind != "i" or indices.dtype.kind != "i":
        raise ValueError("indptr and indices must hold signed integers")
    if starts.shape != (n_lines + 1,):
        raise ValueError(f"indptr has shape {starts.shape}, and should have {n_lines + 1} entries")
    data_axes = 3 if matrix.format == "bsr" else 1
    if matrix.data.ndim != data_axes or indices.shape != matrix.data.shape[:1]:
        raise ValueError(f"indices has shape {indices.shape}, but data has {matrix.data.shape}")
    if starts[0] != 0 or starts[-1] > len(indices) or (starts[1:] < starts[:-1]).any():
        raise ValueError(f"indptr must start at 0, never fall, and end within {len(indices)}")
    used = indices[: starts[-1]]
    if len(used) and (used.min() < 0 or used.max() >= length):
        outlier = used.min() if used.min() < 0 else used.max()
        raise ValueError(f"the index {outlier} is out of the range from 0 to {length - 1}")


def _unsigned(indices: ndarray) -> ndarray:
    return frozen(indices).view(f"u{indices.itemsize}")


@cache
def _kernels() -> Any:
    """Imported late, since reading a file, or asking the command for help, needs no Numba."""
    with forks.importing():
        from fastcls._kernels import csr
    return csr
