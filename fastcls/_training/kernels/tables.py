"""A sparse row's two products with a table of (features, outputs).

In a table a stored cell meets all outputs in one place. Its rows have `length` values: one, or
whole vectors. The cells are walked once for as many outputs as fit the registers, since the end of
so short a loop is hard to predict.
"""

from collections.abc import Callable

from numpy import ndarray

from fastcls._kernels.csr import add_cells, dot_cells
from fastcls._runtime.jit import inline
from fastcls._simd.memory import load, store
from fastcls._simd.vector import zeros

TABLE_LANES = 8  # half of the usual vector: with a few classes, more would be mostly padding
_WIDE = 4 * TABLE_LANES
_MIDDLE = 2 * TABLE_LANES


@inline
def gather(table: ndarray, columns: ndarray, values: ndarray, out: ndarray) -> None:
    """out = values @ table[columns]."""
    if table.shape[1] == 1:
        out[0] = dot_cells(table[:, 0], columns, values)
    else:
        _gather_all(table, columns, values, out)


@inline
def scatter(table: ndarray, columns: ndarray, values: ndarray, factors: ndarray) -> None:
    """table[columns] += outer(values, factors)."""
    if table.shape[1] > 1:
        _scatter_all(table, columns, values, factors)
    elif factors[0] != 0:  # most of a hinge's factors are 0
        add_cells(table[:, 0], factors[0], columns, values)


@inline
def _gather(
    table: ndarray, columns: ndarray, values: ndarray, out: ndarray, first: int, lanes: int
) -> None:
    sums = zeros(lanes, table.dtype)
    for k in range(len(columns)):
        sums += values[k] * load(table[columns[k]], first, lanes, table.dtype)
    store(out, first, sums)


@inline
def _scatter(
    table: ndarray, columns: ndarray, values: ndarray, factors: ndarray, first: int, lanes: int
) -> None:
    some = load(factors, first, lanes, table.dtype)
    for k in range(len(columns)):
        sums = table[columns[k]]
        store(sums, first, load(sums, first, lanes, table.dtype) + values[k] * some)


def _for_all_outputs(walk: Callable[..., None]) -> Callable[..., None]:
    """Repeat a walk over the cells, each time for the widest vector of outputs that remains."""

    @inline
    def walks(table: ndarray, columns: ndarray, values: ndarray, outputs: ndarray) -> None:
        length = table.shape[1]
        for first in range(0, length - _WIDE + 1, _WIDE):
            walk(table, columns, values, outputs, first, _WIDE)
        if length & _MIDDLE:
            walk(table, columns, values, outputs, length - length % _WIDE, _MIDDLE)
        if length & TABLE_LANES:
            walk(table, columns, values, outputs, length - TABLE_LANES, TABLE_LANES)

    return walks


_gather_all = _for_all_outputs(_gather)
_scatter_all = _for_all_outputs(_scatter)
