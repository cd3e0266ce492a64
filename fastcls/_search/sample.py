"""What a few rows say about all of them. It steers the search, and never touches an answer."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime import blas
from fastcls._runtime.once import lazy

_FEWEST_ROWS = 32  # which give a spread to about an eighth
_MOST_ROWS = 256  # no choice needs better figures than these give
_MOST_VALUES = 2**19  # for wide rows: 4 MB
_ROWS_PER_SAMPLED = 16  # so that looking costs a small part of one pass
_WILD = 30  # times the median row's distance from the middle
_LEAST_NORM = 1e-150  # whose square does not underflow
_PROBES = 32  # rows whose distances to the others are taken
_NEAR_RANK = 2  # the nearest whose distance is steady enough to go on from
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def draw(n_rows: int, count: int) -> ndarray:
    """Up to so many distinct indices. By the golden ratio, any run of them is evenly spread."""
    stride = int(n_rows / _GOLDEN_RATIO)
    while math.gcd(stride, n_rows) > 1:
        stride += 1
    return np.arange(1, min(count, n_rows) + 1, dtype=np.int64) * stride % n_rows


def sample_size(n_rows: int, width: int) -> int:
    wanted = min(max(n_rows // _ROWS_PER_SAMPLED, _FEWEST_ROWS), _MOST_ROWS)
    return min(wanted, 1 + _MOST_VALUES // width)


class Outline(NamedTuple):
    """How the rows lie. Its lengths are in that of a typical centred row."""

    distances: ndarray  # from a typical row to the sampled ones, in order
    n_dimensions: float  # that they fill: (Σλ)² / Σλ², of the covariance's eigenvalues λ

    def share(self, distance: float) -> float:
        """Of the points that lie within a distance, as far as the sample shows."""
        return int(np.searchsorted(self.distances, distance)) / len(self.distances)

    def distance(self, share: float) -> float:
        """Within which this share of the points lie. Below the sample's, it goes on by a power."""
        count = len(self.distances)
        if share * count >= _NEAR_RANK or count <= 4 * _NEAR_RANK:
            return float(self.distances[min(int(share * count), count - 1)])
        near = float(self.distances[_NEAR_RANK - 1])
        far = max(float(self.distances[count // 4]), _LEAST_NORM)
        steps = math.log(share * count / _NEAR_RANK) / math.log(4 * _NEAR_RANK / count)
        return near * (near / far) ** steps


class Sample:
    def __init__(self, rows: ndarray, ids: ndarray) -> None:
        """Of float64 rows in scattered order, and their numbers. The wild ones are left out."""
        middle = np.sort(rows[:3], axis=0)[len(rows[:3]) // 2]  # which one wild row cannot move
        squares = squared_norms(rows - middle)
        moved = np.sort(squares[squares > 0])
        if len(moved):
            is_tame = squares / _WILD**2 <= moved[len(moved) // 2]
            rows = rows[is_tame]
            ids = ids[is_tame]
        self.ids = ids
        self.rows = rows
        self.mean = rows.mean(axis=0)

    @lazy
    def spreads(self) -> ndarray:
        """Each feature's standard deviation."""
        return np.sqrt(squared_norms((self.rows - self.mean).T) / len(self.rows))

    @lazy
    def drift(self) -> float:
        """The share of the variance that a row's number explains, as in rows sorted by time."""
        times = self.ids - self.ids.mean()
        trend = np.einsum("i,ij->j", times, self.rows - self.mean) / (self.norm * len(times))
        return float(np.sum(trend**2)) / max(float(np.mean(times**2)), 1)

    def outline(self) -> Outline | None:
        """None if too few rows differ."""
        if len(self.rows) < _FEWEST_ROWS // 2 or not self.norm > _LEAST_NORM:
            return None
        rows = (self.rows - self.mean) / self.norm
        with blas.single_threaded():
            products = rows[:_PROBES] @ rows.T
        squares = squared_norms(rows)
        apart = np.sort(squares[:_PROBES, None] + squares - 2 * products, axis=1)[:, 1:]
        np.fill_diagonal(products, 0)
        n_dimensions = 1 / max(float(np.mean(products**2)), _LEAST_NORM)
        return Outline(np.sqrt(np.maximum(np.median(apart, axis=0), 0)), n_dimensions)

    @property
    def norm(self) -> float:
        """The length of a typical centred row."""
        return max(float(np.linalg.norm(self.spreads)), _LEAST_NORM)


def squared_norms(rows: ndarray) -> ndarray:
    return np.einsum("ij,ij->i", rows, rows)
