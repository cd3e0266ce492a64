"""Where each feature lies and how far it spreads, and which of its cells are wild.

A wild cell, such as a typing error or 99999999 for "unknown", owns its column's mean and variance.
The solvers need those of the other cells, the bulk. All of it comes from sums, so it works on Dask.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, round_up
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._simd.cpu import LANES
from fastcls._training.kernels import moments
from fastcls._training.shard import Shard, Shards
from fastcls._training.sparse import CELL_COST

# (mean |x|)² / variance is 0.64 for normal cells, and 4f if a share f of them owns the variance.
_SUSPECT_EVENNESS = 0.25
_TRIM_DEVIATIONS = 3  # cells within so many standard deviations of the mean stay in the bulk
_MOST_TRIMS = 8  # each removes the wild cells of one order of magnitude, or more
_COLLAPSE = 4  # a trim that divides the variance by this much has removed something

_FAR = 1e6  # a mean of so many deviations leaves too few digits for the classes' own means

# Relative errors. A variance within them is that of a constant.
_CELL_ROUNDING = 1e-15
_SUM_ROUNDING = 1e-9


class Moments(NamedTuple):
    mean: ndarray
    variance: ndarray
    deviation: ndarray  # the mean distance from the origin of the sums
    share: ndarray  # of the cells' weight that was within reach


class Features(NamedTuple):
    centre: ndarray  # the bulk's mean
    variances: ndarray  # the bulk's
    reach: ndarray  # a cell further than this from the centre is wild; infinite if none is
    class_shares: ndarray  # of all weight, that of each class's rows without a wild cell, if any
    class_means: ndarray  # of those rows, less the centre

    @property
    def wild_columns(self) -> ndarray:
        return np.flatnonzero(self.reach < np.inf)


def mean_and_variance(shards: Shards) -> tuple[ndarray, ndarray]:
    """Of all the cells. In two passes, so that an offset cancels nothing."""
    rough = _moments(shards, np.zeros(shards.summary.width))
    exact = _moments(shards, rough.mean)
    return exact.mean, exact.variance


def describe(shards: Shards, n_classes: int) -> Features:
    weight = shards.summary.weight
    width = shards.summary.width
    no_limit = np.full(width, np.inf)
    sums = shards.total(_class_sums, n_classes, np.zeros(width), no_limit)
    whole = _moments(shards, sums[:, :-1].sum(axis=0) / weight)
    centre = whole.mean
    variances = whole.variance
    reach = no_limit
    if (whole.deviation**2 < _SUSPECT_EVENNESS * whole.variance).any():
        centre, variances, reach = _bulk(shards, whole)
    sums[:, :-1] -= sums[:, -1:] * centre
    if (reach < np.inf).any() or (abs(centre) > _FAR * np.sqrt(variances)).any():
        tame_sums = shards.total(_class_sums, n_classes, centre, reach)
        sums = np.where(tame_sums[:, -1:] > 0, tame_sums, sums)
    class_weights = sums[:, -1:]
    class_means = sums[:, :-1] / np.where(class_weights > 0, class_weights, 1)
    class_shares = class_weights.ravel() / weight
    return Features(centre, variances, reach, class_shares, class_means)


def is_wild(rows: Matrix, row_ids: ndarray, centre: ndarray, reach: ndarray) -> ndarray:
    """For each of the given rows, whether it has a wild cell."""
    found = np.zeros(len(row_ids), bool)
    columns = np.flatnonzero(reach < np.inf)
    if not len(columns):
        return found
    if isinstance(rows, SparseRows):
        return _count_wild(rows.matrix[:, columns], centre[columns], reach[columns])[row_ids] > 0
    for column in columns:
        found |= abs(rows[row_ids, column] - centre[column]) > reach[column]
    return found


def _count_wild(matrix: Any, centre: ndarray, reach: ndarray) -> ndarray:
    """For each sparse row: the wild zeros of an empty row, and what its cells change."""
    is_zero_wild = abs(centre) > reach
    cells = matrix.tocoo()
    changes = (abs(cells.data - centre[cells.col]) > reach[cells.col]).astype(int)
    changes -= is_zero_wild[cells.col]
    return is_zero_wild.sum() + np.bincount(cells.row, changes, matrix.shape[0])


def _bulk(shards: Shards, whole: Moments) -> tuple[ndarray, ndarray, ndarray]:
    """Each column's centre, variance and reach: trim it for as long as its variance collapses."""
    centre = whole.mean.copy()
    variances = whole.variance.copy()
    reach = np.full(len(centre), np.inf)
    last = whole
    is_open = whole.variance > 0
    farthest = np.zeros(len(centre))  # the root mean square distance of the cells of any one trim
    for _ in range(_MOST_TRIMS):
        limit = _TRIM_DEVIATIONS * np.sqrt(last.variance)
        trimmed = _moments(shards, last.mean, last.mean, limit)
        is_open &= trimmed.variance < last.variance / _COLLAPSE
        if not is_open.any():
            break
        # The old mean may be so far from the bulk that the bulk's variance cancelled.
        trimmed = _moments(shards, trimmed.mean, last.mean, limit)
        is_open &= trimmed.variance > 0  # or the column only marks a few rows
        removed = np.maximum(last.share - trimmed.share, np.finfo(float).eps)
        # In a column that is mostly 0, this is about half the size of the other cells.
        typical = trimmed.variance / np.where(is_open, trimmed.deviation, 1)
        farthest = np.maximum(farthest, np.sqrt(last.variance) / np.sqrt(removed))
        found = is_open & (farthest > moments.WILD_DISTANCE * typical)
        centre[found] = trimmed.mean[found]
        variances[found] = trimmed.variance[found]
        reach[found] = limit[found]
        last = trimmed
    return centre, variances, reach


