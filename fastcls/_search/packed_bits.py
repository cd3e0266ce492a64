"""Rows of 0 and 1, laid out for the tile that counts bits."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, readable, round_up
from fastcls._input.sparse import Matrix, dense
from fastcls._runtime.pool import blocks
from fastcls._search import sizes
from fastcls._search.kernels.bits import STEP, WORD, Bits, encode
from fastcls._search.packing import pack


def packed_points(points: Matrix, threads: int) -> Bits:
    n_points, width = points.shape
    counts = np.full(round_up(n_points, STEP.columns), np.nan)

    def fill(span: slice, words: ndarray) -> None:
        _encode(points[span], words, counts[span])

    return Bits(pack(STEP, (n_points, ceil_div(width, WORD)), fill, threads), counts, width)


def packed_queries(queries: Matrix) -> Bits:
    n_queries, width = queries.shape
    words = np.empty((n_queries, ceil_div(width, WORD)), np.uint64)
    counts = np.empty(n_queries)
    _encode(queries, words, counts)
    return Bits(words, counts, width)


def _encode(rows: Matrix, words: ndarray, counts: ndarray) -> None:
    for span in blocks(len(rows), sizes.TASK_VALUES // rows.shape[1]):
        encode(readable(dense(rows[span])), words[span], counts[span])
