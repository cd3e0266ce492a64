"""Memory maps, which may be larger than memory: their rows are never copied into it."""

import mmap
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._runtime.pool import blocks

CHUNK = 2**26  # values that a search packs at once. A smaller map is treated as any other array
_COPIED_PARTS = 4  # new rows stay in memory if so many of their size fit a chunk
_WRITTEN_PARTS = 64  # or else they are written in blocks, of which so many do


def is_large_map(array: Matrix) -> bool:
    """Asks who owns the memory, because views lose the memmap class and copies keep it."""
    owner: Any = array
    while isinstance(owner, ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap) and array.size > CHUNK


def take(rows: Matrix, row_ids: ndarray) -> Any:
    """`rows[row_ids]`, on disk if it is large and the rows are mapped."""
    if isinstance(rows, SparseRows):
        return rows[row_ids]
    return frozen(derive(rows, len(row_ids), lambda span: rows[row_ids[span]]))


def derive(source: ndarray, length: int, make: Callable[[slice], ndarray]) -> ndarray:
    """So many new rows. Those from a large map go to a temporary file, a block at a time."""
    if not is_large_map(source) or length * source[0].size <= CHUNK // _COPIED_PARTS:
        return make(slice(0, length))
    with tempfile.TemporaryFile() as file:
        for span in blocks(length, CHUNK // _WRITTEN_PARTS // source[0].size):
            block = np.ascontiguousarray(make(span))
            file.write(block.data)  # a full disk raises OSError here, where a map would abort
        file.flush()
        return np.memmap(file, block.dtype, "r", shape=(length, *block.shape[1:]))
