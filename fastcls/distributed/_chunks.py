"""Brings arrays into one form, whole rows in chunks of known length, and takes them apart."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed

from fastcls._ops.checks import as_rows


class Chunk(NamedTuple):
    start: int
    length: int
    value: Delayed


def as_chunked_rows(values: Any) -> da.Array:
    """X as a Dask array that is cut along its rows alone."""
    X = _with_known_chunks(values)
    if X.ndim < 2 or not X.size:
        as_rows(np.broadcast_to(0, X.shape), "X")  # raises the usual error for this shape
    return (
        X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if any(n > 1 for n in X.numblocks[1:]) else X
    )


def chunks(X: da.Array) -> list[Chunk]:
    """The chunks that have rows."""
    lengths = X.chunks[0]
    found = zip(np.cumsum([0, *lengths]).tolist(), lengths, X.to_delayed().ravel())
    return [Chunk(start, int(length), value) for start, length, value in found if length]


def chunks_beside(X: da.Array, values: Any, name: str) -> list[Delayed]:
    """One value for each row of X, cut as X is."""
    column = _with_known_chunks(values)
    if column.shape not in [X.shape[:1], (len(X), 1)]:
        raise ValueError(f"X has {len(X)} rows, but {name} has shape {column.shape}.")
    lengths = tuple(length for length in X.chunks[0] if length)
    return [chunk.value for chunk in chunks(column.ravel().rechunk((lengths,)))]


def joined(pieces: Iterable[tuple[Chunk, Delayed]], like: np.ndarray) -> da.Array:
    """A lazy array from a result for each chunk. `like` gives the type and the shape of a row."""
    return da.concatenate(
        [da.from_delayed(piece, (c.length, *like.shape[1:]), like.dtype) for c, piece in pieces]
    )


def _with_known_chunks(values: Any) -> da.Array:
    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    if not isinstance(values, da.Array):
        values = np.asarray(values)
        return da.from_array(values, -1 if values.dtype == object else "auto", name=False)
    return values.copy().compute_chunk_sizes() if np.isnan(values.size) else values
