"""Rows and labels that grow by batches."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, frozen
from fastcls._input.maps import is_large_map, written
from fastcls._input.sparse import Matrix, SparseRows, sparse_rows
from fastcls._runtime.pool import blocks, parallel_map, threads_for


def own_copy(rows: Matrix, usual_type: Any) -> Matrix:
    """A stream may write its next batch over this one. Only a large map is kept as it is.

    The copy has the usual type if that loses nothing, since each other compiles its own kernels.
    """
    if isinstance(rows, SparseRows):
        return SparseRows(rows.matrix.copy())
    if is_large_map(rows):
        return rows
    return rows.astype(usual_type if np.can_cast(rows.dtype, usual_type) else rows.dtype)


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
