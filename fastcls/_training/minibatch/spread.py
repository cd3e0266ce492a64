"""The mean and the variance of each feature, in rows that come by batches."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.sparse import Matrix, SparseRows
from fastcls._training.features import mean_and_variance
from fastcls._training.shard import Shard

_LARGEST_SQUARE = 1e250  # whose inverse still leaves a row some weight


class Spread(NamedTuple):
    weight: float  # of the rows
    mean: ndarray
    variances: ndarray

    def plus(self, more: "Spread") -> "Spread":
        """By Chan, Golub and LeVeque's (1979) update, in which no large terms cancel."""
        weight = self.weight + more.weight
        share = more.weight / weight
        step = more.mean - self.mean
        within = self.variances + share * (more.variances - self.variances)
        return Spread(weight, self.mean + share * step, within + share * (1 - share) * step**2)

    def squares(self, rows: Matrix) -> ndarray:
        """Of some float rows, once standardised. A feature that was constant adds nothing."""
        scales = np.where(self.variances > 0, self.variances, np.inf) ** -0.5
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(rows, SparseRows):
                cells = rows.matrix.tocoo()
                of_zeros = (self.mean * scales) ** 2
                of_cells = ((cells.data - self.mean[cells.col]) * scales[cells.col]) ** 2
                changes = np.bincount(cells.row, of_cells - of_zeros[cells.col], len(rows))
                squares = of_zeros.sum() + changes
            else:
                moved = rows - self.mean.astype(rows.dtype)
                moved *= scales.astype(rows.dtype)
                squares = np.einsum("ij,ij->i", moved, moved)
        return np.fmin(squares, _LARGEST_SQUARE, dtype=np.float64)


def spread_of(shard: Shard, weight: float) -> Spread:
    """`weight` is that of its rows, before they were scaled."""
    return Spread(weight, *mean_and_variance(shard))
