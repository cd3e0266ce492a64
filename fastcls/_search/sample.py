"""What a few rows say about all of them. It steers the search, and never touches an answer."""

import math

import numpy as np
from numpy import ndarray

from fastcls._runtime.once import lazy

_FEWEST_ROWS = 32  # which give a spread to about an eighth
_MOST_ROWS = 256  # no choice needs better figures than these give
_MOST_VALUES = 2**19  # for wide rows: 4 MB
_ROWS_PER_SAMPLED = 16  # so that looking costs a small part of one pass
_WILD = 30  # times the median row's distance from the middle
LEAST_NORM = 1e-150  # whose square does not underflow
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


class Sample:
    def __init__(self, rows: ndarray, ids: ndarray) -> None:
        """Of float64 rows in scattered order, and their numbers. The wild ones are left out."""
        if not math.isfinite(np.abs(rows).max()):  # written into the user's array since the fit
            rows = np.where(np.isfinite(rows), rows, 0)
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

    @property
    def norm(self) -> float:
        """The length of a typical centred row."""
        return max(float(np.linalg.norm(self.spreads)), LEAST_NORM)


def squared_norms(rows: ndarray) -> ndarray:
    return np.einsum("ij,ij->i", rows, rows)
