"""Matrices of distances, in which an entry that cannot be trusted is marked for repair."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numpy import float64, ndarray

from fastcls._runtime.jit import jit
from fastcls._search.kernels.panels import panel_sums
from fastcls._simd.cpu import LANES, STEPS
from fastcls._simd.memory import load, load_padded, store_clipped
from fastcls._simd.vector import count_lanes, total, true_lanes, where, zeros


class Formula(NamedTuple):
    """value = both rows' terms + weight × the tile's sum; entry = scale × value, or √value.

    For an inner product the terms are the rows' norms. They are multiplied, and only judge a value.
    """

    weight: float
    scale: float
    is_root: bool
    tolerance: float  # a value is trusted if its size is above tolerance × the terms + floor
    floor: float


@jit
def shift(rows: ndarray, factors: ndarray, centre: ndarray, out: ndarray, squares: ndarray) -> None:
    """out = factor × row − centre, and its squared norm."""
    for i in range(len(rows)):
        row = rows[i]
        sums = zeros(LANES, float64)
        for j in range(0, len(row), LANES):
            x = factors[i] * load_padded(row, j, LANES, float64) - load(centre, j, LANES, float64)
            store_clipped(out[i], j, x)
            sums += x * x
        squares[i] = total(sums)


@cache
def matrix_kernel(step: str, is_signed: bool) -> Callable[..., int]:
    fill = panel_sums(step)
    rows = STEPS[step].rows
    columns = STEPS[step].columns

    @jit
    def distances(
        xs: ndarray,
        x_terms: ndarray,
        panels: ndarray,
        y_terms: ndarray,
        first: int,
        formula: Formula,
        sums: ndarray,
        out: ndarray,
    ) -> int:
        """Fill the columns from `first` on, with NaN where in doubt. Returns how many are."""
        n_doubts = 0
        for p in range(len(panels)):
            column_terms = load(y_terms, p * columns, columns, float64)
            for top in range(0, len(xs), rows):
                fill(xs, top, panels[p], sums)
                for i in range(top, min(top + rows, len(xs))):
                    value = formula.weight * load(sums[i - top], 0, columns, float64)
                    if is_signed:
                        terms = x_terms[i] * column_terms
                        size = abs(value)
                    else:
                        terms = x_terms[i] + column_terms
                        value += terms
                        size = value
                    trusted = size > formula.tolerance * terms + formula.floor
                    entry = math.sqrt(value) if formula.is_root else formula.scale * value
                    store_clipped(out[i], first + p * columns, where(trusted, entry, math.nan))
                    n_doubts += columns - count_lanes(true_lanes(trusted))
        return n_doubts

    return distances
