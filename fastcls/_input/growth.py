"""Rows and labels that grow by batches."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, frozen
from fastcls._input.maps import is_large_map, written
from fastcls._input.sparse import Matrix, SparseRows, dense, sparse_rows
from fastcls._runtime.pool import blocks, parallel_map, threads_for

_MOST_MADE_DENSE = 2**24  # values of a sparse batch. With more, memory might run out


def own_copy(rows: Matrix, like: Matrix) -> Matrix:
    """A stream may write its next batch over this one. A large map is copied to a temporary file.

    The copy is stored like the earlier rows if that loses nothing. Else those would change to match
    as the two are joined, and other kernels would compile.
    """
    if isinstance(rows, ndarray) and is_large_map(rows):
        return frozen(written([rows], rows.dtype))
    if not isinstance(like, SparseRows) and len(rows) * rows.shape[1] <= _MOST_MADE_DENSE:
        rows = dense(rows)
    if not (isinstance(like, SparseRows) or isinstance(rows, SparseRows)):
        return _narrowest_copy(rows, like.dtype)
    matrix = sparse_rows(rows).matrix.copy()
    if isinstance(like, SparseRows):
        matrix.data = _narrowest_copy(matrix.data, like.dtype)
        if matrix.nnz <= np.iinfo(like.matrix.indices.dtype).max:
            matrix.indices = matrix.indices.astype(like.matrix.indices.dtype)
            matrix.indptr = matrix.indptr.astype(like.matrix.indices.dtype)
    return SparseRows(matrix)


def _narrowest_copy(values: ndarray, usual_type: Any) -> ndarray:
    """Distances are taken in float64, so that loses nothing."""
    if values.dtype == usual_type:
        return values.copy()
    for dtype in usual_type, np.float32:
        with np.errstate(all="ignore"):
            copy = values.astype(dtype)
        if np.array_equal(copy, values):
            return copy
    return values.astype(np.float64)


def joined(pieces: Sequence[Any], threads: int = 1) -> Matrix:
    """In a type that holds them all. Sparse if any is, and else on disk if any is a large map."""
    if len(pieces) == 1:
        return pieces[0]
    if any(isinstance(piece, SparseRows) for piece in pieces):
        from scipy.sparse import vstack

        return SparseRows(vstack([sparse_rows(piece).matrix for piece in pieces], format="csr"))
    dtype = np.result_type(*{piece.dtype for piece in pieces})
    if any(map(is_large_map, pieces)):
        return frozen(written(pieces, dtype))
    starts = np.cumsum([0, *map(len, pieces)])
    whole = np.empty((starts[-1], pieces[0].shape[1]), dtype)

    def copy(some: slice) -> None:
        np.concatenate(pieces[some], out=whole[starts[some.start] : starts[some.stop]])

    threads = threads_for(whole.size, threads)
    parallel_map(copy, blocks(len(pieces), ceil_div(len(pieces), threads)), threads)
    return frozen(whole)


class _Room(ndarray):
    """Memory of which the first rows are in use."""

    n_used: int
    lock: threading.Lock

    def claim(self, start: int, stop: int) -> bool:
        """Two copies of a model may share the room, and only one can have its next rows."""
        if stop > len(self) or not self.lock.acquire(blocking=False):
            return False
        is_free = self.n_used == start
        if is_free:
            self.n_used = stop
        self.lock.release()
        return is_free


def extended(array: ndarray, more: ndarray) -> ndarray:
    """The two joined, and the first unchanged. It leaves room, so that a next call copies less."""
    length = len(array) + len(more)
    room: Any = array.base
    while type(room) is ndarray:
        room = room.base
    if not (isinstance(room, _Room) and room.claim(len(array), length)):
        room = _Room((2 * length, *array.shape[1:]), array.dtype)
        room.n_used = length
        room.lock = threading.Lock()
        room[: len(array)] = array
    room[len(array) : length] = more
    return np.asarray(room)[:length]
