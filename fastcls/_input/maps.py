"""Memory maps, which may be larger than memory: their rows are never copied into it."""

import mmap
import tempfile
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._runtime.pool import blocks, parallel_map

CHUNK = 2**26  # values that a search packs at once. A smaller map is treated as any other array
_COPIED_PARTS = 4  # new rows stay in memory if so many of their size fit a chunk
_WRITTEN_PARTS = 64  # or else they are written in blocks, of which so many do
_GATHERED_BYTES = 2**22  # that one thread copies at a time: a few huge pages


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


def chunk_rows(rows: Matrix) -> int:
    """So many of them make a chunk."""
    return CHUNK * len(rows) // max(rows.size, 1)


def gather(rows: Matrix, row_ids: ndarray, threads: int) -> Matrix:
    """`rows[row_ids]`, in memory."""
    if isinstance(rows, SparseRows):
        return rows[row_ids]
    out = np.empty((len(row_ids), rows.shape[1]), rows.dtype)
    spans = blocks(len(out), _GATHERED_BYTES // rows[0].nbytes)
    # The numbers are in range, and "raise" would write through a buffer.
    parallel_map(lambda at: rows.take(row_ids[at], 0, out[at], "clip"), spans, threads)
    return frozen(out)


def derive(source: ndarray, length: int, make: Callable[[slice], ndarray]) -> ndarray:
    """So many new rows. Those from a large map go to a temporary file, a block at a time."""
    if not is_large_map(source) or length * source[0].size <= CHUNK // _COPIED_PARTS:
        return make(slice(0, length))
    return _as_file(map(make, _written_spans(length, source)))


def written(pieces: Sequence[ndarray], dtype: Any) -> ndarray:
    """Joined in a temporary file."""
    spans = ((piece, span) for piece in pieces for span in _written_spans(len(piece), piece))
    return _as_file(piece[span].astype(dtype, copy=False) for piece, span in spans)


def _written_spans(length: int, like: ndarray) -> list[slice]:
    return blocks(length, CHUNK // _WRITTEN_PARTS // like[0].size)


def _as_file(parts: Iterable[ndarray]) -> ndarray:
    with tempfile.TemporaryFile() as file:
        for part in parts:
            block = np.ascontiguousarray(part)
            file.write(block.data)  # a full disk raises OSError here, where a map would abort
        file.flush()
        return np.memmap(file, block.dtype, "r").reshape(-1, *block.shape[1:])
