"""A query's overlap with each point of a segment, added up one of its columns at a time.

A column's *posting list* holds the points that store it, with their values. A *common* column,
which many points store, is a line of a dense table instead. docs/exactness.md has the proof.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import float64, ndarray, uint16

from fastcls._kernels.csr import CSR, cells
from fastcls._runtime.jit import inline, part
from fastcls._search.kernels.bars import LEAST_NORM, Query
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._search.kernels.sparse.exact import Operand
from fastcls._search.kernels.sparse.listing import Directory, place_of
from fastcls._simd.memory import load, prefetch
from fastcls._simd.vector import true_lanes

GROUP = 32  # points that are tested together
# A total starts at −0. No sum of other numbers gives that, so it marks a *stranger*: a point whose
# overlap with the query has no term at all.
UNTOUCHED = -0.0
_LEAST_VALUE = 1e-307  # of a query. With a cell of float32, less could underflow to UNTOUCHED
OTHER_ROUNDINGS = 64  # beside one for each cell of a row; the exact sum alone has under 60


class Segment(NamedTuple):
    """Consecutive points, which it numbers from 0. Lines are padded to whole groups."""

    first: int
    n_points: int
    epsilon: float  # of the type of its values
    integer_size: float  # the greatest, if all cells are integers. Else infinite
    sizes: ndarray  # of the points, to within
    size_error: float  # this share of themselves
    least_size: float
    directory: Directory
    starts: ndarray  # of each column's list, which is empty if it is common
    postings: ndarray  # see `posting_type`
    common_columns: ndarray  # in order: one for each line of the table
    table: ndarray
    common_norms: ndarray  # of each point's cells in the table: euclidean, or else manhattan
    terms: ndarray  # each point's in the test: see `kernels/bars.py`
    least_term: float
    greatest_term: float


class Totals(NamedTuple):
    """One query's."""

    overlaps: ndarray  # in the columns that have lists
    flags: ndarray  # see `flag_groups`
    places: ndarray  # of the query's columns in the directory
    lines: ndarray  # the query's common columns,
    values: ndarray  # and its values in them


@cache
def overlap_function(metric: Metric) -> Callable[..., Any]:
    """A cell of a query, and one of a point or a vector of them, give a term of the overlap."""
    is_absolute = metric.power == 1

    @inline
    def overlap(x: Any, y: Any) -> Any:
        if is_absolute:
            real = type(x)
            sign = real(1 if x > 0 else -1)
            return max(real(UNTOUCHED), min(abs(x), sign * y))
        return x * y

    return overlap


@inline
def _list_at(segment: Segment, place: int) -> slice:
    """Place −1 has an empty one, since its slice runs backwards."""
    return slice(segment.starts[place], segment.starts[place + 1])


@cache
def adding_function(metric: Metric) -> Callable[..., tuple[int, int]]:
    overlap = overlap_function(metric)

    @part
    def add_lists(queries: CSR, i: int, segment: Segment, totals: Totals) -> tuple[int, int]:
        """Returns how many common columns query i has, and how many cells were added."""
        real = totals.overlaps.dtype.type
        columns, values = cells(queries, i)
        for at in range(len(columns)):  # apart, so that the waits for memory overlap
            place = place_of(segment.directory, columns[at]) if values[at] else -1
            totals.places[at] = place
            prefetch(segment.postings[_list_at(segment, place)].ctypes.data)
        n_common = n_added = line = 0
        for at in range(len(columns)):
            value = real(math.copysign(max(abs(values[at]), _LEAST_VALUE), values[at]))
            postings = segment.postings[_list_at(segment, totals.places[at])]
            for cell in range(len(postings)):
                totals.overlaps[postings[cell].point] += overlap(value, real(postings[cell].value))
            n_added += len(postings)
            if totals.places[at] >= 0 and not len(postings):
                while segment.common_columns[line] != columns[at]:
                    line += 1
                totals.lines[n_common] = line
                totals.values[n_common] = value
                n_common += 1
        return n_common, n_added

    return add_lists


@part
def flag_groups(segment: Segment, n_cells: int, totals: Totals) -> None:
    """Those that are in the lists of a query with so many cells."""
    for place in totals.places[:n_cells]:
        postings = segment.postings[_list_at(segment, place)]
        for cell in range(len(postings)):
            totals.flags[postings[cell].point // uint16(GROUP)] = 1


@cache
def completing_function(metric: Metric, real: type) -> Callable[..., Any]:
    overlap = overlap_function(metric)

    @inline
    def with_common(sums: Any, table: ndarray, first: int, totals: Totals, n_common: int) -> Any:
        """The whole overlaps of the group from point `first` on."""
        for at in range(n_common):
            terms = overlap(totals.values[at], load(table[totals.lines[at]], first, GROUP, real))
            sums -= 0.0 - terms  # unlike a sum, this leaves UNTOUCHED so if the term is either zero
        return sums

    return with_common


@inline
def strangers(sums: Any) -> int:
    """Their set, in a group."""
    return true_lanes(sums == 0.0) & true_lanes(math.copysign(1.0, sums) < 0.0)


@inline
def query_against(segment: Segment, queries: Operand, i: int, is_exact: bool) -> Query:
    n_cells = len(cells(queries.rows, i)[0])
    error = (n_cells + OTHER_ROUNDINGS) * segment.epsilon + segment.size_error
    return Query(queries.sizes[i], error, segment.size_error, is_exact, queries.rows.width)


@cache
def bounds_function(metric: Metric) -> Callable[..., tuple[float, float]]:
    distance = distance_from_overlap(metric)
    may_cancel = metric.sums_differences
    is_absolute = metric.power == 1

    @inline
    def bounds(query: Query, overlap: float, size: float) -> tuple[float, float]:
        """On the exact distance to a point of this size."""
        is_stranger = overlap == 0 and math.copysign(1.0, overlap) < 0
        if query.is_exact or is_stranger:
            doubt = 0.0
        elif is_absolute:
            doubt = query.error * min(query.size, size)
        else:
            doubt = query.error * (math.sqrt(query.size) + LEAST_NORM)
            doubt *= math.sqrt(size) + LEAST_NORM
        if may_cancel and not query.is_exact:
            doubt += query.size_error * (query.size + size + LEAST_NORM**2)
        lower = distance(float64(overlap) + doubt, query.size, size, query.width)
        upper = distance(float64(overlap) - doubt, query.size, size, query.width)
        return lower, upper

    return bounds
