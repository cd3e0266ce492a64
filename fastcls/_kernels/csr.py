"""Sparse rows as the kernels read them."""

from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit


class CSR(NamedTuple):
    """Row i has the cells from starts[i] to starts[i + 1], in any order, and no column twice."""

    values: ndarray
    columns: ndarray  # unsigned, which spares each use the test for a negative index
    starts: ndarray
    width: int


@inline
def cells(rows: CSR, row_id: int) -> tuple[ndarray, ndarray]:
    """The columns and the values of a row."""
    start = rows.starts[row_id]
    stop = rows.starts[row_id + 1]
    return rows.columns[start:stop], rows.values[start:stop]


@inline
def dot_cells(weights: ndarray, columns: ndarray, values: ndarray) -> float:
    """weights[columns] @ values, in the weights' type. Two sums hide each other's latency."""
    real = weights.dtype.type
    even = odd = real(0)
    for pair in range(len(columns) // 2):
        even += weights[columns[2 * pair]] * real(values[2 * pair])
        odd += weights[columns[2 * pair + 1]] * real(values[2 * pair + 1])
    if len(columns) % 2:
        even += weights[columns[-1]] * real(values[-1])
    return even + odd


@inline
def add_cells(out: ndarray, factor: float, columns: ndarray, values: ndarray) -> None:
    """out[columns] += factor × values."""
    real = out.dtype.type
    for k in range(len(columns)):
        out[columns[k]] += real(factor) * real(values[k])


@jit
def repeats_a_column(columns: ndarray, starts: ndarray, is_seen: ndarray) -> bool:
    """Whether any row does. `is_seen` has a False for each column."""
    for i in range(len(starts) - 1):
        row = columns[starts[i] : starts[i + 1]]
        for column in row:
            if is_seen[column]:
                return True
            is_seen[column] = True
        for column in row:
            is_seen[column] = False
    return False
