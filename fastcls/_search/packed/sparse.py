"""Sparse rows, ready for exact distances. Points are also turned into posting lists."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, frozen, round_up
from fastcls._input.sparse import Matrix, sparse_rows
from fastcls._kernels.csr import CSR
from fastcls._runtime.pool import blocks, parallel_map, threads_for
from fastcls._search import sizes
from fastcls._search.costs import COMMON_SHARE
from fastcls._search.kernels.bars import LEAST_NORM, point_terms
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sparse.exact import MARKS, SENTINELS, Operand, Room, prepare_queries
from fastcls._search.kernels.sparse.listing import Directory, distribute, measure, posting_type
from fastcls._search.kernels.sparse.postings import (
    GROUP,
    OTHER_ROUNDINGS,
    UNTOUCHED,
    Segment,
    Totals,
)
from fastcls._search.kernels.sparse.search import FLAGS

_SINGLE_RANGE = 1e-14, 1e14  # of values whose products and sums neither underflow nor overflow
_EXACT_SIZES = {np.float32: 2**24, np.float64: 2**50}  # up to which no sum of integers is rounded
_COLUMNS_PER_CELL = 4  # with more, the unused columns take longer to pass than to drop
_CELLS_PER_BUCKET = 2  # at least, so that the buckets take less memory than the lists
_CELL_WORK = 200  # multiply-adds that take as long as preparing one cell


class Values(NamedTuple):
    """What some rows hold."""

    fit_float32: bool
    integer_size: float  # of the largest row, if all cells are integers. Else infinite


class PackedQueries:
    def __init__(self, queries: Matrix, metric: Metric) -> None:
        """In one set of types, so that a search compiles once for each type of the points."""
        stored = sparse_rows(queries).csr
        values = frozen(stored.values, np.float64)
        columns = frozen(stored.columns, np.uint32)
        given = CSR(values, columns, frozen(stored.starts, np.int64), stored.width)
        cells = np.empty_like(values), np.empty_like(columns)
        rows = CSR(*cells, given.starts.copy(), given.width)
        self.operand = Operand(rows, np.empty(len(queries)))
        self.longest = _longest(rows)
        self.values = _measured(given, metric, self.operand.sizes)
        prepare_queries(given, metric.power, _room(self.longest), self.operand)

    def are_exact_with(self, segment: Segment) -> bool:
        size = max(self.values.integer_size, segment.integer_size)
        return size <= _EXACT_SIZES[segment.table.dtype.type]


class PackedPoints:
    def __init__(self, points: Matrix, metric: Metric, threads: int, dtype: Any) -> None:
        """The lists hold `dtype`, or float64 where that cannot hold the values."""
        rows = sparse_rows(points).csr
        self.operand = Operand(rows, np.full(len(points), np.nan))
        self.longest = _longest(rows)
        threads = threads_for(len(rows.values) * _CELL_WORK, threads)
        n_spans = max(
            ceil_div(len(points), sizes.SEGMENT_POINTS),
            ceil_div(len(rows.values), sizes.SEGMENT_CELLS),
        )
        spans = blocks(len(points), ceil_div(len(points), n_spans))
        self.segments = parallel_map(partial(_segment, rows, metric, dtype), spans, threads)

    def room(self, queries: PackedQueries) -> Room:
        return _room(self.longest + queries.longest)

    def totals(self, queries: PackedQueries, dtype: Any) -> Totals:
        """Which suit any segment."""
        length = round_up(self.segments[0].n_points, FLAGS * GROUP)
        overlaps = aligned_zeros((length,), dtype)
        overlaps[:] = UNTOUCHED
        places, lines = np.empty((2, queries.longest), np.int64)
        flags = np.zeros(length // GROUP, np.uint8)
        return Totals(overlaps, flags, places, lines, np.empty(queries.longest, dtype))


def _segment(all_rows: CSR, metric: Metric, dtype: Any, span: slice) -> Segment:
    rows = all_rows._replace(starts=all_rows.starts[span.start : span.stop + 1])
    n_points = span.stop - span.start
    line_length = round_up(n_points, GROUP)
    row_sizes = np.empty(n_points)
    held = _measured(rows, metric, row_sizes)
    real = dtype if held.fit_float32 else np.float64

    directory, lengths = _directory(rows.columns[rows.starts[0] : rows.starts[-1]], rows.width)
    common = _common_places(lengths, line_length)
    lengths[common] = 0
    starts = _starts(lengths)
    ends = starts[:-1].astype(np.int64)
    ends[common] = ~np.arange(len(common))
    postings = np.empty(starts[-1], posting_type(real))
    table = aligned_zeros((len(common), line_length), real)
    distribute(rows, directory, ends, postings, table)
    terms = point_terms(metric, row_sizes)
    return Segment(
        first=span.start,
        n_points=n_points,
        epsilon=float(np.finfo(real).eps),
        integer_size=held.integer_size,
        sizes=row_sizes,
        size_error=(_longest(rows) + OTHER_ROUNDINGS) * float(np.finfo(np.float64).eps),
        least_size=float(row_sizes.min()),
        directory=directory,
        starts=starts,
        postings=postings,
        common_columns=directory.columns[common],
        table=table,
        common_norms=_line(_norms(table, metric), real),
        terms=_line(terms, real),
        least_term=float(terms.min()),
        greatest_term=float(terms.max()),
    )


def _directory(stored: ndarray, width: int) -> tuple[Directory, ndarray]:
    """From the column of each cell. Also returns how many cells each of its columns has."""
    if width > _COLUMNS_PER_CELL * len(stored):
        columns, lengths = np.unique(stored, return_counts=True)
    else:
        counts = np.bincount(stored.astype(np.intp))
        columns = np.flatnonzero(counts > 0)
        lengths = counts[columns]
    shift = (_CELLS_PER_BUCKET * width // (len(stored) + 1)).bit_length()
    buckets = (columns >> shift).astype(np.intp)
    firsts = _starts(np.bincount(buckets, minlength=1 + (width >> shift)))
    return Directory(columns.astype(np.uint32), firsts, shift), lengths


def _starts(lengths: ndarray) -> ndarray:
    starts = np.zeros(len(lengths) + 1, np.uint32)
    starts[1:] = np.cumsum(lengths)
    return starts


def _common_places(lengths: ndarray, line_length: int) -> ndarray:
    """In order. Only the fullest, if their table would have more cells than are stored."""
    common = np.flatnonzero(lengths > COMMON_SHARE * line_length)
    return np.sort(common[np.argsort(-lengths[common])[: lengths.sum() // line_length]])


def _line(values: ndarray, dtype: Any) -> ndarray:
    """Padded with zeros to whole groups."""
    line = aligned_zeros((round_up(len(values), GROUP),), dtype)
    line[: len(values)] = values
    return line


def _norms(table: ndarray, metric: Metric) -> ndarray:
    if metric.power == 1:
        return abs(table).sum(axis=0, dtype=np.float64)
    return np.sqrt(np.einsum("ij,ij->j", table, table, dtype=np.float64)) + LEAST_NORM


def _measured(rows: CSR, metric: Metric, row_sizes: ndarray) -> Values:
    """Writes the sizes."""
    least, greatest, are_integers = measure(rows, metric.power, row_sizes)
    return Values(
        fit_float32=_SINGLE_RANGE[0] < least and greatest < _SINGLE_RANGE[1],
        integer_size=float(row_sizes.max()) if are_integers else np.inf,
    )


def _longest(rows: CSR) -> int:
    return int(np.diff(rows.starts).max())


def _room(n_cells: int) -> Room:
    keys, columns = np.empty((2, n_cells + SENTINELS), np.int64)
    return Room(keys, columns, np.empty(len(columns)), np.zeros(MARKS, np.uint8))
