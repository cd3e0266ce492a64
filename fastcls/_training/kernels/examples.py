"""Training rows: read as they are stored, and turned into floats a block at a time."""

from typing import Any, NamedTuple

from numpy import int64, ndarray

from fastcls._kernels.csr import CSR, cells
from fastcls._runtime.jit import by_layout, inline, jit
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, load_padded, prefetch, store

_ROWS_AHEAD = 2  # by which the prefetch leads: a short row is staged faster than memory answers


class Examples(NamedTuple):
    rows: Any  # dense or sparse
    labels: ndarray
    weights: ndarray


class Standardizer(NamedTuple):
    """A model sees (row − centre) × scale, then one more feature: 1 for a bias, or else 0."""

    centre: ndarray  # padded to whole vectors, like the scale
    scale: ndarray

    @property
    def type_name(self) -> str:
        """Of the floats that the model works in. `dtype.name` takes several microseconds."""
        return self.scale.dtype.type.__name__


@inline
def load_cells(rows: ndarray, row_id: int, start: int, dtype: Any) -> Any:
    """A vector of a row's cells. Past the row's end it reads on into the next, which is quick."""
    return load_padded(rows, row_id * rows.shape[1] + start, LANES, dtype)


@inline
def _stage_dense_row(
    rows: ndarray, row_id: int, standardizer: Standardizer, out: ndarray, later: int
) -> None:
    """Write a row as the model sees it, and prefetch a later one. The scale's padding is 0."""
    centre, scale = standardizer
    width = rows.shape[1]
    ahead = rows[later].ctypes.data
    for j in range(0, width, LANES):
        prefetch(ahead + j * rows.itemsize)
        x = load_cells(rows, row_id, j, centre.dtype) - load(centre, j, LANES, centre.dtype)
        store(out, j, x * load(scale, j, LANES, centre.dtype))
    out[width] = -centre[width]


@inline
def _stage_sparse_row(
    rows: CSR, row_id: int, standardizer: Standardizer, out: ndarray, later: int
) -> None:
    """The same values, to the last bit, as its dense form gives."""
    centre, scale = standardizer
    real = centre.dtype.type
    for j in range(0, rows.width, LANES):
        x = 0.0 - load(centre, j, LANES, centre.dtype)
        store(out, j, x * load(scale, j, LANES, centre.dtype))
    columns, values = cells(rows, row_id)
    for column, value in zip(columns, values):
        out[column] = (real(value) - centre[column]) * scale[column]
    out[rows.width] = -centre[rows.width]


stage_row = by_layout(_stage_dense_row, _stage_sparse_row)


@jit
def stage(rows: Any, row_ids: ndarray, standardizer: Standardizer, staged: ndarray) -> None:
    """Write the given rows as the model sees them."""
    for i in range(len(row_ids)):
        later = row_ids[min(i + _ROWS_AHEAD, len(row_ids) - 1)]
        stage_row(rows, row_ids[i], standardizer, staged[i], later)


@inline
def _dense_addresses(rows: ndarray, row_ids: ndarray) -> tuple:
    """Where the given rows lie if they lie close together, or else an empty range."""
    start = end = int64(rows.ctypes.data)
    if len(row_ids) and 0 <= row_ids[-1] - row_ids[0] < 2 * len(row_ids):
        start += row_ids[0] * rows.strides[0]
        end += row_ids[-1] * rows.strides[0]
    return start, end


@inline
def _sparse_addresses(rows: CSR, row_ids: ndarray) -> tuple:
    """An empty range: a row is so short that there is nothing to prefetch."""
    return int64(rows.starts.ctypes.data), int64(rows.starts.ctypes.data)


addresses = by_layout(_dense_addresses, _sparse_addresses)