def _moments(
    shards: Shards, origin: ndarray, middle: ndarray | float = 0.0, reach: ndarray | float = np.inf
) -> Moments:
    """Of the cells within reach of the middle, from sums of their distances to the origin."""
    weight, *sums = shards.total(_moment_sums, origin, middle, reach)
    shift, deviation, square = np.array(sums) / np.where(weight > 0, weight, 1)
    variance = square - shift**2
    rounding = (_CELL_ROUNDING * origin) ** 2 + _SUM_ROUNDING * square
    variance[variance <= rounding] = 0
    return Moments(origin + shift, variance, deviation, weight / shards.summary.weight)


def _moment_sums(
    shard: Shard, origin: ndarray, middle: ndarray | float, reach: ndarray | float
) -> ndarray:
    if shard.summary.is_sparse:
        return _sparse_moment_sums(shard, origin, middle, reach)
    width = shard.width
    length = round_up(width, LANES)
    padded = np.zeros((3, length))
    padded[0, :width] = origin
    padded[1, :width] = middle
    padded[2, :width] = reach

    def run(row_ids: ndarray) -> ndarray:
        sums = aligned_zeros((4, length), np.float64)
        for data, some in shard.dense_blocks(row_ids):
            moments.add_moments(data, some, padded[0], padded[1], padded[2], sums)
        return sums[:, :width]

    return shard.sum(run, row_work=8 * width, size=4 * 8 * length)


def _sparse_moment_sums(
    shard: Shard, origin: ndarray, middle: ndarray | float, reach: ndarray | float
) -> ndarray:
    blank = np.zeros((shard.width, moments.TABLE_COLUMNS))
    blank[:, moments.ORIGIN] = origin
    blank[:, moments.MIDDLE] = middle
    blank[:, moments.REACH] = reach

    def run(row_ids: ndarray) -> ndarray:
        table = aligned_zeros(blank.shape, np.float64)
        table[:] = blank
        moments.add_sparse_moments(shard.data, row_ids, table)
        return table

    return shard.sum_sparse(run, 2 * CELL_COST, blank.nbytes)[:, moments.FIRST_SUM :].T


def _class_sums(shard: Shard, n_classes: int, centre: ndarray, reach: ndarray) -> ndarray:
    """For each class, Σ weight × (row − centre) and then Σ weight, over the rows that are tame."""
    width = shard.width
    data = shard.data
    is_sparse = shard.summary.is_sparse
    origin = np.zeros(round_up(width, LANES))
    origin[:width] = centre
    has_wild_cell = is_wild(shard.rows, np.arange(len(shard.rows)), centre, reach)

    def run(row_ids: ndarray) -> ndarray:
        row_ids = row_ids[~has_wild_cell[row_ids]]
        sums = aligned_zeros((n_classes, round_up(width + 1, LANES)), np.float64)
        class_weights = np.bincount(data.labels[row_ids], data.weights[row_ids], n_classes)
        if is_sparse:
            moments.add_sparse_class_sums(data, row_ids, sums)
            sums[:, :width] -= np.outer(class_weights, centre)
        else:
            moments.add_class_sums(data, row_ids, origin, sums)
        sums[:, width] = class_weights
        return sums[:, : width + 1]

    size = 8 * n_classes * (width + LANES)
    if is_sparse:
        return shard.sum_sparse(run, CELL_COST, size)
    return shard.sum(run, row_work=4 * width, size=size)
