"""Measures how the points lie, from some probes. It steers the search, and touches no answer."""

import math

import numpy as np
from numpy import ndarray

from fastcls._runtime import blas
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.facts import Prospects
from fastcls._search.rows import Rows
from fastcls._search.sample import LEAST_NORM, Sample, draw, squared_norms

_PROBES = 16  # rows whose distances to the others are taken
_FARTHEST = 1e100  # a square, at which those of wild rows are cut off
_NEAR_RANK = 2  # the nearest whose distance is steady enough to go on from
_STEP = 16  # times that rank is another, and the two give the power by which distances fall
_TIE = 1e-9  # relatively. Closer distances count as equal
_BLUR = 0.02  # of a row's length about its centre: the room between the bounds from 8-bit codes

# Cells rule out nothing once a limit is this share of the distance to a far point, one beyond
# three quarters of them. Below it, the share of the points that are visited falls by this power.
_OPEN_REACH = 0.6
_REACH_POWER = 2.8


class Outline:
    """Its lengths are in that of a typical centred row."""

    def __init__(self, points: Rows, n_sampled: int) -> None:
        self.n_sampled = n_sampled
        chosen = draw(len(points), n_sampled)

        def centred(span: slice) -> tuple[ndarray, ndarray]:
            rows = np.empty((span.stop - span.start, points.width))
            return rows, points.shifted(chosen[span], points.centre, rows, points.sample.norm)

        probes, probe_squares = centred(slice(0, _PROBES))

        def squares_apart(span: slice) -> ndarray:
            rows, squares = centred(span)
            with np.errstate(all="ignore"):
                return probe_squares[:, None] + squares - 2 * (probes @ rows.T)

        spans = blocks(len(chosen), sizes.CACHED_VALUES // points.width)
        with blas.single_threaded():
            apart = np.hstack(parallel_map(squares_apart, spans, points.threads))
            self.n_dimensions = _dimensions(points.sample)
        self.lengths = _roots(probe_squares)
        self.distances = np.sort(_roots(apart), axis=1)[:, 1:]  # each probe finds itself first

    def prospects(self, share: float) -> Prospects:
        """Of a search for this share of the points."""
        limits = self._limits(share)
        far = self.distances[:, 3 * self.distances.shape[1] // 4]
        toured = np.minimum(limits / far / _OPEN_REACH, 1) ** _REACH_POWER
        return Prospects(
            n_sampled=self.n_sampled,
            n_dimensions=self.n_dimensions,
            toured=float(toured.mean()),
            blurred=self._share_between(limits, limits + _BLUR * self.lengths),
            blurred_in_cells=self._share_between(limits, limits * (1 + 2 * _BLUR)),
        )

    def _limits(self, share: float) -> ndarray:
        """The distances within which that share lie. Below the sample's, they fall by a power."""
        count = self.distances.shape[1]
        if share * count >= _NEAR_RANK:
            return self.distances[:, min(int(share * count), count - 1)]
        near = self.distances[:, _NEAR_RANK - 1]
        further = self.distances[:, _STEP * _NEAR_RANK - 1]
        return near * (near / further) ** math.log(_NEAR_RANK / (share * count), _STEP)

    def _share_between(self, low: ndarray, high: ndarray) -> float:
        low = low * (1 - _TIE)
        shares = np.mean((low[:, None] < self.distances) & (self.distances < high[:, None]), axis=1)
        return float(np.sort(shares)[:-1].mean())  # one wild probe says little of the others


def _roots(squares: ndarray) -> ndarray:
    return np.sqrt(np.fmax(np.fmin(squares, _FARTHEST), LEAST_NORM))


def _dimensions(sample: Sample) -> float:
    """That the rows fill: (Σλ)² / Σλ², for the eigenvalues λ of their covariance."""
    rows = (sample.rows - sample.mean) / sample.norm
    products = rows[:_PROBES] @ rows.T
    np.fill_diagonal(products, 0)
    mean_square = float(squared_norms(products).sum()) / products.size
    return 1 / mean_square if mean_square * rows.shape[1] > 1 else rows.shape[1]
