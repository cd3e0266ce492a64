"""The principal directions of a sample, and how well a few of them bound its distances.

Poor directions cost time, and never exactness.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._runtime import blas
from fastcls._runtime.pool import blocks, parallel_map, parallel_sum
from fastcls._search import sizes
from fastcls._search.costs import spectrum_rows
from fastcls._search.rows import Rows
from fastcls._search.sample import draw, squared_norms

_HELD_OUT = 1 / 3  # of the sample. Directions would look too good on the rows that chose them
_POWER_ITERATIONS = 2  # few, since rough directions rule out nearly as much
_NEGLIGIBLE = 1e-12  # of the greatest eigenvalue of a Gram matrix
_LONGEST_ROW = 3  # typical ones: a wild row must not take a direction for itself
_PROBES = 48  # held-out rows that search the others
_RANK = 3  # the neighbours that each looks for
_LOOSENESS = 1.1  # of a limit's square, for the codes' slacks


class Spectrum:
    def __init__(self, points: Rows, widths: list[int]) -> None:
        rows = _tamed(points, spectrum_rows(len(points), max(widths)))
        n_held_out = math.ceil(_HELD_OUT * len(rows))
        with blas.single_threaded():
            self.directions = _principal(rows[n_held_out:], max(widths), points.threads)
            self.exponents = _exponents(rows[:n_held_out], self.directions, widths)

    def leading(self, count: int) -> ndarray:
        """Orthonormal columns, turned at random so that each coordinate is about as large."""
        with blas.single_threaded():
            turn = np.linalg.qr(np.random.default_rng(0).normal(size=(count, count)))[0]
            return np.linalg.qr(self.directions[:, :count].astype(np.float64))[0] @ turn


def _tamed(points: Rows, count: int) -> ndarray:
    """Sampled rows, centred and of about unit length, in float32."""
    chosen = draw(len(points), count)
    typical = points.sample.norm
    rows = np.empty((len(chosen), points.width), np.float32)

    def fill(span: slice) -> None:
        some = np.empty((span.stop - span.start, points.width))
        norms = np.sqrt(points.shifted(chosen[span], points.centre, some))
        factors = 1 / np.maximum(norms / _LONGEST_ROW, typical)
        np.multiply(some, factors[:, None], out=rows[span])

    parallel_map(fill, blocks(len(chosen), sizes.CACHED_VALUES // points.width), points.threads)
    return rows


def _principal(rows: ndarray, count: int, threads: int) -> ndarray:
    """Subspace iteration, from some of the rows. Columns beyond their rank are 0."""
    directions = rows[:count].T
    parts = [rows[span] for span in blocks(len(rows), sizes.SPECTRUM_TASK_ROWS)]

    def times_covariance(part: ndarray) -> ndarray:
        return part.T @ (part @ directions)

    for _ in range(_POWER_ITERATIONS):
        grown = parallel_sum(times_covariance, parts, threads, directions.nbytes).astype(np.float64)
        values, vectors = np.linalg.eigh(grown.T @ grown)
        lengths = np.sqrt(np.where(values > _NEGLIGIBLE * abs(values[-1]), values, np.inf))
        directions = (grown @ (vectors / lengths)[:, ::-1]).astype(np.float32)
    return directions


def _exponents(rows: ndarray, directions: ndarray, widths: list[int]) -> dict[int, float]:
    """For each width, an α such that a limit that holds a share s of the points passes s ** α."""
    squares = squared_norms(rows)
    projected = rows @ directions
    limits = np.partition(_squared_distances(rows), _RANK, axis=1)[:, _RANK, None]
    exponents = {}
    for width in widths:
        short = projected[:, :width].copy()
        short[:, -1] = np.sqrt(np.maximum(squares - squared_norms(short[:, :-1]), 0))
        n_passed = np.mean(_squared_distances(short) <= _LOOSENESS * limits) * len(rows)
        n_others = max(n_passed - 1, _RANK)  # each probe finds itself
        exponents[width] = math.log(n_others / len(rows)) / math.log(_RANK / len(rows))
    return exponents


def _squared_distances(rows: ndarray) -> ndarray:
    """From each probe to each row."""
    squares = squared_norms(rows)
    return squares[:_PROBES, None] + squares - 2 * (rows[:_PROBES] @ rows.T)
