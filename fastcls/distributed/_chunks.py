"""Brings arrays into one form, whole rows in chunks of known length, and takes them apart."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask import is_dask_collection
from dask.delayed import Delayed, delayed

from fastcls._input.checks import as_matrix, as_rows, as_values, check_finite
from fastcls._input.sparse import Matrix, is_sparse, unwrapped
from fastcls.distributed._origins import is_frame


class Place(NamedTuple):
    """Where a chunk lies in its array, and the shape that the array declares for it."""

    start: int
    shape: tuple[int, ...]

    def checked(self, values: Any) -> Matrix:
        """On the worker. Dask trusts the declared shape, and so would the kernels."""
        array = as_values(values, "X")
        if array.shape != self.shape:
            raise ValueError(
                f"The chunk of X at row {self.start} has shape {array.shape}, but X declares "
                f"{self.shape}. If map_blocks changes the shape, give it chunks=."
            )
        rows = as_matrix(array, "X")
        check_finite(rows, "X", first_row=self.start)
        return rows


class Chunk(NamedTuple):
    place: Place
    value: Delayed

    def rows(self) -> Delayed:
        return delayed(Place.checked)(self.place, self.value)


def as_chunked_rows(values: Any) -> da.Array:
    """X as a Dask array that is cut along its rows alone."""
    if not is_dask_collection(values):
        values = as_values(values, "X")
    if is_sparse(values):  # as one chunk, since it is in one memory already
        return da.from_array(unwrapped(as_matrix(values, "X")), -1, name=False, asarray=False)
    X = with_known_chunks(values)
    if X.ndim < 2 or not X.size:
        as_rows(np.broadcast_to(0, X.shape), "X")  # raises the usual error for this shape
    if any(n > 1 for n in X.numblocks[1:]):
        return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    return X


def chunks(X: da.Array) -> list[Chunk]:
    """The chunks that have rows."""
    values = X.to_delayed(optimize_graph=False).ravel()  # which keeps hold of persisted chunks
    starts = np.cumsum([0, *X.chunks[0]], dtype=np.int64).tolist()
    found = []
    for start, n_rows, value in zip(starts, X.chunks[0], values):
        if n_rows:
            shape = tuple(map(int, (n_rows, *X.shape[1:])))
            found.append(Chunk(Place(start, shape), value))
    return found


def chunks_beside(X: da.Array, values: Any, name: str) -> list[Delayed]:
    """One value for each row of X, cut as X is."""
    column = with_known_chunks(values)
    if column.shape not in [X.shape[:1], (len(X), 1)]:
        raise ValueError(f"X has {len(X)} rows, but {name} has shape {column.shape}.")
    lengths = tuple(length for length in X.chunks[0] if length)
    return [chunk.value for chunk in chunks(column.ravel().rechunk((lengths,)))]


def joined(pieces: Iterable[tuple[Chunk, Delayed]], like: np.ndarray) -> da.Array:
    """A lazy array from a result for each chunk. `like` gives the type and the shape of a row."""
    return da.concatenate(
        [da.from_delayed(x, c.place.shape[:1] + like.shape[1:], like.dtype) for c, x in pieces]
    )


def with_known_chunks(values: Any) -> da.Array:
    if is_frame(values):  # to_dask_array would make objects of nullable integers
        values = values.map_partitions(np.asarray)
    if not isinstance(values, da.Array):
        values = np.asarray(values)
        return da.from_array(values, -1 if values.dtype.hasobject else "auto", name=False)
    return values.copy().compute_chunk_sizes() if np.isnan(values.size) else values
