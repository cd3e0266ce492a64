"""The row that coordinate ascent is visiting: staged, scored, and added to the weights.

A dense row is an array, and its weights are (outputs, features). A sparse row is its `Cells`, and
its weights are a table of (features, outputs). Its zeros are skipped, so only the columns that are
seldom 0 are centred: those and the bias are the first of its cells.
"""

from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._kernels.csr import CSR, add_cells, cells, dot_cells
from fastcls._runtime.jit import by_layout, inline
from fastcls._simd.memory import prefetch
from fastcls._simd.storage import CACHE_LINE
from fastcls._training.kernels.examples import Standardizer, stage_row
from fastcls._training.kernels.tables import TABLE_LANES, gather, scatter
from fastcls._training.kernels.vectors import add_scaled, dot

_CELLS_PER_LINE = CACHE_LINE // 8  # at least


class Cells(NamedTuple):
    columns: ndarray
    values: ndarray


class CellRoom(NamedTuple):
    """Room for a sparse row."""

    columns: ndarray
    values: ndarray
    n_centred: int  # the first columns, which are filled in beforehand and end with the bias
    slots: ndarray  # for each column, its position among those, or −1


@inline
def _dense_row(
    room: ndarray, rows: Any, row_id: int, standardizer: Standardizer, later: int
) -> ndarray:
    stage_row(rows, row_id, standardizer, room, later)
    return room


@inline
def _sparse_row(
    room: CellRoom, rows: CSR, row_id: int, standardizer: Standardizer, later: int
) -> Cells:
    centre, scale = standardizer
    later_columns, later_values = cells(rows, later)
    for ahead in range(0, len(later_values), _CELLS_PER_LINE):
        prefetch(later_columns[ahead:].ctypes.data)
        prefetch(later_values[ahead:].ctypes.data)
    n_cells = room.n_centred
    for slot, centred in enumerate(room.columns[: n_cells - 1]):
        room.values[slot] = -centre[centred] * scale[centred]
    room.values[n_cells - 1] = -centre[rows.width]
    columns, values = cells(rows, row_id)
    for column, value in zip(columns, values):
        if room.n_centred > 1 and room.slots[column] >= 0:
            room.values[room.slots[column]] = (value - centre[column]) * scale[column]
        else:
            room.columns[n_cells] = column
            room.values[n_cells] = value * scale[column]
            n_cells += 1
    return Cells(room.columns[:n_cells], room.values[:n_cells])


@inline
def _dense_square(row: ndarray) -> float:
    return dot(row, row)


@inline
def _sparse_square(row: Cells) -> float:
    result = 0.0
    for value in row.values:
        result += value * value
    return result


@inline
def _score_dense(row: ndarray, weights: ndarray, outputs: ndarray, scores: ndarray) -> None:
    """Write the scores of these outputs at least."""
    for output in outputs:
        scores[output] = dot(weights[output], row)


@inline
def _score_sparse(row: Cells, weights: ndarray, outputs: ndarray, scores: ndarray) -> None:
    if _are_few(outputs, weights):
        for output in outputs:
            scores[output] = dot_cells(weights[:, output], row.columns, row.values)
    else:
        gather(weights, row.columns, row.values, scores)


@inline
def _add_dense(row: ndarray, weights: ndarray, outputs: ndarray, factors: ndarray) -> None:
    """Add the row to each of these outputs' weights, times its factor. The others' are 0."""
    for output in outputs:
        add_scaled(weights[output], factors[output], row)


@inline
def _add_sparse(row: Cells, weights: ndarray, outputs: ndarray, factors: ndarray) -> None:
    if _are_few(outputs, weights):
        for output in outputs:
            add_cells(weights[:, output], factors[output], row.columns, row.values)
    else:
        scatter(weights, row.columns, row.values, factors)


@inline
def _are_few(outputs: ndarray, table: ndarray) -> bool:
    """Whether taking them one by one is less work than taking all in vectors."""
    return 2 * len(outputs) * TABLE_LANES < table.shape[1]


staged_row = by_layout(_dense_row, _sparse_row)
square = by_layout(_dense_square, _sparse_square)
score = by_layout(_score_dense, _score_sparse)
add_to = by_layout(_add_dense, _add_sparse)
