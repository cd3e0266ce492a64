"""Facts about some dense rows in float64, and the columns that are made of them."""

import math

from numpy import ndarray

from fastcls._runtime.jit import compact_jit
from fastcls._simd.cpu import LANES
from fastcls._training.kernels.bound import Classes
from fastcls._training.kernels.examples import Examples
from fastcls._training.kernels.moments import WILD_DISTANCE

_BULK_DEVIATIONS = 8  # mean distances from the centre, beyond which no normal cell lies


@compact_jit
def describe(
    data: Examples, has_bias: bool, centre: ndarray, classes: Classes, sizes: ndarray
) -> None:
    """Fill in the centre and the classes, and how large each feature's typical cell is."""
    rows, labels, shares = data
    width = rows.shape[1]
    if has_bias:
        for i in range(len(rows)):
            share = shares[i]
            for j in range(width):
                centre[j] += share * rows[i, j]
    for i in range(len(rows)):
        share = shares[i]
        mean = classes.means[labels[i]]
        classes.shares[labels[i]] += share
        for j in range(width):
            mean[j] += share * (rows[i, j] - centre[j])
            sizes[j] += share * abs(rows[i, j] - centre[j])
    for c in range(len(classes.shares)):
        for j in range(width):
            classes.means[c, j] /= classes.shares[c] or 1.0
    for j in range(width):
        sizes[j] += abs(centre[j])


@compact_jit
def find_wildness(rows: ndarray, shares: ndarray, centres: ndarray, out: ndarray) -> None:
    """For each row, how far out its wildest cell lies, in typical distances; 0 if it has none.

    A quick form of `features.py`, which trims each column once. It only sets a starting point.
    """
    for j in range(rows.shape[1]):
        centre = centres[j]
        deviation = farthest = 0.0
        for i in range(len(rows)):
            deviation += shares[i] * abs(rows[i, j] - centre)
            farthest = max(farthest, abs(rows[i, j] - centre))
        reach = _BULK_DEVIATIONS * deviation
        if farthest <= reach:
            continue
        origin = math.nan  # the bulk's first cell, from which a constant bulk is at exactly 0
        distances = squares = 0.0
        for i in range(len(rows)):
            if abs(rows[i, j] - centre) <= reach:
                origin = rows[i, j] if math.isnan(origin) else origin
                distances += shares[i] * abs(rows[i, j] - origin)
                squares += shares[i] * (rows[i, j] - origin) ** 2
        if squares > 0 and farthest > WILD_DISTANCE * squares / distances:
            for i in range(len(rows)):
                wildness = abs(rows[i, j] - origin) * distances / squares
                out[i] = max(out[i], wildness if wildness > WILD_DISTANCE else 0.0)


@compact_jit
def fill_columns(
    rows: ndarray,
    centres: ndarray,
    has_bias: bool,
    row_ids: ndarray,
    signs: ndarray,
    columns: ndarray,
) -> None:
    """columns[:, k] = signs[k] × (row row_ids[k] − the centre, and then the bias's feature)."""
    width = rows.shape[1]
    for start in range(0, len(row_ids), LANES):  # so that each cache line is written whole
        stop = min(start + LANES, len(row_ids))
        for j in range(width):
            centre = centres[j]
            for k in range(start, stop):
                columns[j, k] = signs[k] * (rows[row_ids[k], j] - centre)
        for k in range(start, stop):
            columns[width, k] = signs[k] * has_bias
