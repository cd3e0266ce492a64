"""Sparse rows, ready for exact distances. Points are also turned into posting lists."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, frozen, round_up
from fastcls._input.sparse import Matrix, SparseRows, to_csr
from fastcls._kernels.csr import CSR
from fastcls._runtime.pool import blocks, parallel_map, threads_for
from fastcls._search import sizes
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sparse.exact import Operand, Terms, measure
from fastcls._search.kernels.sparse.postings import GROUP, LEAST_NORM, UNTOUCHED, Segment, Totals
from fastcls._search.kernels.sparse.search import FLAGS, point_terms
from fastcls._search.planner import COMMON_SHARE

_SINGLE_RANGE = 1e-14, 1e14  # of values whose products and sums neither underflow nor overflow
_EXACT_SIZE = 2**24  # float32 holds every integer up to it
_COLUMNS_PER_CELL = 4  # with more, the unused columns take longer to pass than to drop
_CELL_WORK = 200  # multiply-adds that take as long as preparing one cell


class Values(NamedTuple):
    """What some rows hold."""

    fit_float32: bool
    are_small_integers: bool


class PackedQueries:
    def __init__(self, queries: Matrix, metric: Metric) -> None:
        """In one set of types, so that kernels compile once for each type of the points alone."""
        rows = SparseRows(to_csr(queries).sorted_indices()).csr
        wide = frozen(rows.values, np.float64), frozen(rows.columns, np.uint32)
        rows = CSR(*wide, frozen(rows.starts, np.int64), rows.width)
        self.operand = Operand(rows, np.empty(len(queries)))
        self.values = _measured(rows, metric, self.operand.sizes)
        self.longest = _longest(rows)

    def are_exact_with(self, segment: Segment) -> bool:
        return self.values.are_small_integers and segment.are_small_integers


class PackedPoints:
    def __init__(self, given: Matrix, metric: Metric, threads: int, dtype: Any) -> None:
        """The lists hold `dtype`, or float64 where that cannot hold the values."""
        points = SparseRows(to_csr(given))
        self.metric = metric
        self.dtype = dtype
        self.is_sorted = points.matrix.has_sorted_indices
        rows = points.csr
        if not self.is_sorted:
            rows = rows._replace(
                values=np.empty_like(rows.values), columns=np.empty_like(rows.columns)
            )
        self.unfinished = rows
        rows = rows._replace(values=frozen(rows.values), columns=frozen(rows.columns))
        self.operand = Operand(rows, np.empty(len(points)))
        self.longest = _longest(rows)

        threads = threads_for(points.size * _CELL_WORK, threads)
        spans = _spans(points, threads)
        self.segments = parallel_map(lambda span: self._segment(points, span), spans, threads)

    def _segment(self, points: SparseRows, span: slice) -> Segment:
        columns, by_column = _by_column(points.matrix[span])
        rows = self.operand.rows._replace(
            starts=self.operand.rows.starts[span.start : span.stop + 1]
        )
        if not self.is_sorted:  # a second transposition is the quickest way to sort
            in_order = by_column.tocsr()
            cells = slice(rows.starts[0], rows.starts[-1])
            self.unfinished.values[cells] = in_order.data
            self.unfinished.columns[cells] = columns.take(in_order.indices)
        row_sizes = self.operand.sizes[span]
        values = _measured(rows, self.metric, row_sizes)
        real = self.dtype if values.fit_float32 else np.float64

        common = _common_columns(by_column)
        lines = np.full(len(columns), -1, np.int32)
        lines[common] = np.arange(len(common))
        table = _lines(by_column[:, common].T.toarray(), real)
        table[table == 0] = UNTOUCHED
        lengths = np.diff(by_column.indptr)
        is_listed = np.repeat(lines < 0, lengths)
        lengths[common] = 0
        return Segment(
            first=span.start,
            n_points=len(row_sizes),
            epsilon=float(np.finfo(real).eps),
            are_small_integers=values.are_small_integers,
            least_size=float(row_sizes.min()),
            columns=columns,
            lines=lines,
            starts=np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]),
            ids=by_column.indices.astype(np.uint16)[is_listed],
            values=by_column.data[is_listed].astype(real, copy=False),
            table=table,
            common_norms=_lines(_norms(table, self.metric), real),
            terms=_lines(point_terms(self.metric, row_sizes), real),
        )

    def room(self, queries: PackedQueries) -> Terms:
        return _room(self.longest + queries.longest)

    def totals(self, queries: PackedQueries, dtype: Any) -> Totals:
        """Which suit any segment."""
        length = round_up(self.segments[0].n_points, FLAGS * GROUP)
        overlaps = aligned_zeros((length,), dtype)
        overlaps[:] = UNTOUCHED
        common = np.empty(queries.longest, np.int64), np.empty(queries.longest, dtype)
        return Totals(overlaps, np.zeros(length // GROUP, np.uint8), *common)


def _spans(points: SparseRows, threads: int) -> list[slice]:
    n_spans = max(
        ceil_div(len(points), sizes.SEGMENT_POINTS), ceil_div(points.size, sizes.SEGMENT_CELLS)
    )
    return blocks(len(points), ceil_div(len(points), round_up(n_spans, threads)))


def _by_column(matrix: Any) -> tuple[ndarray, Any]:
    """The columns in which a cell is stored, and those alone as a CSC matrix."""
    from scipy.sparse import csc_array, csr_array

    n_rows, width = matrix.shape
    if width > _COLUMNS_PER_CELL * matrix.nnz:
        columns, places = np.unique(matrix.indices, return_inverse=True)
        narrow = csr_array((matrix.data, places, matrix.indptr), (n_rows, len(columns)))
        return columns.astype(np.uint32), narrow.tocsc()
    whole = matrix.tocsc()
    columns = np.flatnonzero(whole.indptr[1:] > whole.indptr[:-1])
    starts = np.append(whole.indptr[columns], whole.indptr[-1:])
    narrow = csc_array((whole.data, whole.indices, starts), (n_rows, len(columns)))
    return columns.astype(np.uint32), narrow


def _common_columns(by_column: Any) -> ndarray:
    """The fullest of them, if their table would have more cells than are stored."""
    n_rows = by_column.shape[0]
    lengths = np.diff(by_column.indptr)
    common = np.flatnonzero(lengths > COMMON_SHARE * n_rows)
    return common[np.argsort(-lengths[common])[: by_column.nnz // n_rows]]


def _lines(values: ndarray, dtype: Any) -> ndarray:
    """Padded with zeros to whole groups."""
    *shape, length = values.shape
    lines = aligned_zeros((*shape, round_up(length, GROUP)), dtype)
    lines[..., :length] = values
    return lines


def _norms(table: ndarray, metric: Metric) -> ndarray:
    if metric.power == 1:
        return abs(table).sum(axis=0, dtype=np.float64)
    return np.sqrt(np.einsum("ij,ij->j", table, table, dtype=np.float64)) + LEAST_NORM


def _measured(rows: CSR, metric: Metric, row_sizes: ndarray) -> Values:
    """Writes the sizes."""
    least, greatest, are_integers = measure(rows, metric.power, _room(_longest(rows)), row_sizes)
    return Values(
        fit_float32=_SINGLE_RANGE[0] < least and greatest < _SINGLE_RANGE[1],
        are_small_integers=are_integers and bool(row_sizes.max() <= _EXACT_SIZE),
    )


def _longest(rows: CSR) -> int:
    return int(np.diff(rows.starts).max())


def _room(n_terms: int) -> Terms:
    return Terms(np.empty(n_terms, np.int64), np.empty(n_terms))
