"""The sums that describe each feature. Their rows are padded to whole vectors, with rubbish."""

from numpy import float64, ndarray

from fastcls._kernels.examples import Examples, load_cells
from fastcls._runtime.jit import inline, jit
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import where, zeros


@inline
def _add(sums: ndarray, at: int, terms: object) -> None:
    store(sums, at, load(sums, at, LANES, float64) + terms)


@jit
def add_class_sums(data: Examples, numbers: ndarray, sums: ndarray) -> None:
    """sums[c] += Σ weight × row, over the numbered rows of class c."""
    for number in numbers:
        out, weight = sums[data.labels[number]], data.weights[number]
        for j in range(0, data.rows.shape[1], LANES):
            _add(out, j, weight * load_cells(data.rows, number, j, float64))


@jit
def add_moments(
    data: Examples, numbers: ndarray, origin: ndarray, middle: ndarray, reach: ndarray,
    sums: ndarray,
) -> None:  # fmt: skip
    """The four rows of `sums` gain Σ weight × 1, x, |x| and x², for x = cell − origin.

    A cell that is beyond its column's reach from the middle is left out.
    """
    for number in numbers:
        row_weight = zeros(LANES, float64) + data.weights[number]
        for j in range(0, data.rows.shape[1], LANES):
            cells = load_cells(data.rows, number, j, float64)
            distances = abs(cells - load(middle, j, LANES, float64))
            weight = where(distances <= load(reach, j, LANES, float64), row_weight, 0.0)
            x = cells - load(origin, j, LANES, float64)
            _add(sums[0], j, weight)
            _add(sums[1], j, weight * x)
            _add(sums[2], j, weight * abs(x))
            _add(sums[3], j, weight * x * x)
