"""Compiles every kernel that a search may need, by running each route on some made-up rows."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.sparse import Matrix, SparseRows, with_index_type
from fastcls._runtime.progress import QUIET
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.collectors.radius import WithinRadius
from fastcls._search.driver import Scanner, Task
from fastcls._search.engine import Engine
from fastcls._search.kernels.metric import Metric
from fastcls._search.scanners.copies import Copies, CopiesScanner
from fastcls._search.scanners.direct import ChosenScanner
from fastcls._search.scanners.postings import PostingScanner
from fastcls._search.self_search import PairScanner

_SHAPE = 4096, 128  # enough for a tree to order its queries, and for a filter to skip its tile
_MOST_VALUE = 100  # which every type holds
_STORED_SHARE = 0.1  # of the sparse rows' cells
_BATCHES = 1, 16  # of queries: too few for a tile, and enough
_BEYOND_FLOAT32 = 1e20  # for the posting lists' products


def rehearse(points: Matrix, metric: Metric) -> None:
    """For any queries, and points like these or in float64, as added ones may be."""
    for index_type in np.int32, np.int64:
        with_index_type(np.eye(2), index_type)  # which checks sparse queries
    for dtype in points.dtype, np.dtype(np.float64):
        _rehearse_dense(dtype, metric)
        if isinstance(points, SparseRows) and not points.convert:  # which fills all cells
            _rehearse_lists(dtype, points.matrix.indices.dtype, metric)
        if metric.counts_bits:  # which every type holds
            break


@cache
def _rehearse_dense(dtype: Any, metric: Metric) -> None:
    points = frozen(_made_up(metric), dtype)
    engine = Engine(points, metric)
    scanners = list(engine.every_scanner())
    chosen = ChosenScanner(engine.rows, np.arange(len(points)))
    for scanner in *scanners, chosen, CopiesScanner(Copies(points), scanners[0]):
        scanner.order(points, 1)
        for queries in [points] if isinstance(scanner, PairScanner) else _batches(points):
            _run(scanner, queries, len(points))


@cache
def _rehearse_lists(dtype: Any, index_type: Any, metric: Metric) -> None:
    rows = _made_up(metric) * (np.random.default_rng(1).random(_SHAPE) < _STORED_SHARE)
    points = with_index_type(rows.astype(dtype), index_type)
    for precision in np.float32, np.float64:
        scanner = PostingScanner(points, metric, precision, 1)
        for factor in (1,) if metric.counts_bits else (1, _BEYOND_FLOAT32):
            _run(scanner, factor * rows[:1].astype(np.float64), len(points))


def _made_up(metric: Metric) -> ndarray:
    return np.random.default_rng(0).integers(2 if metric.counts_bits else _MOST_VALUE, size=_SHAPE)


def _batches(points: ndarray) -> Iterator[ndarray]:
    """The float filter works in the wider type of the two sides."""
    for length in _BATCHES:
        for dtype in np.float32, np.float64:
            yield frozen(points[:length], dtype)


def _run(scanner: Scanner, queries: ndarray, n_points: int) -> None:
    for collector in KNearest(len(queries), 2), WithinRadius(len(queries), 0):
        scanner.run(queries, Task(collector, slice(0, n_points), 0, 1, QUIET, 1))
