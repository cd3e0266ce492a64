"""The sums that describe each feature. Their rows are padded to whole vectors, with rubbish."""

from numpy import float64, ndarray

from fastcls._kernels.csr import add_cells, cells
from fastcls._runtime.jit import inline, jit
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import where, zeros
from fastcls._training.kernels.examples import Examples, load_cells

WILD_DISTANCE = 600  # times the bulk's typical distance; heavy tails and bytes stay within it


@inline
def _add(sums: ndarray, at: int, terms: object) -> None:
    store(sums, at, load(sums, at, LANES, float64) + terms)


@jit
def add_class_sums(data: Examples, row_ids: ndarray, origin: ndarray, sums: ndarray) -> None:
    """sums[c] += Σ weight × (row − origin), over the given rows of class c."""
    for row_id in row_ids:
        out = sums[data.labels[row_id]]
        weight = data.weights[row_id]
        for j in range(0, data.rows.shape[1], LANES):
            x = load_cells(data.rows, row_id, j, float64) - load(origin, j, LANES, float64)
            _add(out, j, weight * x)


@jit
def add_moments(
    data: Examples,
    row_ids: ndarray,
    origin: ndarray,
    middle: ndarray,
    reach: ndarray,
    sums: ndarray,
) -> None:
    """The four rows of `sums` gain Σ weight × 1, x, |x| and x², for x = cell − origin.

    A cell that is beyond its column's reach from the middle is left out.
    """
    for row_id in row_ids:
        row_weight = zeros(LANES, float64) + data.weights[row_id]
        for j in range(0, data.rows.shape[1], LANES):
            values = load_cells(data.rows, row_id, j, float64)
            distances = abs(values - load(middle, j, LANES, float64))
            weight = where(distances <= load(reach, j, LANES, float64), row_weight, 0.0)
            x = values - load(origin, j, LANES, float64)
            _add(sums[0], j, weight)
            _add(sums[1], j, weight * x)
            _add(sums[2], j, weight * abs(x))
            _add(sums[3], j, weight * x * x)


@jit
def add_sparse_class_sums(data: Examples, row_ids: ndarray, sums: ndarray) -> None:
    for row_id in row_ids:
        columns, values = cells(data.rows, row_id)
        add_cells(sums[data.labels[row_id]], data.weights[row_id], columns, values)


# The columns of a table with one cache line for each feature.
ORIGIN = 0
MIDDLE = 1
REACH = 2
STORED_WEIGHT = 3
FIRST_SUM = 4
TABLE_COLUMNS = 8


@jit
def add_sparse_moments(data: Examples, row_ids: ndarray, table: ndarray) -> None:
    """`add_moments` for sparse rows, into the last four columns of a table that has none yet."""
    all_weight = 0.0
    for row_id in row_ids:
        weight = data.weights[row_id]
        all_weight += weight
        columns, values = cells(data.rows, row_id)
        for column, value in zip(columns, values):
            table[column, STORED_WEIGHT] += weight
            _add_cell(table[column], float(value), weight)
    for feature in table:
        _add_cell(feature, 0.0, all_weight - feature[STORED_WEIGHT])


@inline
def _add_cell(feature: ndarray, value: float, weight: float) -> None:
    if abs(value - feature[MIDDLE]) <= feature[REACH]:
        x = value - feature[ORIGIN]
        feature[FIRST_SUM] += weight
        feature[FIRST_SUM + 1] += weight * x
        feature[FIRST_SUM + 2] += weight * abs(x)
        feature[FIRST_SUM + 3] += weight * x * x
