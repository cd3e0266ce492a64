"""Rows of 0 and 1, laid out for the tile that counts bits."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import readable, round_up
from fastcls._input.sparse import Matrix, dense
from fastcls._runtime.pool import blocks
from fastcls._search import sizes
from fastcls._search.kernels.bits import STEP, Bits, encode
from fastcls._search.packed.panels import pack
from fastcls._simd.cpu import DIGIT_BITS, LANES


def packed_points(points: Matrix, threads: int) -> Bits:
    n_points, width = points.shape
    counts = np.zeros(round_up(n_points, STEP.columns))

    def fill(span: slice, digits: ndarray) -> None:
        _encode(points[span], digits, counts[span])

    return Bits(pack(STEP, (n_points, _n_digits(width)), fill, threads), counts, width)


def packed_queries(queries: Matrix) -> Bits:
    n_queries, width = queries.shape
    digits = np.empty((n_queries, _n_digits(width)), np.uint8)
    counts = np.empty(n_queries)
    _encode(queries, digits, counts)
    return Bits(digits, counts, width)


def _encode(rows: Matrix, digits: ndarray, counts: ndarray) -> None:
    for span in blocks(len(rows), sizes.TASK_VALUES // rows.shape[1]):
        encode(readable(dense(rows[span])), digits[span], counts[span])


def _n_digits(width: int) -> int:
    return round_up(width, LANES) // DIGIT_BITS
